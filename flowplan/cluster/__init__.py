"""Phases on other machines: Temporal carries the jobs, and the git remote the code."""
