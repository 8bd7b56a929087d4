"""Grouping the objects that a game draws into kinds, and finding the one that the player controls."""
