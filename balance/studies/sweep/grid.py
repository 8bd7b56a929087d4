"""The cells and seeds of a sweep. A cell is one combination of parameter values."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from balance import results
from balance.errors import InputError
from balance.game.protocol import Game
from balance.params import Value, Values, parse_values
from balance.planning.plan import Scenario
from balance.players import limits
from balance.schema import RESERVED
from balance.seeds import sweep_seeds
from balance.studies.sweep import samples
from balance.studies.sweep.request import SweepRequest

_MAX_CELLS = 100_000
_MAX_GRID_PARAMETERS = 20

Axes = Mapping[str, tuple[Value, ...]]


@dataclass(frozen=True)
class Grid:
    """The combinations of parameter values, and the seeds, that every agent and player of a sweep plays."""

    axes: Axes  # each parameter's values; for samples, its value in each sample
    cells: list[Values]  # changes to Normal and to each player; in a full grid, the last axis varies fastest
    seeds: np.ndarray
    sampler: str | None  # None for a full grid

    @classmethod
    def of(cls, scenario: Scenario, request: SweepRequest) -> "Grid":
        """Return the grid that a request asks for. Raises InputError if it is too large or invalid."""
        axes = _axes(scenario.game, request, scenario.fixed)
        _require_size(axes, request, len(request.agents) * len(scenario.players))
        rows = zip(*axes.values(), strict=True) if request.samples else itertools.product(*axes.values())
        cells = [scenario.cell(dict(zip(axes, row, strict=True))) for row in rows]
        sampler = request.method if request.samples else None
        return cls(axes, cells, sweep_seeds(request.seed, request.episodes), sampler)

    @property
    def distinct_values(self) -> Axes:
        """The values of each parameter, once each and in order."""
        return {name: tuple(sorted(set(at))) for name, at in self.axes.items()} if self.sampler else self.axes


def _axes(game: Game, request: SweepRequest, fixed: Values) -> Axes:
    swept = {limits.param(game, name): values for name, values in request.params.items()}
    names = [param.name for param in swept]
    if len(swept) < len(request.params):
        raise InputError("A parameter is given twice. Give each once.")
    if both := fixed.keys() & names:
        raise InputError(f"{min(both)} is both swept and set. Keep one.")
    reserved = {*RESERVED, *results.CASUAL_VARIABLES.values(), *game.metrics}
    if taken := [name for name in names if name in reserved or "/" in name]:
        raise InputError(
            f"A result cannot have a parameter called '{taken[0]}'. Give it another name in a game spec."
        )
    if request.sampler and not request.samples:
        raise InputError("A sampler needs a number of samples. Add --samples N.")
    if request.samples:
        return samples.draw(swept, game.presets, request.method, request.samples, request.seed)
    if len(swept) > _MAX_GRID_PARAMETERS:
        raise InputError(f"A grid may have {_MAX_GRID_PARAMETERS} parameters. For more, add --samples N.")
    return {param.name: parse_values(param, values, game.presets) for param, values in swept.items()}


def _require_size(axes: Axes, request: SweepRequest, series: int) -> None:
    cells = request.samples or math.prod(len(values) for values in axes.values())
    if cells > _MAX_CELLS:
        sizes = " x ".join(f"{len(values):,}" for values in axes.values())
        raise InputError(
            f"The grid has {sizes} = {cells:,} cells; the limit is {_MAX_CELLS:,}. "
            "Use larger steps, or --samples N."
        )
    if cells * series * request.episodes > results.MAX_EPISODES:
        raise InputError(
            f"This sweep has {cells * series * request.episodes:,} episodes; the limit is "
            f"{results.MAX_EPISODES:,}. Use larger steps, or fewer agents or episodes."
        )
