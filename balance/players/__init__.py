"""Simulated players: human limits, such as reaction time, that any agent can be made to play under."""
