"""Reading a script's Python source: its numbers, the keys that it mentions, and what its blocks do."""
