"""A race trains several learning methods on a user's game, and gives more time to those that lead."""
