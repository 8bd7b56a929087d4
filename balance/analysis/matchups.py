"""Match-ups between character classes: their table of scores, its equilibrium, and any cycle of wins."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from balance.analysis import estimates, intervals
from balance.analysis.estimates import Scores, corrected


class Matchups(NamedTuple):
    """The first side's mean score for each pair of classes, as (own class, other's class) arrays."""

    params: tuple[str, str]
    rows: Sequence[str]
    columns: Sequence[str]
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mix: np.ndarray  # how often to take each row's class
    cycle: tuple[str, ...]  # each surely beats the next, and the last the first
    is_mirrored: bool  # each pair's games from both seats are pooled

    @property
    def has_clear_win(self) -> bool:
        """Whether any character class beats another, with its whole interval above half of the points."""
        return bool((self.low > 0.5).any())


def of(params: Mapping[str, Sequence[str]], scores: Scores, is_for_two: bool) -> Matchups:
    """Build the match-up table from (own class, opponent's class, episode) scores.

    `is_for_two` means that two players share one point a game, so that each score is from 0 to 1.
    """
    (first, rows), (second, columns) = params.items()
    is_mirrored = is_for_two and list(rows) == list(columns)
    if is_mirrored:
        values, is_unknown = (part.transpose(1, 0, 2) for part in scores)
        scores = Scores(np.dstack([scores.values, 1 - values]), np.dstack([scores.is_unknown, is_unknown]))
    count = len(rows) * (len(rows) - 1) // 2 if is_mirrored else len(rows) * len(columns)
    bounds = (0.0, 1.0) if is_for_two else intervals.UNBOUNDED
    shape = len(rows), len(columns)
    cells = [estimates.mean(scores.at(at), bounds, corrected(count)) for at in np.ndindex(shape)]
    mean, low, high = np.array(cells).T.reshape(3, *shape)
    loop = tuple(rows[at] for at in cycle(low > 0.5)) if is_mirrored else ()
    return Matchups((first, second), rows, columns, mean, low, high, equilibrium(mean), loop, is_mirrored)


def equilibrium(payoffs: np.ndarray) -> np.ndarray:
    """Return the row player's maximin mixed strategy, for the payoff matrix of a zero-sum game."""
    rows, columns = payoffs.shape
    solved = optimize.linprog(
        np.append(np.zeros(rows), -1),  # the mix, and then the least that it gets
        A_ub=np.column_stack([-payoffs.T, np.ones(columns)]),
        b_ub=np.zeros(columns),
        A_eq=[np.append(np.ones(rows), 0)],
        b_eq=[1],
        bounds=[(0, 1)] * rows + [(None, None)],
    )
    return np.asarray(solved.x[:rows])


def cycle(beats: np.ndarray) -> tuple[int, ...]:
    """Return a shortest cycle such as rock-paper-scissors, where `beats[a, b]` says a beats b; or ()."""
    for size in range(3, len(beats) + 1):
        for order in itertools.permutations(range(len(beats)), size):
            if all(beats[a, b] for a, b in itertools.pairwise((*order, order[0]))):
                return order
    return ()
