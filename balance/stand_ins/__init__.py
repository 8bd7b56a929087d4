"""Replacing the input and clock functions that a game calls, so it follows an agent and simulated time."""
