"""The page of a review of a game of turns."""
