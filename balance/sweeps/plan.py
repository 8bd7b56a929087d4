"""A sweep with everything checked: nothing after this can fail for bad input."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from balance import files, progress, results
from balance.builtin.game import Game
from balance.cluster import pool, remote
from balance.errors import InputError, pick
from balance.evaluation import games, paths
from balance.evaluation.games import AnyGame
from balance.evaluation.general import Setup
from balance.params import Value, Values, parse_values, show_all
from balance.seeds import sweep_seeds
from balance.sweeps import agent_checks, samples
from balance.sweeps.game_checks import GameChecks
from balance.sweeps.spec import SweepSpec
from balance.sweeps.suspicion import Suspicion
from balance.training import roster

MAX_CELLS = 100_000
MAX_GRID_PARAMETERS = 20
PATHS = ("compiled", "general")
PLAYERS = ("perfect",)

Axes = Mapping[str, tuple[Value, ...]]


@dataclass(frozen=True)
class Plan:
    game: AnyGame
    axes: Axes  # of a grid; for samples, each parameter's value in each sample
    fixed: Values
    cells: list[Values]  # changes to Normal; in a grid, the last axis varies fastest
    setups: list[Setup]  # one for each agent
    players: list[str]
    seeds: np.ndarray
    path: str
    score: str  # the field of an episode's record that counts as its score
    suspicions: list[Suspicion]  # the gravest first
    spec: SweepSpec


def make(spec: SweepSpec) -> Plan:
    sampled = pick("kind of actions", spec.actions, ("deterministic", "sampled")) == "sampled"
    players = list(dict.fromkeys(pick("player", name, PLAYERS) for name in spec.players))
    if not players:
        raise InputError("The list of players is empty. Name one, or leave it out.")
    pool.require_workers(spec.workers, is_local=spec.ray_address is None)
    _require_output(spec.out)
    if spec.ray_address:
        remote.require_reachable(spec.ray_address)

    game = games.load(spec.game, spec.score)
    path = pick("evaluation path", spec.path, PATHS) if spec.path else None
    if path == "compiled" and not isinstance(game, Game):
        raise InputError("Only built-in games have a compiled path. Leave out --path.")
    score = _score_field(game, spec.score)
    fixed = game.checked(spec.set)
    axes = _axes(game, spec, fixed)
    _require_size(axes, spec, len(spec.agents) * len(players))
    rows = zip(*axes.values(), strict=True) if spec.samples else itertools.product(*axes.values())
    cells = [_cell(game, dict(zip(axes, row, strict=True)), fixed) for row in rows]

    game = games.settled(game, fixed)
    max_steps = spec.max_steps or game.max_steps
    distinct = {name: tuple(sorted(set(values))) for name, values in axes.items()} if spec.samples else axes
    checks = None if isinstance(game, Game) else GameChecks(game, distinct, fixed, max_steps, spec.timeout)
    agents = roster.resolve(game, spec.agents, sampled, spec.allow_pickle)  # late, since it may train one
    setups = [Setup(game, agent, max_steps, spec.timeout) for agent in agents]
    uncompiled = [setup.agent.name for setup in setups if not paths.compiles(setup)]
    if path == "compiled" and uncompiled:
        raise InputError(f"The agent {uncompiled[0]} cannot run on the compiled path. Leave out --path.")
    agent_checks.require_playable(setups, cells[0])

    for agent in agents:
        progress.listener().say(f"Agent {agent.name}: {agent.origin}.")
    suspicions = agent_checks.incompetence(setups) + (checks.suspicions(agents) if checks else [])
    suspicions += [Suspicion(warning) for agent in agents for warning in agent.warnings]
    suspicions += agent_checks.limits(setups, distinct, fixed)
    path, seeds = path or ("general" if uncompiled else "compiled"), sweep_seeds(spec.seed, spec.episodes)
    return Plan(game, axes, fixed, cells, setups, players, seeds, path, score, suspicions, spec)


def _score_field(game: AnyGame, given: str | None) -> str:
    if given is None or not isinstance(game, Game):
        return "score"
    return pick(
        f"score of {game.name}", given.removeprefix("info."), ("score", "steps", "seconds", *game.metrics)
    )


def _axes(game: AnyGame, spec: SweepSpec, fixed: Values) -> Axes:
    given = {game.param(name): values for name, values in spec.params.items()}
    names = [param.name for param in given]
    if len(given) < len(spec.params) or len(fixed) < len(spec.set):
        raise InputError("A parameter is given twice. Give each once.")
    if both := fixed.keys() & names:
        raise InputError(f"{min(both)} is both swept and set. Keep one.")
    if taken := [name for name in names if name in (*results.RESERVED, *game.metrics) or "/" in name]:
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
            f"This sweep has {cells * series * spec.episodes:,} episodes; "
            f"the limit is {results.MAX_EPISODES:,}. "
            "Use larger steps, or fewer agents or episodes."
        )


def _cell(game: AnyGame, swept: Values, fixed: Values) -> Values:
    cell = {**fixed, **swept}
    if isinstance(game, Game) and (reason := game.conflict(game.normal | cell)):
        raise InputError(f"At {show_all(cell)}: {reason}")
    return cell


def _require_output(out: str | None) -> None:
    path = Path(out) if out else files.RUNS / "result.nc"
    if path.suffix.lower() != ".nc":
        raise InputError(
            f"The result is a NetCDF file, so '{path}' should end in .nc. Its report goes beside it."
        )
    files.require_writable(path)
    files.require_writable(path.with_suffix(".html"))
