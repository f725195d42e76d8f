"""Finds a project's set-up, lint, build, test, coverage and dev commands. It runs nothing."""
