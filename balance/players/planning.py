"""Limits on planning in a fast game: look-ahead and attention. Not every agent can obey them."""

import math

from balance.params import Param, Values

LOOK_AHEAD = Param("player.look_ahead_ms", None, 1, 600_000, "ms", "how far ahead a planner looks", "float")
ATTENTION = Param("player.attention", None, 1, 1000, "things", "how many the player heeds at once", "int")
PARAMS = (LOOK_AHEAD, ATTENTION)
NAMES = frozenset(param.name for param in PARAMS)


def for_bot(cell: Values) -> dict[str, float]:
    """Return the `look_ahead_ms` and `attention` limits in `cell` to pass to a bot; infinite if unset."""
    return {param.name.partition(".")[2]: float(cell.get(param.name, math.inf)) for param in PARAMS}


def horizon(cell: Values, step_seconds: float) -> float:
    """Return how many steps ahead the player looks; infinite if that is not limited, or not known."""
    steps = float(cell.get(LOOK_AHEAD.name, math.inf)) / 1000 / step_seconds
    return max(round(steps), 1) if math.isfinite(steps) else math.inf
