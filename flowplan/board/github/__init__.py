"""Cards and their issues, branches and pull requests."""
