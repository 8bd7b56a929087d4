"""Finding the keys and clicks that a game responds to, and leaving out those that are not part of play."""
