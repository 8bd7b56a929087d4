"""The review of a game of turns: its options, its seats and its match-ups."""
