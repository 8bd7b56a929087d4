"""Human limits: what they are, and how they come between any agent and any game."""
