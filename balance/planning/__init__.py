"""Preparing a command to play: loading and checking the game, agents and players that the user asked for."""
