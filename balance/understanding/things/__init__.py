"""Grouping what a game draws into kinds of thing, and finding the one that the player controls."""
