"""Caveats about a tournament's entrants."""

SENTENCES = {
    "games_void": "The game itself failed in {games} games, which count for no one. The first: {reason}.",
    "games_repeat": "{games:,} games repeat an earlier one move for move, and are left out of the ratings. "
    "For games that differ: {command}",
    "failed_validation": "{entrant} failed its validation match, and forfeits: {reason}.",
    "entrant_changed": "{entrant} has changed since it last played, and keeps its place on the ladder.",
    "forfeited_some": "{entrant} forfeited {games:,} games, the first for: {reason}.",
    "forfeited_rest": "{entrant} forfeited {games:,} games, and then all the rest, the first for: {reason}.",
}
