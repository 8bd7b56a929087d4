"""A sweep with everything checked: nothing after this can fail for bad input."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from balance import builtin, files, results
from balance.agents.agent import Agent
from balance.builtin.game import Game
from balance.cluster import pool
from balance.errors import InputError, pick
from balance.params import Value, Values, parse_values, show_all
from balance.seeds import sweep_seeds
from balance.sweeps.spec import SweepSpec
from balance.training import roster

MAX_CELLS = 100_000
PATHS = ("compiled", "general")
PLAYERS = ("perfect",)


@dataclass(frozen=True)
class Plan:
    game: Game
    axes: Mapping[str, tuple[Value, ...]]
    fixed: Values
    cells: list[Values]  # changes to Normal, with the last axis varying fastest
    agents: list[Agent]
    players: list[str]
    seeds: np.ndarray
    max_steps: int
    path: str
    spec: SweepSpec

    @property
    def out(self) -> Path:
        """By default named after all that decides the result, so that no other result is overwritten."""
        if self.spec.out:
            return Path(self.spec.out)
        agents = [(agent.name, agent.digest) for agent in self.agents]
        facts: list[object] = [self.game.behaviour_digest, self.axes, self.fixed, agents, self.players]
        facts += [self.spec.seed, len(self.seeds), self.max_steps, self.path]
        words = re.sub(r"[^\w.]+", "-", "-".join([self.game.name, *self.axes]))[:80]
        return files.RUNS / f"{words}-{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:6]}.nc"


def make(spec: SweepSpec) -> Plan:
    game = builtin.load(spec.game)
    params = [game.param(name) for name in spec.params]
    axes = {
        p.name: parse_values(p, given, game.presets)
        for p, given in zip(params, spec.params.values(), strict=True)
    }
    fixed = game.checked(spec.set)
    if len(axes) < len(params) or len(fixed) < len(spec.set):
        raise InputError("A parameter is given twice. Give each once.")
    if both := axes.keys() & fixed.keys():
        raise InputError(f"{min(both)} is both swept and set. Keep one.")
    players = list(dict.fromkeys(pick("player", name, PLAYERS) for name in spec.players))
    if not players:
        raise InputError("The list of players is empty. Name one, or leave it out.")
    _require_size(axes, len(spec.agents) * len(players), spec.episodes)
    cells = [
        _cell(game, dict(zip(axes, row, strict=True)), fixed) for row in itertools.product(*axes.values())
    ]
    path = pick("evaluation path", spec.path or "compiled", PATHS)
    sampled = pick("kind of actions", spec.actions, ("deterministic", "sampled")) == "sampled"
    pool.require_workers(spec.workers)
    _require_output(spec.out)
    agents = roster.resolve(game, spec.agents, sampled)  # last, because it may have to train one
    seeds = sweep_seeds(spec.seed, spec.episodes)
    return Plan(
        game, axes, fixed, cells, agents, players, seeds, spec.max_steps or game.max_steps, path, spec
    )


def _require_size(axes: Mapping[str, tuple[Value, ...]], series: int, episodes: int) -> None:
    cells = math.prod(len(values) for values in axes.values())
    if cells > MAX_CELLS:
        sizes = " x ".join(f"{len(values):,}" for values in axes.values())
        raise InputError(
            f"The grid has {sizes} = {cells:,} cells; the limit is {MAX_CELLS:,}. Use larger steps."
        )
    if cells * series * episodes > results.MAX_EPISODES:
        raise InputError(
            f"This sweep has {cells * series * episodes:,} episodes; the limit is {results.MAX_EPISODES:,}. "
            "Use larger steps, or fewer agents or episodes."
        )


def _cell(game: Game, swept: Values, fixed: Values) -> Values:
    cell = {**fixed, **swept}
    try:
        game.complete(cell)
    except InputError as error:
        raise InputError(f"At {show_all(cell)}: {error}") from None
    return cell


def _require_output(out: str | None) -> None:
    path = Path(out) if out else files.RUNS / "result.nc"
    if path.suffix.lower() != ".nc":
        raise InputError(
            f"The result is a NetCDF file, so '{path}' should end in .nc. Its report goes beside it."
        )
    files.require_writable(path)
    files.require_writable(path.with_suffix(".html"))
