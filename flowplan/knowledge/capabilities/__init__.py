"""What a project does, as its code shows it."""
