"""A sweep with everything checked: nothing after this can fail for bad input."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from balance import files, results
from balance.errors import InputError
from balance.evaluation.games import AnyGame
from balance.params import Value, Values, parse_values
from balance.players import limits
from balance.schema import RESERVED
from balance.seeds import sweep_seeds
from balance.sweeps import samples, stage
from balance.sweeps.spec import SweepSpec
from balance.sweeps.stage import Opening, Stage

MAX_CELLS = 100_000
MAX_GRID_PARAMETERS = 20

Axes = Mapping[str, tuple[Value, ...]]


@dataclass(frozen=True)
class Plan:
    stage: Stage
    axes: Axes  # of a grid; for samples, each parameter's value in each sample
    cells: list[Values]  # changes to Normal and to each player; in a grid, the last axis varies fastest
    seeds: np.ndarray
    spec: SweepSpec


def make(spec: SweepSpec) -> Plan:
    _require_output(spec.out)
    opening = stage.open_game(spec)
    axes, cells = _layout(opening, spec)
    distinct = {name: tuple(sorted(set(values))) for name, values in axes.items()} if spec.samples else axes
    return Plan(stage.prepare(opening, distinct), axes, cells, sweep_seeds(spec.seed, spec.episodes), spec)


def _layout(opening: Opening, spec: SweepSpec) -> tuple[Axes, list[Values]]:
    axes = _axes(opening.game, spec, opening.fixed)
    _require_size(axes, spec, len(spec.agents) * len(opening.players))
    rows = zip(*axes.values(), strict=True) if spec.samples else itertools.product(*axes.values())
    return axes, [opening.cell(dict(zip(axes, row, strict=True))) for row in rows]


def _axes(game: AnyGame, spec: SweepSpec, fixed: Values) -> Axes:
    given = {limits.param(game, name): values for name, values in spec.params.items()}
    names = [param.name for param in given]
    if len(given) < len(spec.params):
        raise InputError("A parameter is given twice. Give each once.")
    if both := fixed.keys() & names:
        raise InputError(f"{min(both)} is both swept and set. Keep one.")
    if taken := [name for name in names if name in (*RESERVED, *game.metrics) or "/" in name]:
        raise InputError(
            f"A result cannot have a parameter called '{taken[0]}'. Give it another name in a game spec."
        )
    if spec.sampler and not spec.samples:
        raise InputError("A sampler needs a number of samples. Add --samples N.")
    if spec.samples:
        return samples.draw(given, game.presets, spec.method, spec.samples, spec.seed)
    if len(given) > MAX_GRID_PARAMETERS:
        raise InputError(f"A grid may have {MAX_GRID_PARAMETERS} parameters. For more, add --samples N.")
    return {param.name: parse_values(param, values, game.presets) for param, values in given.items()}


def _require_size(axes: Axes, spec: SweepSpec, series: int) -> None:
    cells = spec.samples or math.prod(len(values) for values in axes.values())
    if cells > MAX_CELLS:
        sizes = " x ".join(f"{len(values):,}" for values in axes.values())
        raise InputError(
            f"The grid has {sizes} = {cells:,} cells; the limit is {MAX_CELLS:,}. "
            "Use larger steps, or --samples N."
        )
    if cells * series * spec.episodes > results.MAX_EPISODES:
        raise InputError(
            f"This sweep has {cells * series * spec.episodes:,} episodes; the limit is "
            f"{results.MAX_EPISODES:,}. Use larger steps, or fewer agents or episodes."
        )


def _require_output(out: str | None) -> None:
    path = Path(out) if out else files.RUNS / "result.nc"
    if path.suffix.lower() != ".nc":
        raise InputError(
            f"The result is a NetCDF file, so '{path}' should end in .nc. Its report goes beside it."
        )
    files.require_writable(path)
    files.require_writable(path.with_suffix(".html"))
