"""Wrapping a user's unmodified game, such as a pygame script, as an environment that agents can play."""
