"""Playing the cells that the what-if sliders rest on."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import qmc

from balance.analysis import hazard, metrics
from balance.analysis.review import Line, ReviewData
from balance.analysis.what_if import PlayedCells, Slider, WhatIf, cell_at, nodes_of
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan
from balance.studies.review.budget import Budget

_USUAL_SLIDERS = 3


def play(plan: Plan, data: ReviewData, named: Sequence[Slider], budget: Budget, seeds: FreshSeeds) -> WhatIf:
    """Vary the followed parameter, the other `named` ones, and those that matter most, all at once."""
    followed = _followed(data)
    taken = {slider.param.name for slider in (followed, *named)}
    names = [each.name for each in data.sensitivity.influences if each.verdict == "matters"]
    params = [plan.game.param(name) for name in names if name not in taken]
    others = [Slider(each, *data.ranges[each.name], data.normal_value(each.name)) for each in params]
    sliders = [followed, *named, *others[: max(_USUAL_SLIDERS - len(taken), 0)]]
    cells = _play_cells(plan, data, sliders, budget, seeds)
    if cells is None:  # the game fails somewhere within them
        sliders = [followed]
        cells = _play_cells(plan, data, sliders, budget, seeds)
    assert cells is not None
    can_win = any(hazard.won(data.game, line.records).any() for line in data.lines.values())
    shown = ["score", "seconds" if data.is_timed else "steps", *["win_rate"] * can_win]
    shown = shown[1:] if plan.judged_by else shown
    nodes = itertools.product(*nodes_of(sliders))
    return WhatIf(
        sliders,
        cells,
        [metrics.find(data.game, name, plan.score) for name in shown],
        [
            plan.allows({each.param.name: value for each, value in zip(sliders, node, strict=True)})
            for node in nodes
        ],
    )


def _is_scored(records: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(records["score"]).mean(axis=-1) > 0.5)


def _followed(data: ReviewData) -> Slider:
    """Its range ends before the first value at which the game mostly fails."""
    line, normal = data.lines[data.main], data.axis.normal
    failed = line.values[~_is_scored(line.records)]
    is_within = (line.values > failed[failed < normal].max(initial=-np.inf)) & (
        line.values < failed[failed > normal].min(initial=np.inf)
    )
    values = line.values[is_within] if is_within.sum() > 1 else line.values
    return Slider(data.axis.param, float(values[0]), float(values[-1]), normal)


def _play_cells(
    plan: Plan, data: ReviewData, sliders: Sequence[Slider], budget: Budget, seeds: FreshSeeds
) -> dict[str, PlayedCells] | None:
    """The corners are among them, so that no forecast is from outside. None if the game fails at one."""
    points = [*itertools.product((0.0, 1.0), repeat=len(sliders))] if sliders[1:] else []
    points += qmc.Sobol(len(sliders), rng=plan.request.seed).random(budget.what_if_cells).tolist()
    wanted = [cell for cell in (cell_at(sliders, np.array(point)) for point in points) if plan.allows(cell)]
    wanted, by_player = wanted if sliders[1:] else [], {}
    for player in plan.players:
        episodes = budget.what_if_episodes(is_main=player.name == data.main)
        played: Any = (
            seeds.play([{**player.limits, **plan.cell(cell)} for cell in wanted], episodes) if wanted else []
        )
        if wanted and player.name == data.main and not _is_scored(np.asarray(played)).all():
            return None
        values, records = _on_line(data, data.lines[player.name], sliders)
        values, records = values + [list(cell.values()) for cell in wanted], [*records, *played]
        kept = [at for at, each in enumerate(records) if np.isfinite(each["score"]).any()]
        if len(kept) > 1:
            by_player[player.name] = PlayedCells(
                sliders, np.array(values)[kept], [records[at] for at in kept]
            )
    return by_player


def _on_line(data: ReviewData, line: Line, sliders: Sequence[Slider]) -> tuple[list[list], list[np.ndarray]]:
    first, *others = sliders
    is_within = (first.low <= line.values) & (line.values <= first.high)
    values = [[value, *(each.normal for each in others)] for value in line.values[is_within].tolist()]
    dtype = data.game.episode_dtype
    return values, list(data.game.oriented(line.records[is_within])[list(dtype.names or ())].astype(dtype))
