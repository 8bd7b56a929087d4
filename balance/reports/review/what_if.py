"""The what-if sliders: the table of forecasts that the page's script reads from."""

import math
from typing import Any

import numpy as np

from balance.analysis import what_if
from balance.analysis.intervals import Z
from balance.analysis.metrics import Metric
from balance.analysis.review import ReviewData
from balance.analysis.what_if import PlayedCells, Slider
from balance.reports import words
from balance.reports.page import Section

_LABELS = {"score": "Score", "seconds": "Play time", "steps": "Length", "win_rate": "Win rate"}
_METHOD = (
    "Nothing is played as you move a slider. A Gaussian process was fitted to {} played settings, "
    "and tested by predicting each from all the others. That error includes the luck of the games left out. "
    "A range is a 95% interval for a new run of 100 games, and is wider where those predictions were worse."
)


def section(review: ReviewData) -> Section | None:
    """Return the section with the sliders, if any settings were played for them."""
    if review.what_if is None or review.main not in review.what_if.cells:
        return None
    sliders, by_player = review.what_if.sliders, review.what_if.cells
    content = {
        "sliders": list(map(_slider, sliders, what_if.nodes_of(sliders))),
        "playable": list(map(int, review.what_if.is_playable)),
        "main": review.main,
        "players": [
            {"name": name, "metrics": [_forecasts(review, cells, each) for each in review.what_if.metrics]}
            for name, cells in by_player.items()
        ],
        "labels": [_LABELS[metric.name] for metric in review.what_if.metrics],
        "presets": [
            {
                "name": each.target.name,
                "values": [each.values.get(one.param.name, one.normal) for one in sliders],
            }
            for each in review.advice.recommendations
        ],
    }
    method = _METHOD.format(len(by_player[review.main].values))
    return Section("What if?", anchor="what-if", method=method, sliders=content)


def _slider(slider: Slider, nodes: list[float]) -> dict[str, Any]:
    param, step = slider.param, slider.step_at(max(abs(slider.low), abs(slider.high)))
    # A range input counts its steps from its low end, and rounds any value to them.
    low, high = math.ceil(round(slider.low / step, 6)) * step, math.floor(round(slider.high / step, 6)) * step
    ends = {"low": float(f"{low:.12g}"), "high": float(f"{high:.12g}")}
    return {
        "name": param.name,
        "unit": param.unit,
        "normal": slider.normal,
        "step": step,
        "nodes": nodes,
        **ends,
    }


def _forecasts(review: ReviewData, cells: PlayedCells, metric: Metric) -> dict[str, Any]:
    table = what_if.forecasts(cells, metric, review.is_trained)
    error = f"{words.number(float(f'{table.left_out_error:.2g}'))} {metric.unit}".strip()
    if table.scale.knee or metric.kind == "share":
        error = (
            f"{table.left_out_error:.0%}" if table.scale.knee else f"{100 * table.left_out_error:.0f} points"
        )
    digits = 3 - math.floor(math.log10(np.abs(table.levels).max() or 1))
    return {
        "unit": metric.unit,
        "isShare": metric.kind == "share",
        "knee": table.scale.knee,
        "levels": table.levels.round(digits).tolist(),
        "reaches": (Z * table.errors).round(digits).tolist(),
        "bounds": table.bounds,
        "leftOut": error,
    }
