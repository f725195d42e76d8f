"""The Claude Code front: set-up and hooks."""
