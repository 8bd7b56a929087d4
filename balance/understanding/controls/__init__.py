"""Finding the keys and mouse actions that a game is played with, leaving out those that quit or cheat."""
