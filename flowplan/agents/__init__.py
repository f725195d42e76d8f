"""Providers: the programs that take an agent's turn."""
