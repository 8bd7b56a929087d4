"""An agent, a game, parameter values and seeds in; a record per episode out."""
