"""What the review of a game of turns adds to its JSON."""

import math
from typing import Any

from balance.analysis.options import Estimate
from balance.analysis.turns import TurnsData


def as_json(data: TurnsData) -> dict[str, Any]:
    """Return the `options`, `seats` and `matchups`."""
    options = [
        {
            "name": one.usage.name,
            "verdict": one.verdict,
            "chosen": _parts(one.usage.chosen),
            "ban_cost": _parts(one.cost),
        }
        for one in data.options
    ]
    sign = data.game.score.sign
    seats = [
        {"seat": number, **(_parts((sign * mean, *sorted((sign * low, sign * high)))) or {})}  # type: ignore[arg-type]
        for number, (mean, low, high) in enumerate(data.seats, 1)
    ]
    found, matchups = data.matchups, None
    if found:
        matchups = {"params": list(found.params), "rows": list(found.rows), "columns": list(found.columns)}
        matchups |= {"mean": (sign * found.mean).tolist(), "cycle": list(found.cycle)}
        matchups |= {"equilibrium": dict(zip(found.rows, found.mix.tolist(), strict=True))}  # type: ignore[dict-item]
    return {"options": options, "seats": seats, "matchups": matchups}


def _parts(found: Estimate | None) -> dict[str, float | None] | None:
    values = (value if math.isfinite(value) else None for value in found or ())
    return found and dict(zip(("value", "low", "high"), values, strict=True))
