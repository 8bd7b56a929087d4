"""Giving tree search states of any game, without showing it what a player cannot know."""
