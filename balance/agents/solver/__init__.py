"""An agent for puzzles, which either solves each level exactly or simulates a person's attempt at it."""
