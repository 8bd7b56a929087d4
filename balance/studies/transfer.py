"""The transfer study: train through levels in order, and measure forgetting and forward transfer."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from pydantic import Field

from balance import files
from balance.analysis import ordering, scenes, transfer
from balance.builtin import levels
from balance.builtin.levels import Level, LevelParam, Levels
from balance.errors import InputError, pick
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.game.protocol import Game
from balance.kinds import builtin
from balance.seeds import sweep_seeds
from balance.studies.study import StudySpec
from balance.training import job, launch, lookup

_MAX_LEVELS = 50


class Spec(StudySpec):
    """The keys of a transfer study's TOML file."""

    game: str
    algo: str = "ppo"
    steps: int = Field(300_000, ge=1)  # on each level
    episodes: int = Field(20, ge=2, le=10_000)  # of each scene, at each point
    seeds: list[int] = Field([0], min_length=1, max_length=50)
    points: int = Field(4, ge=1, le=20)  # on each level's learning curve
    scenes: str | None = None
    levels: int = Field(5, ge=2, le=_MAX_LEVELS)
    objective: str = "smooth"
    ordering: list[list[str]] | None = Field(None, min_length=2, max_length=_MAX_LEVELS)


def train_and_measure(spec: Spec, path: Path, folder: Path, workers: int | None) -> transfer.TransferScores:
    """Train one agent on the levels in sequence, and a new agent on each level alone; measure win rates."""
    game = builtin.load(spec.game)
    if game.level is None:
        raise InputError(f"{game.name} has no levels to order. Use a game that has, such as platformer.")
    groups = _ordering(spec, path, game.level)
    if max(map(len, groups)) > levels.MAX_LEVELS:
        raise InputError(f"{path}: a level may have {levels.MAX_LEVELS:,} scenes. Split it.")
    order = [Levels(f"level {number}", group) for number, group in enumerate(groups, 1)]
    count, all_scenes, seeds = len(order), list(chain(*groups)), list(dict.fromkeys(spec.seeds))
    in_order = [_job(spec, path, game, seed, order, folder) for seed in seeds]
    # The agent is fresh on the first level anyway, so that needs no training of its own.
    alone = [[_job(spec, path, game, seed, [level], folder) for level in order[1:]] for seed in seeds]
    launch.train_all([*in_order, *chain(*alone)], workers)

    table = scenes.of_levels([(scene.name, scene.patterns) for scene in all_scenes])
    level_of = np.repeat(np.eye(count), list(map(len, groups)), axis=0)
    # By seed, level in training, point on its curve, and scene.
    success = np.array([_success(spec, game, trained, all_scenes) for trained in in_order])
    success = success.reshape(len(seeds), count, spec.points, -1)
    by_level = transfer.by_group(success, level_of)
    curves = np.diagonal(by_level, axis1=1, axis2=3).swapaxes(1, 2)
    fresh = curves.copy()
    for row, jobs in zip(fresh, alone, strict=True):
        for at, trained in enumerate(jobs, 1):
            row[at] = _success(spec, game, trained, groups[at]).mean(axis=1)
    by_pattern = transfer.by_group(success[:, :, -1], table.holds).T.swapaxes(1, 2)
    patterns = dict(zip(table.patterns, by_pattern, strict=True))
    names = [[scene.name for scene in group] for group in groups]
    title, steps = spec.title or f"{game.title}: transfer", in_order[0].settings.steps // count
    return transfer.TransferScores(title, steps, names, by_level[:, :, -1], curves, fresh, patterns)


def _ordering(spec: Spec, path: Path, param: LevelParam) -> list[list[Level]]:
    """Return the training levels in order, each as a list of scenes (short pieces of a level).

    They are `spec.ordering` if that is given, and are otherwise arranged to optimise `spec.objective`.
    """
    if spec.ordering and ({"scenes", "levels", "objective"} & spec.model_fields_set or [] in spec.ordering):
        raise InputError(f"{path}: give either a whole `ordering`, or `scenes`, `levels` and `objective`.")
    if spec.ordering:
        listed = [[param.check(files.beside(path, name)).each for name in names] for names in spec.ordering]
        return [list(chain(*level)) for level in listed]
    all_scenes = param.check(files.beside(path, spec.scenes) if spec.scenes else param.default).each
    also = "; for pacing, give the `ordering` that `balance curriculum --json` prints"
    objective = pick("objective", spec.objective, set(ordering.OBJECTIVES) - {"pacing"}, also)
    table = scenes.of_levels([(scene.name, scene.patterns) for scene in all_scenes])
    if len(all_scenes) < spec.levels or not table.patterns:
        raise InputError(f"{path}: {spec.levels} levels need as many scenes, tagged with patterns. Add some.")
    level = ordering.Orderings(table.holds, spec.levels).best(objective, np.random.default_rng(spec.seed))
    return [[all_scenes[at] for at in np.flatnonzero(level == number)] for number in range(spec.levels)]


def _job(spec: Spec, path: Path, game: Game, seed: int, stages: list[Levels], folder: Path) -> job.Job:
    """Return a job that trains one agent on each of `stages` in turn.

    The learning rate is constant, so that a level is learnt equally well wherever it comes in the order.
    """
    plain = job.plan(game, job.JobOptions(spec.algo, seed, settings=files.beside(path, spec.settings)))
    # Whole updates between checks, so that each level ends exactly at one.
    update = plain.settings.envs * plain.settings.sb3.get("n_steps", 0)
    if not update or spec.algo.casefold() == "dqn":
        needs = "an on-policy algorithm whose settings give n_steps"
        raise InputError(f"{path}: a transfer study needs {needs}.")
    checks = spec.points * len(stages)
    steps = max(round(spec.steps / spec.points / update), 1) * update * checks
    changes = {"steps": steps, "checks": checks, "anneal": False, "check_episodes": 40}
    staged = replace(
        plain,
        settings=plain.settings.model_copy(update=changes),
        command=f"balance study {path.as_posix()}",
        keeps_checks=True,
        stages=tuple({levels.NAME: stage} for stage in stages),
    )
    return staged.under(folder / "agents")


def _success(spec: Spec, game: Game, trained: job.Job, all_scenes: list[Level]) -> np.ndarray:
    """Return the win rate of each checkpoint of a training (rows) on each of `all_scenes` (columns)."""
    cells = [{levels.NAME: Levels(scene.name, [scene])} for scene in all_scenes]
    seeds, finder = sweep_seeds(spec.seed, spec.episodes), lookup.AgentFinder(game)
    agents = [finder.in_folder(path, path.name) for path in sorted((trained.folder / job.CHECKS).iterdir())]
    queries = [Query(Setup(game, agent, spec.max_steps or game.max_steps), cells, seeds) for agent in agents]
    played = Evaluator("study", workers=1).play(queries, store=False)
    return np.array([game.endings.won(episodes.by_cell["cause"]).mean(axis=1) for episodes in played])
