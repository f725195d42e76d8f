"""Reads what one file defines, imports and offers. One module for each language."""
