"""The statistics that a user can set a target for, such as mean score, median play time or win rate."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy  # which imports `stats` on first use

from balance.analysis import agent_spread, intervals
from balance.errors import InputError, pick, shorten
from balance.schema import CAPPED, FAILURES, GameInfo

_ALIASES = {"mean": "score", "mean_score": "score", "median_score": "median", "wins": "win_rate"}
_ALIASES |= {"win": "win_rate", "winrate": "win_rate", "play_time": "seconds", "playtime": "seconds"}
_ALIASES |= {"time": "seconds", "median_time": "median_seconds", "median_play_time": "median_seconds"}
_AMOUNT = re.compile(r"(?P<number>[-+]?[\d.]+(?:e[-+]?\d+)?)\s*(?P<unit>%|s|sec|min)?", re.IGNORECASE)
_TARGET = re.compile(r"(?:(?P<prefix>[^=]*):)?(?P<metric>[^:=]+)=(?P<value>.+)")
_LENGTH = (0.0, math.inf)
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)")


@dataclass(frozen=True)
class Metric:
    """A statistic of episodes that a user can set a target for, such as mean score or win rate."""

    name: str
    label: str
    kind: Literal["mean", "median", "share"]
    field: str
    unit: str = ""
    causes: tuple[int, ...] = ()  # a share counts the episodes that ended with one of these causes
    least: float = math.inf  # a share also counts the episodes whose `field` reached this value
    bounds: intervals.Bounds = intervals.UNBOUNDED  # of the values, as far as they are known
    sign: int = 1  # -1 if `least` is reached from above

    def values(self, episodes: Any) -> np.ndarray:
        """Return each episode's value, from records or a sweep's result; NaN for an episode that failed."""
        values = np.asarray(episodes[self.field], float)
        if self.kind == "share":
            causes = episodes["cause"]
            has_reached = reached(self.sign * values, causes, self.sign * self.least)
            values = (np.isin(causes, self.causes) | has_reached).astype(float)
        return np.where(np.isnan(np.asarray(episodes["score"])), np.nan, values)

    def estimate(
        self, values: np.ndarray, confidence: float = intervals.CONFIDENCE, members: np.ndarray | None = None
    ) -> tuple[float, float, float]:
        """Return the metric of (episode,) values, with the low and high ends of its interval.

        A median's interval comes from order statistics. If several agents played, `members` says which played
        each episode, and the spread between them widens the interval.
        """
        if members is not None:
            pooled: Any = self.estimate(values, confidence)
            bounds = (0.0, 1.0) if self.kind == "share" else self.bounds
            is_median = self.kind == "median"
            mean, low, high = agent_spread.of_turns(pooled, values, members, bounds, confidence, is_median)
            return float(mean), float(low), float(high)
        values = np.sort(values[~np.isnan(values)])
        if not len(values):
            return math.nan, math.nan, math.nan
        if self.kind == "share":
            mean, low, high = intervals.of_shares(values, confidence)
        elif self.kind == "mean":
            mean, low, high = intervals.of_scores(values, self.bounds, confidence)
        else:
            interval = scipy.stats.quantile_test(values).confidence_interval(confidence)
            return float(np.median(values)), float(interval.low), float(interval.high)
        return float(mean), float(low), float(high)

    def point_estimate(self, values: np.ndarray) -> float:
        """Return the metric of (episode,) values, with no interval; NaN if every episode failed."""
        with intervals.quiet_about_nan():
            return float(np.nanmedian(values) if self.kind == "median" else np.nanmean(values))

    def smooth_estimate(self, values: np.ndarray) -> float:
        """Return the metric of (episode,) values, interpolating a median across ties to smooth it."""
        levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if self.kind != "median" or not len(levels):
            return self.point_estimate(values)
        return float(np.interp(counts.sum() / 2, counts.cumsum() - counts / 2, levels))

    def forecast(self, values: np.ndarray, members: np.ndarray | None) -> tuple[float, float, float]:
        """Return the metric of (episode,) values, with a 95% prediction interval for a repeat of the run.

        If `members`, the agent that played each episode, is given, the repeat may use a different agent.
        """
        pooled: Any = self.estimate(values)
        bounds = (0.0, 1.0) if self.kind == "share" else intervals.bounds_of(values, self.bounds)
        return agent_spread.of_new_run(pooled, values, members, bounds, self.kind == "median")

    def of_each(self, values: np.ndarray, members: np.ndarray) -> tuple[float, ...]:
        """Return the metric separately for each agent, where `members` says which one played each episode."""
        return tuple(self.point_estimate(values[members == member]) for member in np.unique(members))

    def show(self, value: float, unit: bool = True) -> str:
        """Write a value of this metric, such as 50% or 90 s."""
        if self.kind == "share":
            return f"{100 * value:.1f}".removesuffix(".0") + "%"
        return f"{number(value)} {self.unit if unit else ''}".strip()

    def amount(self, written: object) -> float:
        """Read a value as people write it: 20, 50%, 90s, 2min or 1:30."""
        text = str(written).strip().replace("−", "-")
        if self.field == "seconds" and (clock := _CLOCK.fullmatch(text)):
            return 60.0 * int(clock[1]) + int(clock[2])
        match = _AMOUNT.fullmatch(text)
        unit = (match["unit"] or "").lower() if match else ""
        units = ("%",) if self.kind == "share" else ("s", "sec", "min") if self.field == "seconds" else ()
        try:
            value = float(match["number"]) if match and unit in ("", *units) else math.nan
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            plain = "90, 90s, 2min or 1:30" if units else "20 or 2.5"
            example = "50% or 0.5" if self.kind == "share" else plain
            raise InputError(f"'{shorten(text)}' is not a value of {self.name}. Write it like {example}.")
        value *= {"%": 0.01, "min": 60}.get(unit, 1)
        if self.kind == "share" and not 0 <= value <= 1:
            raise InputError(f"{self.name} is a share, so it cannot be {text}. Write it like 50% or 0.5.")
        return value


def number(value: float) -> str:
    """Write a measured value to about three figures."""
    if not math.isfinite(value):
        return "n/a"
    if value == round(value) or abs(value) >= 1000:
        return f"{round(value):,}"
    return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.2f}" if abs(value) >= 0.01 else f"{value:.2g}"


def parse_target(text: str, example: str) -> tuple[str, str, str]:
    """Split [PREFIX:]METRIC=VALUE into its three parts."""
    if not (parts := _TARGET.fullmatch(text.strip())):
        raise InputError(f"'{shorten(text)}' is not a target. Write METRIC=VALUE, such as {example}.")
    if "," in parts["value"]:
        raise InputError(
            f"'{shorten(text)}' has a comma. Write decimals with a point, and one value a target."
        )
    return (parts["prefix"] or "").strip(), parts["metric"], parts["value"]


def reached(scores: np.ndarray, causes: Any, least: float) -> np.ndarray:
    """Return whether each score reached `least`. If `least` is 0 or below, capped episodes do not count."""
    return (scores >= least) & ((least > 0) | (np.asarray(causes) != CAPPED))


def find(game: GameInfo, name: str, score: str = "score", win_score: float | None = None) -> Metric:
    """Return the metric called `name`, such as "win_rate", or raise InputError if the game lacks it.

    `score` is the field of an episode's record to use as its score. Reaching `win_score` counts as a win.
    """
    unit = game.score.unit if score == "score" else score
    win_score = game.endings.score if win_score is None else win_score
    wins = () if win_score is not None else tuple(map(game.endings.names.index, game.endings.wins))
    sign = game.score.sign if win_score is not None else 1
    least = math.inf if win_score is None else win_score
    bounds = (game.score.low, game.score.high) if score == "score" else intervals.UNBOUNDED
    known = [
        Metric("score", "mean score", "mean", score, unit, bounds=bounds),
        Metric("median", "median score", "median", score, unit),
        Metric("win_rate", "win rate", "share", score, "", wins, least, sign=sign),
        Metric("seconds", "mean play time", "mean", "seconds", "s", bounds=_LENGTH),
        Metric("median_seconds", "median play time", "median", "seconds", "s"),
        Metric("steps", "mean length", "mean", "steps", "steps", bounds=_LENGTH),
        *(Metric(field, f"mean {field}", "mean", field) for field in game.metrics),
        *(
            Metric(f"{cause}_rate", f"share of games ending '{cause}'", "share", "score", causes=(code,))
            for code, cause in enumerate(game.endings.names)
            if cause not in FAILURES
        ),
    ]
    typed = re.sub(r"[\s-]+", "_", name.strip().casefold())
    by_name = {metric.name: metric for metric in known}
    in_info = {name.casefold().removeprefix("info."): name for name in game.metrics}
    typed = _ALIASES.get(typed, typed)
    metric = by_name[pick("metric", typed if typed in by_name else in_info.get(typed, typed), by_name)]
    if metric.name == "win_rate" and not wins and win_score is None:
        raise InputError(
            f"{game.name} has no win of its own. Say what score counts as one: --win-score N, or win_score "
            "in a file."
        )
    if metric.field == "seconds" and not game.is_timed:
        raise InputError(
            f"{game.name} does not say how long a step lasts. Give it step_seconds in a spec, or use steps."
        )
    return metric
