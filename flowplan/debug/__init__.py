"""The app beside the code: its servers and its browser, on one clock."""
