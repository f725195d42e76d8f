"""A run whose goal is a figure for line coverage, which flowplan measures itself."""
