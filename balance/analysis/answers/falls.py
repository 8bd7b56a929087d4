"""Where along a parameter the agent is hardly better than random, and whether the game is to blame."""

from typing import Literal, NamedTuple

import numpy as np

from balance.analysis import intervals
from balance.analysis.review import Line, MeanScore, Profiles

_SAME_PLACE = 0.1  # of the value


class Fall(NamedTuple):
    """The nearest parameter value above or below Normal at which the agent is hardly better than random."""

    value: float
    is_easy_side: bool
    bot: Literal["none", "too_weak", "keeps_lead", "falls_later", "falls_too"]  # the scripted player
    bot_value: float = 0.0  # where the scripted player loses its lead, if it does


class FineTuning(NamedTuple):
    """The agent's mean scores at one value, before and after it was trained further there."""

    value: float
    before: MeanScore
    after: MeanScore
    regains_lead: bool


def of(played: Profiles) -> list[Fall] | None:
    """Find the parameter values, below and above Normal, where the agent becomes hardly better than random.

    The agent plays with perfect reflexes. Returns None if it does not beat random play even on Normal.
    """
    line = played.unlimited
    if not played.leads(line)[0][line.at(played.axis.normal)] > 0:
        return None
    edges = {side: edge(played, line, side) for side in (-1, 1)}
    return [_fall(played, value, side) for side, value in edges.items() if value is not None]


def edge(played: Profiles, line: Line, side: int = 0) -> float | None:
    """Return the parameter value nearest Normal at which `line`'s scores are hardly better than random.

    `side` is -1 to look only below Normal, 1 to look only above, and 0 for both.
    """
    offsets = line.values - played.axis.normal
    is_lost = played.loses_lead(line) & (offsets * side >= 0)
    return float(line.values[is_lost][np.abs(offsets[is_lost]).argmin()]) if is_lost.any() else None


def _fall(played: Profiles, value: float, side: int) -> Fall:
    axis, bot = played.axis, played.scripted
    is_easy_side = bool(side == np.sign(axis.easy - axis.normal) and "Easy" in axis.marks)
    if bot is None:
        return Fall(value, is_easy_side, "none")
    own = played.on_normal(bot)["score"]
    lead, low, _ = intervals.mean_interval(own - played.random["score"][: len(own)], 0.99)
    if lead <= 0 or low <= 0:
        return Fall(value, is_easy_side, "too_weak")
    if (bot_value := edge(played, bot, side)) is None:
        return Fall(value, is_easy_side, "keeps_lead")
    is_later = (bot_value - value) * side > _SAME_PLACE * abs(value)
    return Fall(value, is_easy_side, "falls_later" if is_later else "falls_too", bot_value)


def after_fine_tuning(played: Profiles, tuned: Line) -> FineTuning:
    """Compare an agent's scores at one parameter value before and after further training at that value."""
    line, value, after = played.unlimited, float(tuned.values[0]), tuned.records[0]
    before, usual = line.records[line.at(value)], played.on_normal(line)
    pair = Line(np.array([value, played.axis.normal]), np.stack([after[: len(usual)], usual[: len(after)]]))
    regains_lead = not played.loses_lead(pair)[0]
    return FineTuning(value, played.mean_score(before), played.mean_score(after), regains_lead)
