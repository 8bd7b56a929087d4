"""Statistics and findings, from stored results alone. Nothing here plays a game."""
