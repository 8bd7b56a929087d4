"""Optuna studies: of how an agent is trained, or of the game's own values."""
