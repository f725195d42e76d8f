"""The only runner of users' commands, and the guard that judges them."""
