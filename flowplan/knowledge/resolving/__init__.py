"""Finds the project files that an import names. One module for each language."""
