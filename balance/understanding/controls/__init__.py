"""Finding the keys and mouse actions that a game is played with, and leaving out those that are not play."""
