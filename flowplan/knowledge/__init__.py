"""The code map, module notes and search."""
