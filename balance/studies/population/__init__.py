"""Predicting people's pass rates on new levels, from simulated players fitted to playtested levels."""
