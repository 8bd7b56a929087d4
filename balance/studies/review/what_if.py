"""Forecasts for the report's what-if sliders, which predict the score as the reader changes parameters."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import qmc

from balance.analysis import hazard, intervals, metrics
from balance.analysis.review import Line, Profiles, mostly_scored
from balance.analysis.what_if import PlayedCells, Slider, WhatIf, cell_at, forecasts, nodes_of
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan
from balance.studies.review.budget import Budget
from balance.studies.review.result import Parameters

_USUAL_SLIDERS = 3


def play(
    plan: Plan,
    played: Profiles,
    parameters: Parameters,
    named: Sequence[Slider],
    budget: Budget,
    seeds: FreshSeeds,
) -> dict[str, PlayedCells]:
    """Play sampled parameter combinations for the report's what-if sliders, and return them by player.

    The sliders are the parameter under review, the `named` ones, and those that move the score most.
    """
    followed = _followed(played)
    taken = {slider.param.name for slider in (followed, *named)}
    others = [
        Slider(plan.game.param(name), *parameters.ranges[name], played.normal_value(name))
        for name in parameters.that_matter
        if name not in taken
    ]
    sliders = [followed, *named, *others[: max(_USUAL_SLIDERS - len(taken), 0)]]
    by_player = _play_cells(plan, played, sliders, budget, seeds)
    if by_player is None:  # the followed parameter alone needs no new cells
        by_player = _play_cells(plan, played, [followed], budget, seeds)
    return by_player or {}


def tabulate(plan: Plan, played: Profiles, by_player: Mapping[str, PlayedCells]) -> WhatIf | None:
    """Return each player's predicted results on a grid of positions of the report's what-if sliders.

    Returns None if `by_player` has no episodes for the player that the review focuses on.
    """
    if played.main not in by_player:
        return None
    names = [] if plan.judged_by else ["score"]
    names.append("seconds" if played.is_timed else "steps")
    if any(hazard.won(plan.game, line.records).any() for line in played.lines.values()):
        names.append("win_rate")
    shown = [metrics.find(plan.game, name, plan.score) for name in names]
    with intervals.quiet_about_nan():
        tables = {
            player: [forecasts(cells, metric, played.is_trained) for metric in shown]
            for player, cells in by_player.items()
        }
    sliders = by_player[played.main].sliders
    nodes, params = nodes_of(sliders), [slider.param.name for slider in sliders]
    is_playable = [plan.allows(dict(zip(params, node, strict=True))) for node in itertools.product(*nodes)]
    return WhatIf(sliders, nodes, is_playable, tables, len(by_player[played.main].values))


def _followed(played: Profiles) -> Slider:
    """Return a slider for the parameter under review, stopping short of values where most episodes fail."""
    line, normal = played.line, played.axis.normal
    failed = line.values[~mostly_scored(line.records)]
    below, above = failed[failed < normal].max(initial=-np.inf), failed[failed > normal].min(initial=np.inf)
    is_within = (below < line.values) & (line.values < above)
    values = line.values[is_within] if is_within.sum() > 1 else line.values
    return Slider(played.axis.param, float(values[0]), float(values[-1]), normal)


def _play_cells(
    plan: Plan, played: Profiles, sliders: Sequence[Slider], budget: Budget, seeds: FreshSeeds
) -> dict[str, PlayedCells] | None:
    """Play sampled combinations of the sliders' values, and return each player's episodes.

    Episodes that the review has already played are included. Returns None if any combination makes most of
    the main player's episodes fail.
    """
    wanted, by_player = [], {}
    if len(sliders) > 1:  # the corners are played too, so that no forecast is an extrapolation
        points = [*itertools.product((0.0, 1.0), repeat=len(sliders))]
        points += qmc.Sobol(len(sliders), rng=plan.request.seed).random(budget.what_if_cells).tolist()
        wanted = list(filter(plan.allows, (cell_at(sliders, np.array(point)) for point in points)))
    for player in plan.players:
        is_main = player.name == played.main
        cells = [{**player.limits, **plan.cell(cell)} for cell in wanted]
        new: Any = seeds.play(cells, budget.what_if_episodes(is_main)) if cells else []
        if cells and is_main and not mostly_scored(new).all():
            return None
        values, records = _on_line(plan, played.lines[player.name], sliders)
        values, records = values + [list(cell.values()) for cell in wanted], [*records, *new]
        kept = [at for at, each in enumerate(records) if np.isfinite(each["score"]).any()]
        if len(kept) > 1:
            scored = [records[at] for at in kept]
            by_player[player.name] = PlayedCells(sliders, np.array(values)[kept], scored)
    return by_player


def _on_line(plan: Plan, line: Line, sliders: Sequence[Slider]) -> tuple[list[list], list[np.ndarray]]:
    """Return the episodes in `line` as data for the what-if sliders: (sliders' values, episode records).

    Only the first slider varies, and the others are at Normal. Values outside its range are dropped.
    """
    first, *others = sliders
    is_within = (first.low <= line.values) & (line.values <= first.high)
    values = [[value, *(each.normal for each in others)] for value in line.values[is_within].tolist()]
    dtype = plan.game.episode_dtype
    return values, list(plan.game.oriented(line.records[is_within])[list(dtype.names or ())].astype(dtype))
