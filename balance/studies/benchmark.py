"""The benchmark study: train algorithms, play every preset, and set the scores beside published ones."""

from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from pydantic import Field

from balance import files, progress
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, BASELINES
from balance.analysis import comparison
from balance.errors import InputError, pick
from balance.game.protocol import Game
from balance.kinds import builtin
from balance.reports import benchmark as report
from balance.reports import page, training
from balance.studies.spec import StudySpec
from balance.studies.sweep.request import SweepRequest
from balance.studies.sweep.sweep import sweep
from balance.training import job, launch, lookup


class Published(files.Spec):
    source: str = ""
    scores: dict[str, dict[str, list[float]]] = Field(default_factory=dict)  # game, agent, a mean per preset
    training_hours: dict[str, float] = Field(default_factory=dict)
    evaluation_hours: dict[str, float] = Field(default_factory=dict)


class Spec(StudySpec):
    title: str = "Benchmark"
    games: list[str] = Field(min_length=1)
    seeds: dict[str, list[int]] = Field(min_length=1)  # training seeds of each algorithm
    published: Published = Published()


def conduct(spec: Spec, path: Path, home: Path, workers: int | None, shipped: bool = False) -> dict[str, Any]:
    games: list[Game] = list(dict.fromkeys(builtin.load(name) for name in spec.games))
    seeds = {pick("algorithm", name, ALGORITHMS): sorted(set(given)) for name, given in spec.seeds.items()}
    if not all(seeds.values()):
        raise InputError(f"{path}: an algorithm has no training seeds. Give it one, or remove it.")
    published = _published(path, spec.published, games)
    if shipped:
        folders = {game: [lookup.shipped_folder(game, name) for name in seeds] for game in games}
    else:
        folders = _train(spec, files.beside(path, spec.settings), games, seeds, home, workers)
    played = {game.name: _evaluate(spec, game, folders[game], home, workers) for game in games}

    scores = comparison.scores(played).merge(published, how="outer", on=["game", "algorithm", "preset"])
    ranking = comparison.ranking(played, list(seeds))
    cost = pd.DataFrame([_cost(spec.published, game, folders[game], played[game.name]) for game in games])
    sections = report.sections(spec.title, spec.published.source, played, scores, ranking, cost)
    page.write(spec.title, sections, home / "report.html")
    page.write(
        "Training", training.sections([f for game in games for f in folders[game]]), home / "training.html"
    )
    tables = {"scores": scores, "ranking": ranking, "cost": cost}
    return {"report": home / "report.html"} | {
        name: table.to_dict("records") for name, table in tables.items()
    }


def _published(path: Path, published: Published, games: list[Game]) -> pd.DataFrame:
    rows = []
    for name, agents in published.scores.items():
        game = builtin.load(name)
        for agent, means in agents.items() if game in games else ():
            if len(means) != len(game.presets):
                raise InputError(
                    f"{path}: {name}'s {agent} needs a score for each of {', '.join(game.presets)}."
                )
            rows += [(game.name, agent.casefold(), *pair) for pair in zip(game.presets, means, strict=True)]
    return pd.DataFrame(rows, columns=["game", "algorithm", "preset", "published"]).astype(
        {"published": float}
    )


def _train(
    spec: Spec,
    settings: str,
    games: list[Game],
    seeds: dict[str, list[int]],
    home: Path,
    workers: int | None,
) -> dict[Game, list[Path]]:
    jobs = [
        job.plan(game, job.TrainRequest(algorithm, seed, spec.steps, settings), home / "agents")
        for game in games
        for algorithm in seeds
        for seed in seeds[algorithm]
    ]
    # The slowest first, so that no long job is left to run alone at the end.
    launch.train_all(sorted(jobs, key=lambda one: (one.algorithm != "rppo", -one.settings.steps)), workers)
    return {game: [one.folder for one in jobs if one.game is game] for game in games}


def _evaluate(spec: Spec, game: Game, folders: list[Path], home: Path, workers: int | None) -> xr.Dataset:
    progress.listener().say(f"Evaluating {game.name}.")
    (name,) = game.presets["normal"]
    shared = spec.model_dump(include={"episodes", "max_steps", "seed"})
    agents, out = [*map(str, folders), *BASELINES], home / f"{game.name}.nc"
    params = {name: list(game.presets)}
    # Played afresh, or the cost would be unknown.
    return sweep(
        SweepRequest.of(
            game=game.name, params=params, agents=agents, workers=workers, out=out, fresh=True, **shared
        )
    )


def _cost(published: Published, game: Game, folders: list[Path], result: xr.Dataset) -> dict[str, Any]:
    manifests = [folder.read_manifest(path) for path in folders]
    return {
        "game": game.name,
        "agents": len(manifests),
        "training_steps": sum(manifest.steps for manifest in manifests),
        "training_seconds": sum(manifest.seconds for manifest in manifests),
        "evaluation_steps": int(result["steps"].sum()),
        "evaluation_seconds": float(result.attrs["play_seconds"]),
        "published_training_hours": published.training_hours.get(game.name),
        "published_evaluation_hours": published.evaluation_hours.get(game.name),
    }
