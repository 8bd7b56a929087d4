"""Tree search, which needs no training."""
