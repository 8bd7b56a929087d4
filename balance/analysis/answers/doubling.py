"""How failures per minute change with a game parameter, and which of its values halve or double them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from balance.analysis import hazard
from balance.analysis.hazard import Estimate, Hazards
from balance.analysis.review import Line, Profiles

_FEWEST_FAILURES = 10  # on Normal, to compare other values with


class Rates(NamedTuple):
    """One player's failures per minute, and the parameter values that halve and double the rate on Normal."""

    by_value: dict[float, Estimate]
    on_normal: Estimate
    fails_on_normal: bool  # often enough to compare with
    half: Estimate | None  # None if not among the values played
    twice: Estimate | None


class Effect(NamedTuple):
    """How a simulated player's failure rate and win rate change when the parameter is halved or doubled."""

    change: str  # "halved" or "doubled"
    verdict: str  # "same", "unclear", "more", "less", or "at least less" if few failures were seen
    times: float  # how many times more or less often
    wins: tuple[float, float]  # on Normal, and after the change


class SignOfWins(NamedTuple):
    """Evidence that some endings are wins, in a game that does not say which are."""

    kind: Literal["short_games_score", "top_score", "top_length"]
    value: float = np.nan  # the score or the length at which many games end


class Doubling(NamedTuple):
    """Each player's failures per minute at each value of the parameter that a review varies."""

    knows_wins: bool  # or else every ending counts as a failure
    rates: dict[str, Rates]
    effects: list[Effect]


def of(played: Profiles) -> Doubling | SignOfWins:
    """Return each player's failures per minute at each value of the parameter.

    If the game does not report wins but seems to have some, returns the evidence for that instead.
    """
    game = played.game
    knows_wins = bool(game.endings.wins or game.endings.score is not None or len(game.endings.causes) > 1)
    if not knows_wins and (sign := _sign_of_wins(played)):
        return sign
    rates = {name: _rates(played, line) for name, line in played.lines.items()}
    return Doubling(knows_wins, rates, list(_effects(played)) if rates[played.main].fails_on_normal else [])


def _sign_of_wins(played: Profiles) -> SignOfWins | None:
    records = played.line.records
    if not hazard.lost(played.game, records).any():
        return None
    scored = records[np.isfinite(records["score"])]
    score, steps = scored["score"], scored["steps"]
    if not (np.ptp(steps) and np.ptp(score) and stats.spearmanr(score, steps).statistic > 0.3):
        return SignOfWins("short_games_score")
    every = np.concatenate([line.records.ravel() for line in (*played.lines.values(), played.unlimited)])
    ended = every[hazard.lost(played.game, every)]
    if _has_ceiling(ended["score"]):
        return SignOfWins("top_score", played.game.score.sign * ended["score"].max())
    return SignOfWins("top_length", played.lengths(ended).max()) if _has_ceiling(ended["steps"]) else None


def _has_ceiling(values: np.ndarray) -> bool:
    """Return whether the highest value is common, as it is at a finish line or a time limit."""
    return bool((values == values.max()).sum() >= max(5, 0.01 * len(values)))


def _rates(played: Profiles, line: Line) -> Rates:
    hazards, normal = Hazards(played.game, line.values, line.records), line.at(played.axis.normal)
    by_value = {value: hazards.rate(at) for at, value in enumerate(line.values.tolist())}
    if hazards.counts[normal] < _FEWEST_FAILURES:
        return Rates(by_value, hazards.rate(normal), False, None, None)
    hard_end = 0 if played.axis.easy > played.axis.normal else -1
    half, twice = (hazards.value_for(factor, normal, hard_end) for factor in (0.5, 2))
    return Rates(by_value, hazards.rate(normal), True, half, twice)


def _effects(played: Profiles) -> Iterator[Effect]:
    line, usual = played.line, played.axis.normal
    hazards, normal = Hazards(played.game, line.values, line.records), line.at(usual)
    wins = hazard.win_share(played.game, line.records).tolist()
    for change, value in (("halved", usual / 2), ("doubled", usual * 2)):
        if (at := line.at(value)) != normal and abs(line.values[at] - value) <= 0.2 * abs(value):
            verdict, times = _verdict(hazards.ratio(at, normal), hazards.counts[at])
            yield Effect(change, verdict, times, (wins[normal], wins[at]))


def _verdict(ratio: Estimate, failures: float) -> tuple[str, float]:
    if ratio.low <= 1 <= ratio.high:
        return "same" if ratio.low > 0.5 and ratio.high < 2 else "unclear", 1
    if ratio.value > 1:
        return "more", ratio.value
    return ("at least less", 1 / ratio.high) if failures < 3 else ("less", 1 / ratio.value)
