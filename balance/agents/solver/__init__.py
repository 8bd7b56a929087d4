"""An agent for puzzles: it solves each level exactly or, under a player's limits, thinks as a person does."""
