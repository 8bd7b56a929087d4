"""Reading a script's Python source for its numbers, the keys that it handles, and what its code does."""
