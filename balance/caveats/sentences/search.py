"""The wording of caveats about tree search."""

_LEARNER = "Use --agent auto, which sees only what a player does"
SENTENCES = {
    "search_sees": "Search sees what a player of {game} cannot, and could not resample it, so it plays "
    f"too well. {_LEARNER}; or {{cure}}.",
    "search_may_see": "It could not be shown that search sees only what a player of {game} can, so it may "
    f"play too well. {_LEARNER}; or {{cure}}.",
    "search_replays": "{game} cannot be copied ({reason}), so search plays it again from the start for "
    "each playout, which is slow.",
    "spiel_not_resampled": "Search sees hidden cards or future rolls in {game}, which OpenSpiel cannot "
    f"resample, so it plays too well. {_LEARNER}.",
    "search_cannot_bluff": "{game} hides too much to be solved, and search neither bluffs nor reads its "
    "opponents, so good play may differ. Use --agent auto, which can learn both.",
    "weak_search": "Search does not clearly beat random play ({scores:mean} against {rival_scores:mean}). "
    "The game is mostly luck, or pays too late for search; --agent auto may do better.",
}
