"""Finding how a game shows that it is over, and telling that from the loss of one life."""
