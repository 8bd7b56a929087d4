"""From a request to a plan: the game, agents and players, loaded and checked."""
