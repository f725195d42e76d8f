"""The terminal front: parse, call, render."""
