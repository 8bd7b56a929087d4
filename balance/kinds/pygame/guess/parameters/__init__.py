"""Finding the numbers in a script's source that can be swept."""
