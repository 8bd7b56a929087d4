"""Finding how a game ends, by playing it and by forcing the branches that play is too short to reach."""
