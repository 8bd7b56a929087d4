"""Judging which of several parameter settings is harder: by win rate or survival time, or else by score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from balance.analysis import intervals, metrics
from balance.schema import CAPPED, GameInfo

# What a comparison goes by. With POINTS, the same games were only scored on another scale.
WINS, SURVIVAL, SCORE, POINTS, UNKNOWN = "wins", "survival", "score", "points", "unknown"
_ENOUGH_WINS = 0.1  # share of a cell's games; fewer say less than how long the lost ones lasted
_CORRELATED = 0.3
_PADDING = -1  # steps
_PILE_SHARE, _FEWEST_PILED = 0.3, 5  # of games that end on one step, as at a finish line or a wall
_SURE, _LIKELY = 0.999, 0.8  # confidence; the first is high since cells are picked as extremes
_LARGE = 0.8  # standard deviations


@dataclass(frozen=True)
class Outcomes:
    """Each episode's score, length and ending, as arrays of (..., parameter setting, episode)."""

    scores: np.ndarray  # higher is better; NaN for an episode that failed
    steps: np.ndarray
    won: np.ndarray
    capped: np.ndarray
    max_steps: int
    only_rises: bool
    is_trivial: bool = False  # the agent does not look at the game, so its endings are no achievement
    repeats: bool = False  # every seed gives the same episode
    counts_failures: bool = False  # the game goes on after a failure, and its score has the tally

    @classmethod
    def of(cls, game: GameInfo, records: np.ndarray, max_steps: int, **facts: bool) -> "Outcomes":
        """Build `Outcomes` from episode records, whose scores are signed so that higher is better."""
        scores, causes = records["score"], records["cause"]
        least = np.inf if game.endings.score is None else game.score.sign * game.endings.score
        won = game.endings.won(causes) | metrics.reached(scores, causes, least)
        facts |= {"counts_failures": bool(game.endings.setbacks)}
        return cls(scores, records["steps"], won, causes == CAPPED, max_steps, **facts)

    @classmethod
    def of_series(cls, series: xr.Dataset) -> "Outcomes":
        """Build `Outcomes` from a sweep's results for one agent and player, with a row per setting."""

        def flat(name: str) -> np.ndarray:
            values = series[name].transpose(*series["score"].dims).transpose(..., "episode").values
            return values.reshape(-1, values.shape[-1])

        attrs = series["score"].attrs
        sign = -1 if attrs.get("lower_is_better") else 1
        scores, capped = sign * flat("score"), flat("capped")
        won = flat("won") if "won" in series else np.zeros(scores.shape, bool)
        if "win_score" in attrs:
            won = won | metrics.reached(scores, ~capped, sign * attrs["win_score"])
        return cls(
            scores,
            flat("steps"),
            won,
            capped,
            int(series.attrs["max_steps"]),
            only_rises=bool(attrs.get("only_rises")) and sign > 0,
            is_trivial="algorithm" in series.coords and series["algorithm"].item() in ("random", "idle"),
            repeats=bool(series.attrs.get("one_episode")),
            counts_failures=bool(attrs.get("counts_failures")),
        )

    @classmethod
    def side_by_side(cls, sides: Sequence["Outcomes"]) -> "Outcomes":
        """Stack several `Outcomes` on a new axis before the episodes, padding any that has fewer episodes."""
        episodes = max(side.scores.shape[-1] for side in sides)

        def stacked(name: str, padding: float) -> np.ndarray:
            arrays = [getattr(side, name) for side in sides]
            widths = [[(0, 0)] * (each.ndim - 1) + [(0, episodes - each.shape[-1])] for each in arrays]
            padded = [np.pad(*pair, constant_values=padding) for pair in zip(arrays, widths, strict=True)]
            return np.stack(padded, axis=-2)

        return replace(
            sides[0],
            scores=stacked("scores", np.nan),
            only_rises=all(side.only_rises for side in sides),
            repeats=all(side.repeats for side in sides),
            steps=stacked("steps", _PADDING),
            **{name: stacked(name, False) for name in ("won", "capped")},  # type: ignore[arg-type]
        )

    def __getitem__(self, at: Any) -> "Outcomes":
        arrays = {name: getattr(self, name)[at] for name in ("scores", "steps", "won", "capped")}
        return replace(self, **arrays)

    @property
    def is_played(self) -> np.ndarray:
        """A mask of the real episodes, as opposed to the filler that pads arrays to the same length."""
        return self.steps != _PADDING

    @property
    def scored(self) -> np.ndarray:
        """A mask of the episodes that did not crash or hang."""
        return np.isfinite(self.scores)

    @property
    def lost(self) -> np.ndarray:
        """A mask of the episodes that ended before the cap without a win."""
        return self.scored & ~self.won & ~self.capped


class Ease(NamedTuple):
    """How easy each episode was (higher is easier), and whether wins, survival time or score measured it."""

    measure: np.ndarray  # (...,)
    values: np.ndarray  # (..., cell, episode)


def ease(outcomes: Outcomes) -> Ease:
    """Measure how easy each episode was: by wins, survival time or score, whichever suits these games."""
    scores, scored, lost = outcomes.scores, outcomes.scored, outcomes.lost
    with intervals.quiet_about_nan():
        steps = np.where(scored, outcomes.steps, np.nan)
        has_wins = (outcomes.won.sum(axis=-1) >= _ENOUGH_WINS * scored.sum(axis=-1).clip(1)).any(axis=-1)
        has_losses = lost.any(axis=(-2, -1)) & (not outcomes.counts_failures)
        lengths_differ = _spread(steps, (-2, -1)) > 0
        choices = {
            WINS: has_losses & has_wins,
            UNKNOWN: has_losses & _may_be_finishes(outcomes),
            SURVIVAL: has_losses & lengths_differ & _lasting_pays(outcomes),
            POINTS: _is_rescaled(scores, steps),
        }
        # A game that was not lost has outlasted all others, however soon it was won.
        survival = np.where(lost, steps, np.nanmax(steps, axis=(-2, -1), keepdims=True))
    measure = np.select(list(choices.values()), list(choices), SCORE)
    arrays = {WINS: outcomes.won, SURVIVAL: survival, SCORE: scores}
    values = np.select([measure[..., None, None] == name for name in arrays], list(arrays.values()), 0.0)
    return Ease(measure, np.where(scored, values, np.nan))


def _spread(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    return np.asarray(np.nanmax(values, axis=axis) - np.nanmin(values, axis=axis))


def _lasting_pays(outcomes: Outcomes) -> bool:
    """Return whether longer games score more, among the games that were not won."""
    counted = outcomes.scored & ~outcomes.won
    scores, steps = (np.where(counted, each, np.nan) for each in (outcomes.scores, outcomes.steps))
    # Within each cell, since a parameter may pay points.
    scores, steps = (
        np.nan_to_num(np.sign(each - np.nanmedian(each, axis=-1, keepdims=True))) for each in (scores, steps)
    )
    if (both := scores * steps).any():
        return bool(both.sum() > _CORRELATED * np.abs(both).sum())
    # Each cell's games are all alike, so ask instead whether points accrue during play.
    has_accrued = (outcomes.scores[outcomes.capped & outcomes.scored] > 0).all()
    return outcomes.only_rises and bool(has_accrued) and not steps.any()


def _may_be_finishes(outcomes: Outcomes) -> np.ndarray:
    """Return whether the apparent losses may really be wins, as when many games end at a finish line.

    The sign is that, at every parameter setting, many games share the longest length.
    """
    if outcomes.is_trivial or outcomes.repeats or outcomes.won.any():
        return np.zeros(outcomes.scores.shape[:-2], bool)
    scores, steps = outcomes.scores, np.where(outcomes.scored, outcomes.steps, np.nan)
    longest = np.nanmax(steps, axis=-1)
    piled = (outcomes.lost & (steps == longest[..., None])).sum(axis=-1)
    is_pile = piled >= np.maximum(_PILE_SHARE * outcomes.scored.sum(axis=-1), _FEWEST_PILED)
    is_pile &= np.nanmax(scores, axis=-1) > 0
    differ = (_spread(longest, -1) > 0) | (_spread(scores, -1) == 0).all(axis=-1)
    return np.asarray(is_pile.all(axis=-1) & differ)


def _is_rescaled(scores: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return whether the parameter settings give the same games, seed for seed, with only scores rescaled."""
    standard = (scores - np.nanmean(scores, -1, keepdims=True)) / np.nanstd(scores, -1, keepdims=True)
    is_alike = (_spread(standard, -2) < 1e-6) & (_spread(steps, -2) == 0) & np.isfinite(standard).all(axis=-2)
    has_variety = ((np.diff(np.sort(scores, axis=-1), axis=-1) > 0).sum(axis=-1) > 1).all(axis=-1)
    return np.asarray(is_alike.all(axis=-1) & has_variety)


def direction(first: np.ndarray, second: np.ndarray, confidence: float, paired: bool = True) -> int:
    """Return 1 if the second (episode,) values are clearly above the first, -1 if below, and else 0."""
    return int(intervals.sign_of(intervals.of_change(first, second, confidence, paired)))


def score_misleads(outcomes: Outcomes) -> bool:
    """Return whether the score disagrees with wins or survival time about which settings are harder."""
    outcomes = outcomes[outcomes.scored.mean(axis=-1) > 0.5]
    if len(outcomes.scores) < 2:
        return False
    measure, values = ease(outcomes)
    if measure not in (WINS, SURVIVAL, POINTS):
        return False
    means = [np.nanmean(each, axis=-1) for each in (outcomes.scores, values)]
    extremes = {0, len(values) - 1, *(int(pick(each)) for each in means for pick in (np.argmin, np.argmax))}
    for pair in map(list, combinations(sorted(extremes), 2)):
        by_score = direction(*outcomes.scores[pair], _SURE)  # type: ignore[call-arg]
        if by_score and direction(*values[pair], _SURE) == -by_score:  # type: ignore[call-arg]
            return True
    if measure == POINTS:
        return bool(np.ptp(means[0]))
    return _moves_alone(outcomes.scores, values) or _moves_alone(values, outcomes.scores)


def _moves_alone(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether the measure `first` clearly rises between two settings while `second` does not."""
    means = np.nanmean(first, axis=-1)
    low, high = int(means.argmin()), int(means.argmax())
    is_large = np.ptp(means) > _LARGE * np.nanstd(first[[low, high]], axis=-1).mean()
    could_move = np.nanstd(second[[low, high]], axis=-1).any()
    is_same = np.array_equal(second[low], second[high], equal_nan=True)
    moves = (is_large or is_same) and could_move and direction(first[low], first[high], _SURE)
    return bool(moves and direction(second[low], second[high], _LIKELY) < 1)


def in_place_of_score(outcomes: Outcomes, game: GameInfo) -> str:
    """Return the metric to use if the score misleads about difficulty, or "" if it does not.

    The metric is "win_rate", "seconds" or "steps".
    """
    if not score_misleads(outcomes):
        return ""
    return "win_rate" if ease(outcomes).measure == WINS else "seconds" if game.is_timed else "steps"
