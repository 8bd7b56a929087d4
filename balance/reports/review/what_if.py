"""The review's what-if sliders, which show the predicted score as the reader changes parameter values."""

import math
from typing import Any

import numpy as np

from balance.analysis.what_if import Forecasts, Slider, WhatIf
from balance.reports import words
from balance.reports.page import Section
from balance.studies.review.result import Difficulty

_LABELS = {"score": "Score", "seconds": "Play time", "steps": "Length", "win_rate": "Win rate"}
_METHOD = (
    "Nothing is played as you move a slider. A Gaussian process was fitted to {} played settings, "
    "and tested by predicting each from all the others. That error includes the sampling error of the games "
    "left out. A range is a 95% interval for a new run of 100 games, and is wider where "
    "those predictions were worse."
)


def section(review: Difficulty, found: WhatIf) -> Section:
    """Return the page's section of parameter sliders, with the precomputed predictions that they display."""
    sliders = found.sliders
    presets = [
        {"name": each.target.name, "values": [each.values.get(one.param.name, one.normal) for one in sliders]}
        for each in review.advice.recommendations
    ]
    content = {
        "sliders": list(map(_slider, sliders, found.nodes)),
        "playable": list(map(int, found.is_playable)),
        "main": review.main,
        "players": [
            {"name": name, "metrics": list(map(_forecasts, tables))}
            for name, tables in found.forecasts.items()
        ],
        "labels": [_LABELS[table.metric.name] for table in found.forecasts[review.main]],
        "presets": presets,
    }
    return Section("What if?", anchor="what-if", method=_METHOD.format(found.cells), sliders=content)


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


def _forecasts(table: Forecasts) -> dict[str, Any]:
    metric, miss = table.metric, table.left_out_error
    error = f"{words.number(float(f'{miss:.2g}'))} {metric.unit}".strip()
    if table.scale.knee or metric.kind == "share":
        error = f"{miss:.0%}" if table.scale.knee else f"{100 * miss:.0f} points"
    digits = 3 - math.floor(math.log10(np.abs(table.levels).max() or 1))
    return {
        "unit": metric.unit,
        "isShare": metric.kind == "share",
        "knee": table.scale.knee,
        "levels": table.levels.round(digits).tolist(),
        "reaches": table.margins.round(digits).tolist(),
        "bounds": table.bounds,
        "leftOut": error,
    }
