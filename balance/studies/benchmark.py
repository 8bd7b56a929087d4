"""The benchmark study: train algorithms, play every preset, and set the scores beside published ones."""

from itertools import chain
from pathlib import Path

import pandas as pd
import xarray as xr
from pydantic import Field

from balance import files, progress, results
from balance.agents.agent import ALGORITHMS
from balance.agents.folder import read_manifest
from balance.analysis import comparison
from balance.command_line import command_line, flags
from balance.errors import InputError, pick
from balance.files import outputs
from balance.game.protocol import Game
from balance.kinds import builtin
from balance.studies.study import StudySpec
from balance.studies.sweep.request import SweepRequest
from balance.studies.sweep.sweep import sweep
from balance.training import job, launch, lookup

_BASELINES = ["random", "scripted"]


class _Published(files.Spec):
    source: str = ""
    scores: dict[str, dict[str, list[float]]] = Field(default_factory=dict)  # game, agent, a mean per preset
    training_hours: dict[str, float] = Field(default_factory=dict)
    evaluation_hours: dict[str, float] = Field(default_factory=dict)


class Spec(StudySpec):
    """The keys of a benchmark study's TOML file."""

    title: str = "Benchmark"
    games: list[str] = Field(min_length=1)
    seeds: dict[str, list[int]] = Field(min_length=1)  # training seeds of each algorithm
    published: _Published = _Published()


def train_and_measure(
    spec: Spec, path: Path, folder: Path, workers: int | None, shipped: bool
) -> comparison.Benchmark:
    """Train each algorithm, or take the `shipped` agents, and play every preset of every game."""
    games: list[Game] = list(dict.fromkeys(map(builtin.load, spec.games)))
    seeds = {pick("algorithm", name, ALGORITHMS): sorted(set(spec.seeds[name])) for name in spec.seeds}
    if not all(seeds.values()):
        raise InputError(f"{path}: an algorithm has no training seeds. Give it one, or remove it.")
    published = _published(path, spec.published, games)
    stored = {folder / f"{game.name}.nc": game for game in games}
    outputs.require_absent(at for at in stored if at.exists() and not _is_benchmarks(at, stored[at]))
    if shipped:
        agents = {game: [lookup.shipped_folder(game, name) for name in seeds] for game in games}
    else:
        settings = files.beside(path, spec.settings)
        requests = [job.JobOptions(name, n, spec.steps, settings) for name in seeds for n in seeds[name]]
        jobs = [job.plan(game, request, folder / "agents") for game in games for request in requests]
        # The slowest first, so that no long job is left to run alone at the end.
        launch.train_all(sorted(jobs, key=lambda j: (j.algorithm != "rppo", -j.settings.steps)), workers)
        agents = {game: [training.folder for training in jobs if training.game is game] for game in games}
    sweeps = {game.name: _sweep(spec, game, agents[game], folder, workers) for game in games}

    scores = comparison.scores(sweeps).merge(published, how="outer", on=["game", "algorithm", "preset"])
    ranking, cost = comparison.ranking(sweeps, list(seeds)), _cost(spec.published, agents, sweeps)
    folders = list(chain(*agents.values()))
    return comparison.Benchmark(spec.title, spec.published.source, sweeps, scores, ranking, cost, folders)


def _is_benchmarks(path: Path, game: Game) -> bool:
    """Return whether a result file was written by an earlier run of a benchmark study."""
    try:
        command = results.load(path).attrs["command"]
    except InputError:
        return False
    start = command_line("sweep", game=game.name, params=_presets(game))
    return command.startswith(f"{start} --agent ") and flags(agents=_BASELINES) in command


def _presets(game: Game) -> dict[str, list[str]]:
    (name,) = game.presets["normal"]
    return {name: list(game.presets)}


def _published(path: Path, published: _Published, games: list[Game]) -> pd.DataFrame:
    rows = []
    for name, agents in published.scores.items():
        game = builtin.load(name)
        for agent, means in agents.items() if game in games else ():
            if len(means) != len(game.presets):
                presets = ", ".join(game.presets)
                raise InputError(f"{path}: {name}'s {agent} needs a score for each of {presets}.")
            rows += [(game.name, agent.casefold(), *pair) for pair in zip(game.presets, means, strict=True)]
    table = pd.DataFrame(rows, columns=["game", "algorithm", "preset", "published"])
    return table.astype({"published": float})


def _sweep(spec: Spec, game: Game, agents: list[Path], folder: Path, workers: int | None) -> xr.Dataset:
    progress.listener().say(f"Evaluating {game.name}.")
    options = spec.model_dump(include={"episodes", "max_steps", "seed"})
    options |= {"params": _presets(game), "agents": [*agents, *_BASELINES], "workers": workers}
    options |= {"players": ["perfect"]}
    # Played afresh, or the cost would be unknown.
    return sweep(SweepRequest.of(game=game.name, out=folder / f"{game.name}.nc", fresh=True, **options))


def _cost(published: _Published, agents: dict[Game, list[Path]], sweeps: dict) -> pd.DataFrame:
    manifests = {game.name: list(map(read_manifest, agents[game])) for game in agents}
    return pd.DataFrame(
        {
            "game": game,
            "agents": len(manifests[game]),
            "training_steps": sum(manifest.steps for manifest in manifests[game]),
            "training_seconds": sum(manifest.seconds for manifest in manifests[game]),
            "evaluation_steps": int(result["steps"].sum()),
            "evaluation_seconds": float(result.attrs["play_seconds"]),
            "published_training_hours": published.training_hours.get(game),
            "published_evaluation_hours": published.evaluation_hours.get(game),
        }
        for game, result in sweeps.items()
    )
