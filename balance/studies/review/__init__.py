"""The balance review: planning its sweeps, and playing them."""
