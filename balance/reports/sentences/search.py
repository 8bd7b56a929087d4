"""Caveats about tree search."""

_CURE = "To rule that out, give the env a resample_hidden(player, rng), as docs/turns.md shows."
SENTENCES = {
    "search_sees": "Search sees what a player of {game} cannot, in {places:names}, so it plays too well. "
    "To stop that, give the env a resample_hidden(player, rng), as docs/turns.md shows; or use --agent ppo.",
    "search_may_see": "It could not be ensured that search sees no hidden cards or future dice in {game}. "
    f"If it does, it plays too well. {_CURE}",
    "search_redeals": "Search shuffles {piles:names} before each playout, since a player cannot see how "
    "those are dealt.",
    "search_replays": "{game} cannot be copied ({reason}), so search plays it again from the start for "
    "each playout, which is slow.",
    "spiel_not_resampled": "Search sees hidden cards or future dice in {game}, which OpenSpiel cannot deal "
    "anew, so it plays too well. --agent ppo sees only what a player does.",
    "program_search_sees": "{game} has chance, and its restore does not roll the dice anew, so search may "
    "see the future and play too well. Have restore use its seed (docs/programs.md), or use --agent ppo.",
    "search_cannot_bluff": "Search deals the hidden cards anew for each playout, but neither bluffs nor "
    "reads its opponent, so the best play may differ.",
    "search_unchecked": "Search is slow in so long a game, so it was not compared with random play. Add "
    "--agent random to see whether it does better.",
    "weak_search": "Search, with few playouts, does not clearly beat random play ({scores:mean} against "
    "{rival_scores:mean}). The game is mostly luck, or pays too late for search; --agent ppo may do better.",
}
