"""Whether the presets are in order of difficulty, and whether the players score differently."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from balance.analysis import curves, difficulty, intervals
from balance.analysis.difficulty import Outcomes
from balance.analysis.review import Profiles

_UNPLAYABLE = 0.02  # of the lead over random play on Normal
_FEWEST_EPISODES = 12


class Flaw(NamedTuple):
    """Two presets that are out of order or not clearly apart, or one that can hardly be played."""

    kind: Literal["reversed", "alike", "unplayable"]
    presets: tuple[str, ...]  # the one that should be easier first


class PlayerGap(NamedTuple):
    """The players with the lowest and the highest mean score on Normal, among `players`."""

    players: list[str]
    weakest: str
    strongest: str
    is_clear: bool


def flaws(played: Profiles, player: str, outcomes: Callable[[np.ndarray], Outcomes]) -> Iterator[Flaw]:
    """Yield what is wrong with Easy, Normal and Hard for a player: out of order, alike, or unplayable.

    `outcomes` is a function that extracts scores, wins and lengths from episode records.
    """
    labels, records = list(played.presets), played.at_presets[player]
    for presets in (("Easy", "Normal"), ("Normal", "Hard")):
        if set(presets) <= set(labels):
            pair = outcomes(records[list(map(labels.index, presets))])
            ease = difficulty.ease(pair).values if difficulty.score_misleads(pair) else pair.scores
            gain, low, high = intervals.mean_interval(ease[0] - ease[1], 0.99)
            if gain < 0 and not high >= 0:
                yield Flaw("reversed", presets)
            elif gain == 0 or low <= 0:
                yield Flaw("alike", presets)
    leads = np.nanmean(records["score"], axis=1) - np.nanmean(played.random_at_presets["score"], axis=1)
    usual = leads[played.normal]
    if usual > 0 and "Hard" in labels and leads[labels.index("Hard")] < _UNPLAYABLE * usual:
        yield Flaw("unplayable", ("Hard",))


def player_gap(played: Profiles, players: Sequence[str]) -> PlayerGap | None:
    """Find the weakest and strongest of `players` on Normal, leaving out the one with perfect reflexes.

    Returns None if there are too few players or episodes to compare.
    """
    scores = {name: played.at_presets[name][played.normal]["score"] for name in players if name != "perfect"}
    if len(scores) < 2 or min(map(len, scores.values())) < _FEWEST_EPISODES:
        return None
    weakest, *_, strongest = sorted(scores, key=lambda name: float(np.nanmean(scores[name])))
    is_clear = bool(curves.direction_of(scores[weakest], scores[strongest]))
    return PlayerGap(list(scores), weakest, strongest, is_clear)
