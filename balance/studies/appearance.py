"""The appearance study: swap and blend a pixel game's art, and see which changes break an agent."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from balance import files, kinds, progress
from balance.agents.agent import baseline
from balance.analysis import looks
from balance.analysis.looks import STOCK, Look
from balance.errors import InputError, RunError, pick
from balance.evaluation import general
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.protocol import Game
from balance.isolation import child
from balance.params import Value, Values
from balance.planning.request import with_files_beside
from balance.reports import appearance as report
from balance.reports import page
from balance.seeds import sweep_seeds, validation_seeds
from balance.studies.spec import StudySpec
from balance.training import encoding, job, launch, lookup

MAX_OBJECTS = 6
_SEEDS, _STEPS = 6, 12  # of the fixed actions under which pictures are compared


class Spec(StudySpec):
    game: str
    algo: str = "ppo"
    scenes: dict[str, files.ByName] = Field(min_length=1, max_length=20)
    trained_on: list[str] = Field([STOCK], min_length=1)
    blends: list[Annotated[float, Field(ge=0, le=1)]] = Field([0, 0.25, 0.5, 0.75, 1], max_length=21)


def conduct(spec: Spec, path: Path, home: Path, workers: int | None) -> dict[str, Any]:
    game = kinds.load(files.beside(path, spec.game))
    if not any(encoder.image for encoder in encoding.encoders_for(game.spaces)):
        raise InputError(
            f"An agent sees no picture of {game.name}. Use doom, or a game such as flappy-pixels."
        )
    scenes = {name: _scene(game, path, name, values) for name, values in spec.scenes.items()}
    homes: dict[str, Values] = {STOCK: {}, **scenes}
    request = job.TrainRequest(spec.algo, steps=spec.steps, settings=files.beside(path, spec.settings))
    jobs = {
        name: job.plan(game, replace(request, set=homes[name]), home / "agents")
        for name in (pick("scene to train on", given, homes) for given in spec.trained_on)
    }
    every = [look for name, values in scenes.items() for look in _looks(game, name, values, spec.blends)]
    cells = list({look.key: look.values for look in every}.values())
    pictures, changes, warnings = _compared(game, cells)
    launch.train_all(list(jobs.values()), workers)

    seeds, max_steps = sweep_seeds(spec.seed, spec.episodes), spec.max_steps or game.max_steps
    agents = {
        name: lookup.AgentFinder(game, fixed=one.changes).in_folder(one.folder, name)
        for name, one in jobs.items()
    }
    with Evaluator("study", workers) as evaluator:
        queries = [Query(Setup(game, agent, max_steps), cells, seeds) for agent in agents.values()]
        series = dict(zip(agents, evaluator.play(queries), strict=True))
    if errors := [error for one in series.values() for error in one.errors.values()]:
        raise RunError(f"{len(errors):,} episodes failed, the first with: {errors[0]}. Run it again.")

    at = [cells.index(look.values) for look in every]
    found = looks.AppearanceScores(
        game.title,
        game.score.unit,
        every,
        {name: one.by_cell["score"][at] for name, one in series.items()},
        changes[at],
        [pictures[place] for place in at],
    )
    sections = report.sections(spec.title or f"{game.title}: appearance", found, warnings)
    page.write(sections[0].title, sections, home / "report.html")
    page.write(sections[0].title, sections[:1], home / "scores.csv")
    tables: dict[str, pd.DataFrame] = {"scores": found.table(), "effects": found.effects()}
    return {"report": home / "report.html", "findings": [*sections[0].findings], "warnings": warnings} | {
        name: table.to_dict("records") for name, table in tables.items()
    }


def _scene(game: Game, path: Path, name: str, given: dict[str, Any]) -> dict[str, Value]:
    if name.casefold() == STOCK or not 1 <= len(given) <= MAX_OBJECTS:
        raise InputError(
            f"{path}: the scene '{name}' needs a name of its own, and 1 to {MAX_OBJECTS} objects."
        )
    return game.checked({key: with_files_beside(path, value) for key, value in given.items()})


def _looks(game: Game, scene: str, skins: Values, blends: list[float]) -> Iterator[Look]:
    """Every combination of the objects, then all of them part of the way."""
    for count in range(len(skins) + 1):
        for objects in itertools.combinations(skins, count):
            yield Look(scene, objects, 1.0, {name: skins[name] for name in objects})
    for blend in sorted(set(blends) - {0, 1}):
        shares = game.checked({f"{name}_blend": blend for name in skins})
        yield Look(scene, tuple(skins), blend, {**skins, **shares})


def _compared(game: Game, cells: list[Values]) -> tuple[list[np.ndarray], np.ndarray, list[str]]:
    """Each cell's picture, and how far an agent's view is from the first cell's, under the same actions."""
    try:
        seen = list(general.stream(Setup(game, baseline("random"), _STEPS), _watch, cells))
    except child.Lost as lost:
        raise RunError(f"Drawing {game.name} did not finish: {lost}. Fix the game.") from None
    pictures, frames, outcomes = zip(*seen, strict=True)
    warnings = []
    if any(outcome != outcomes[0] for outcome in outcomes):
        warnings.append("The same actions score differently in some scenes, so more than the art changes.")
        progress.listener().warn(warnings[0])
    count = min(map(len, frames))
    changes = [np.abs(one[:count].astype(int) - frames[0][:count]).mean() / 255 for one in frames]
    return list(pictures), np.array(changes), warnings


def _watch(simulator: Simulator, cells: list[Values]) -> Iterator[Any]:
    leaf = next(
        encoder.leaf for encoder in encoding.encoders_for(simulator.setup.game.spaces) if encoder.image
    )
    for cell in cells:
        frames, outcomes = [], []
        for seed in validation_seeds(_SEEDS).tolist():
            with simulator.episode(cell, seed, render=True) as one:
                picture = np.array(one.env.render())
                while one.is_running:
                    frames.append(np.array(leaf.of(one.observation)))
                    next(one.play())
                outcomes.append((one.score, one.steps))
        yield picture, np.array(frames), outcomes
