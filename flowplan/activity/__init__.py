"""What agents are doing, and what they cost."""
