"""Runs a plan: the two rules, the merge queue and delivery."""
