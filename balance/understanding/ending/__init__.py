"""Finding how a game ends, by playing it and by forcing the `if` branches that short tests never reach."""
