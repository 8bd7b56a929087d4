"""How much of a score is down to the randomly generated level, and how much to the player's skill."""

from typing import NamedTuple

import numpy as np

from balance.analysis import variance
from balance.analysis.review import Profiles

_FEWEST_LEVELS = 5


class Duel(NamedTuple):
    """How often the stronger of two players beats the weaker on the same level, and how often they tie."""

    stronger: str
    weaker: str
    won: float
    tied: float


class LevelEffect(NamedTuple):
    """The level's share of the variance in one player's scores, from repeated attempts at each level."""

    player: str
    share: tuple[float, float, float]  # with its interval
    verdict: str  # "little", "most", "some" or "unclear"
    levels: int
    attempts: int
    players: list[str]  # all who made attempts
    among_players: variance.Shares
    duel: Duel | None


class NoAttempts(NamedTuple):
    """The agent's results against random play, reported when no level was replayed to measure luck."""

    duel: Duel
    scores_vary: bool


def of(played: Profiles) -> LevelEffect | NoAttempts:
    """Estimate how much of the variance in scores on Normal is due to which level the seed generates.

    That takes repeated attempts at each level. Without enough, the agent is only compared with random play.
    """
    names = list(played.attempts)
    scores = np.array([records["score"].T for records in played.attempts.values()])  # player, level, attempt
    if names:
        scores = scores[:, np.isfinite(scores).all(axis=(0, 2))]
    if not names or scores.shape[1] < _FEWEST_LEVELS or not np.ptp(scores):
        own = played.usual["score"]
        against_random = _duel("the agent", "random play", own, played.random["score"][: len(own)])
        return NoAttempts(against_random, bool(np.nanmax(own) > np.nanmin(own)))
    player = played.main if played.main in names else names[0]
    _, low, high = share = variance.level_share(variance.normal_scores(scores[names.index(player)]))
    verdict = "little" if high < 0.2 else "most" if low > 0.5 else "some" if low > 0.05 else "unclear"
    duel = None
    if len(names) > 1 and not played.opponent:  # an opponent would have each player's own limits
        worst, *_, best = scores.mean(axis=(1, 2)).argsort()
        duel = _duel(names[best], names[worst], scores[best], np.roll(scores[worst], 1, axis=1))
    _, levels, attempts = scores.shape
    among_players = variance.shares(variance.normal_scores(scores))
    return LevelEffect(player, share, verdict, levels, attempts, names, among_players, duel)


def _duel(stronger: str, weaker: str, first: np.ndarray, second: np.ndarray) -> Duel:
    both = np.isfinite(first + second)
    return Duel(stronger, weaker, (first > second)[both].mean(), (first == second)[both].mean())
