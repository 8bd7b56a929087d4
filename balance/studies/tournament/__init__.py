"""Rated tournaments between agents, in a game for two."""
