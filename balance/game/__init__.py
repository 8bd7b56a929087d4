"""The interface that every kind of game implements."""
