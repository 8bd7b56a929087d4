"""A user's own game: finding it, finding its parameters, and setting them."""
