"""What the review of a game of turns adds to its JSON."""

import math
from typing import Any

from balance.analysis.estimates import Estimate
from balance.analysis.turns import TurnsData
from balance.caveats import wording


def as_json(data: TurnsData) -> dict[str, Any]:
    """Return the `options`, `seats`, `moving_first` and `matchups`, and why any question is `unanswered`."""
    options = [
        {
            "name": one.usage.name,
            "verdict": one.verdict,
            "chosen": _parts(one.usage.chosen),
            "ban_cost": _parts(one.cost),
            "ban_cost_with_slips": _parts(one.cost_with_slips),
        }
        for one in data.options
    ]
    sign = data.game.score.sign
    seats = [
        {"seat": number, **(_parts(_as_scored(found, sign)) or {})}
        for number, found in enumerate(data.seats.means, 1)
    ]
    found, matchups = data.matchups, None
    if found:
        matchups = {"params": list(found.params), "rows": list(found.rows), "columns": list(found.columns)}
        matchups |= {"mean": (sign * found.mean).tolist(), "cycle": list(found.cycle)}
        matchups |= {"equilibrium": dict(zip(found.rows, found.mix.tolist(), strict=True))}  # type: ignore[dict-item]
    doubts = {"options": data.option_doubt, "seats": data.seat_doubt}
    return {
        "options": options,
        "seats": seats,
        "moving_first": _parts(_as_scored(data.order.means[0], sign)) if data.order else None,
        "matchups": matchups,
        "unanswered": {question: wording.sentence(doubt) for question, doubt in doubts.items() if doubt},
    }


def _as_scored(found: Estimate, sign: int) -> Estimate:
    low, high = found[1:][::sign]
    return sign * found[0], sign * low, sign * high


def _parts(found: Estimate | None) -> dict[str, float | None] | None:
    values = (value if math.isfinite(value) else None for value in found or ())
    return found and dict(zip(("value", "low", "high"), values, strict=True))
