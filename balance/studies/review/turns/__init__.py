"""Reviewing a turn-based game: which moves or cards are too strong, who should go first, and match-ups."""
