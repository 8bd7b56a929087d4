"""Detecting a game that resets itself as it ends, so that its last `info` holds the next game's score."""

from collections.abc import Sequence

from balance.caveats import Caveat
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.params import Values
from balance.seeds import validation_seeds

_EPISODES, _STEPS = 12, 4000  # it stops at either


def caveats(setups: Sequence[Setup], cell: Values) -> list[Caveat]:
    """Return a warning if the game seems to reset itself as it ends, and so reports the wrong final score.

    The sign is that the score falls back to its starting value on the last step of every episode.
    """
    game = setups[0].game
    if not game.score.key.startswith("info."):
        return []
    seeds = validation_seeds(_EPISODES).tolist()
    for setup in setups:
        scored = []
        for some in (seeds[:1], seeds[1:]):  # in most games, the first is enough to clear it
            ends, _ = general.inspect_episodes(setup, cell, some, _last_scores, _STEPS)
            if any(last != start for start, _, last in filter(None, ends)):
                return []
            scored += [end for end in ends if end and end[0] != end[1]]
            if ends == [None]:  # it goes on until it is stopped
                break
        if scored:
            start, before, _ = scored[0]
            facts = {"game": game.name, "key": game.score.key, "start": start, "before": before}
            return [Caveat("resets_itself", **facts)]
    return []


def _last_scores(episode: Episode) -> tuple[float, float, float] | None:
    """Play the episode, and return its score at the start, before the last step and at the end.

    The result is None if the step limit cut the episode short.
    """
    start = before = last = episode.score or 0.0
    for _ in episode.play():
        before, last = last, episode.score or 0.0
    return (start, before, last) if episode.terminated or not episode.is_at_cap else None
