"""Supplying tree search with game states that reveal nothing that its player cannot know."""
