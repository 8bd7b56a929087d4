"""Training by time on a user's game: several methods start, and the time goes to those that lead."""
