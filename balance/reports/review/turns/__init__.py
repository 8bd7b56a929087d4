"""The words and charts of a review of a turn-based game."""
