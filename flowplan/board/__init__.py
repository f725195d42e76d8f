"""One board for people and agents, kept on a git branch."""
