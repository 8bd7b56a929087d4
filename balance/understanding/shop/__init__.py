"""Games in which money buys things that are put on the map against moving enemies, as in tower defence."""
