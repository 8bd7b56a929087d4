"""The appearance study: swap and blend a pixel game's art, and see which changes break an agent."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from balance import files, kinds
from balance.agents.agent import baseline
from balance.analysis.looks import STOCK, AppearanceScores, Look
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import TRY_PLAINLY, InputError, RunError, pick
from balance.evaluation import general
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.protocol import Game
from balance.isolation import child
from balance.params import Value, Values
from balance.planning.request import with_files_beside
from balance.seeds import sweep_seeds, validation_seeds
from balance.studies.study import StudySpec
from balance.training import encoding, job, launch, lookup

_MAX_OBJECTS = 6
_SEEDS, _STEPS = 6, 12  # of the fixed actions under which pictures are compared


class Spec(StudySpec):
    """The keys of an appearance study's TOML file."""

    game: str
    algo: str = "ppo"
    scenes: dict[str, files.ByName] = Field(min_length=1, max_length=20)
    trained_on: list[str] = Field([STOCK], min_length=1)
    blends: list[Annotated[float, Field(ge=0, le=1)]] = Field([0, 0.25, 0.5, 0.75, 1], max_length=21)


def train_and_measure(spec: Spec, path: Path, folder: Path, workers: int | None) -> AppearanceScores:
    """Train agents on a pixel game, and score them with each combination of its sprites replaced.

    One agent is trained on each set of art that `spec.trained_on` names.
    """
    game = kinds.load(files.beside(path, spec.game))
    if not any(encoder.image for encoder in encoding.encoders_for(game.spaces)):
        advice = "Use doom, or a game such as flappy-pixels."
        raise InputError(f"An agent sees no picture of {game.name}. {advice}")
    scenes = {name: _scene(game, path, name, values) for name, values in spec.scenes.items()}
    trained_on = [pick("scene to train on", name, [STOCK, *scenes]) for name in spec.trained_on]
    request = job.JobOptions(spec.algo, steps=spec.steps, settings=files.beside(path, spec.settings))
    requests = {name: replace(request, set=scenes.get(name, {})) for name in trained_on}
    jobs = {name: job.plan(game, requests[name], folder / "agents") for name in requests}
    all_looks = [look for name, skins in scenes.items() for look in _looks(game, name, skins, spec.blends)]
    cells = list({look.key: look.values for look in all_looks}.values())
    pictures, changes, caveats = _compare_pictures(game, cells)
    warn(*caveats)
    launch.train_all(list(jobs.values()), workers)

    seeds, queries = sweep_seeds(spec.seed, spec.episodes), []
    for name, trained in jobs.items():
        agent = lookup.AgentFinder(game, fixed=trained.changes).in_folder(trained.folder, name)
        queries.append(Query(Setup(game, agent, spec.max_steps or game.max_steps), cells, seeds))
    with Evaluator("study", workers) as evaluator:
        played = evaluator.play(queries)
    if errors := [error for episodes in played for error in episodes.errors.values()]:
        raise RunError(f"{len(errors):,} episodes failed, the first with: {errors[0]}. Run it again.")

    at = [cells.index(look.values) for look in all_looks]
    scores = {name: episodes.by_cell["score"][at] for name, episodes in zip(jobs, played, strict=True)}
    shown = [pictures[place] for place in at]
    title, bounds = spec.title or f"{game.title}: appearance", (game.score.low, game.score.high)
    return AppearanceScores(title, game.score.unit, all_looks, scores, changes[at], shown, bounds, caveats)


def _scene(game: Game, path: Path, name: str, skins: dict[str, Any]) -> dict[str, Value]:
    if name.casefold() == STOCK or not 1 <= len(skins) <= _MAX_OBJECTS:
        needs = f"a name of its own, and 1 to {_MAX_OBJECTS} objects"
        raise InputError(f"{path}: the scene '{name}' needs {needs}.")
    return game.checked({key: with_files_beside(path, value) for key, value in skins.items()})


def _looks(game: Game, scene: str, skins: Values, blends: list[float]) -> Iterator[Look]:
    """Yield the versions of the art to test, given `skins`, a replacement picture for each game object.

    First each subset of the objects is replaced. Then all are faded towards their replacements, by each
    fraction in `blends`.
    """
    for count in range(len(skins) + 1):
        for objects in itertools.combinations(skins, count):
            yield Look(scene, objects, 1.0, {name: skins[name] for name in objects})
    for blend in sorted(set(blends) - {0, 1}):
        shares = game.checked({f"{name}_blend": blend for name in skins})
        yield Look(scene, tuple(skins), blend, {**skins, **shares})


def _compare_pictures(game: Game, cells: list[Values]) -> tuple[list[np.ndarray], np.ndarray, list[Caveat]]:
    """Return a screenshot of each version of the art in `cells`, its difference from the first, and warnings.

    The difference is the mean absolute change per pixel, over episodes played with the same actions.
    """
    try:
        seen = list(general.stream(Setup(game, baseline("random"), _STEPS), _record_frames, cells))
    except child.Lost as lost:
        raise RunError(f"Drawing {game.name} did not finish: {lost}. {TRY_PLAINLY}") from None
    pictures, frames, outcomes = zip(*seen, strict=True)
    caveats = [Caveat("more_than_art")] if any(outcome != outcomes[0] for outcome in outcomes) else []
    count = min(map(len, frames))
    changes = [np.abs(views[:count].astype(int) - frames[0][:count]).mean() / 255 for views in frames]
    return list(pictures), np.array(changes), caveats


def _record_frames(simulator: Simulator, cells: list[Values]) -> Iterator[Any]:
    encoders = encoding.encoders_for(simulator.setup.game.spaces)
    leaf = next(encoder.leaf for encoder in encoders if encoder.image)
    for cell in cells:
        frames, outcomes = [], []
        for seed in validation_seeds(_SEEDS).tolist():
            with simulator.episode(cell, seed, render=True) as episode:
                picture = np.array(episode.env.render())
                while episode.is_running:
                    frames.append(np.array(leaf.of(episode.observation)))
                    next(episode.play())
                outcomes.append((episode.score, episode.steps))
        yield picture, np.array(frames), outcomes
