"""Playing episodes: given an agent, a game, parameter values and seeds, it returns a record of each."""
