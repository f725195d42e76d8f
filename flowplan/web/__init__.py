"""The workbench: pages and an HTTP API over the functions that the CLI calls."""
