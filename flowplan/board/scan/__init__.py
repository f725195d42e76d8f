"""The producer: finds work that is not on the board yet, and files it."""
