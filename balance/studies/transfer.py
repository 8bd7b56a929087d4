"""The transfer study: train through levels in order, and measure what is kept and what carries over."""

from dataclasses import replace
from pathlib import Path
from typing import Any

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
from balance.reports import page
from balance.reports import transfer as report
from balance.seeds import sweep_seeds
from balance.studies.spec import StudySpec
from balance.training import job, launch, lookup
from balance.training.job import Job

MAX_LEVELS = 50


class Spec(StudySpec):
    game: str
    algo: str = "ppo"
    steps: int = Field(300_000, ge=1)  # on each level
    episodes: int = Field(20, ge=2, le=10_000)  # of each scene, at each point
    seeds: list[int] = Field([0], min_length=1, max_length=50)
    points: int = Field(4, ge=1, le=20)  # on each level's learning curve
    scenes: str | None = None
    levels: int = Field(5, ge=2, le=MAX_LEVELS)
    objective: str = "smooth"
    ordering: list[list[str]] | None = Field(None, min_length=2, max_length=MAX_LEVELS)


def conduct(spec: Spec, path: Path, home: Path, workers: int | None) -> dict[str, Any]:
    game = builtin.load(spec.game)
    if game.level is None:
        raise InputError(f"{game.name} has no levels to order. Use a game that has, such as platformer.")
    order = _ordering(spec, path, game.level)
    every = [scene for level in order for scene in level.each]
    jobs = {
        seed: [_job(spec, path, game, seed, stages, home) for stages in (order, *([one] for one in order))]
        for seed in dict.fromkeys(spec.seeds)
    }
    # The first level is a fresh agent's in both runs, so it is trained once.
    launch.train_all([one for own in jobs.values() for one in (own[0], *own[2:])], workers)

    count, table = len(order), scenes.of_levels([(one.name, one.patterns) for one in every])
    level_of = np.repeat(np.eye(count), [len(level.each) for level in order], axis=0)
    # By seed, level in training, point on its curve, and scene.
    success = np.array([_success(spec, game, own[0], every) for own in jobs.values()])
    success = success.reshape(len(jobs), count, spec.points, -1)
    by_level = transfer.by_group(success, level_of)
    curves = np.diagonal(by_level, axis1=1, axis2=3).swapaxes(1, 2)
    fresh = curves.copy()
    for own, row in zip(jobs.values(), fresh, strict=True):
        for at in range(1, count):
            row[at] = _success(spec, game, own[1 + at], list(order[at].each)).mean(axis=1)
    found = transfer.TransferScores(
        [[scene.name for scene in level.each] for level in order],
        by_level[:, :, -1],
        curves,
        fresh,
        dict(
            zip(
                table.patterns,
                transfer.by_group(success[:, :, -1], table.holds).T.swapaxes(1, 2),
                strict=True,
            )
        ),
    )
    section = report.section(
        spec.title or f"{game.title}: transfer", found, jobs[spec.seeds[0]][0].settings.steps // count
    )
    page.write(section.title, [section], home / "report.html")
    return {"report": home / "report.html", "findings": list(section.findings)} | found.means()


def _ordering(spec: Spec, path: Path, param: LevelParam) -> list[Levels]:
    if spec.ordering is not None:
        if spec.model_fields_set & {"scenes", "levels", "objective"} or not all(spec.ordering):
            raise InputError(
                f"{path}: give either a whole `ordering`, or `scenes`, `levels` and `objective`."
            )
        groups = [
            [scene for name in names for scene in param.check(files.beside(path, name)).each]
            for names in spec.ordering
        ]
    else:
        every = param.check(files.beside(path, spec.scenes) if spec.scenes else param.default).each
        also = "; for pacing, give the `ordering` that `balance curriculum --json` prints"
        objective = pick("objective", spec.objective, set(ordering.OBJECTIVES) - {"pacing"}, also)
        table = scenes.of_levels([(scene.name, scene.patterns) for scene in every])
        if len(every) < spec.levels or not table.patterns:
            raise InputError(
                f"{path}: {spec.levels} levels need as many scenes, tagged with patterns. Add some."
            )
        level = ordering.Orderings(table.holds, spec.levels).best(objective, np.random.default_rng(spec.seed))
        groups = [[every[at] for at in np.flatnonzero(level == number)] for number in range(spec.levels)]
    if max(map(len, groups)) > levels.MAX_LEVELS:
        raise InputError(f"{path}: a level may have {levels.MAX_LEVELS:,} scenes. Split it.")
    return [Levels(f"level {number}", group) for number, group in enumerate(groups, 1)]


def _job(spec: Spec, path: Path, game: Game, seed: int, stages: list[Levels], home: Path) -> Job:
    """At a constant learning rate, so that a level is learnt alike wherever it comes."""
    plain = job.plan(game, job.TrainRequest(spec.algo, seed, settings=files.beside(path, spec.settings)))
    # Whole updates between checks, so that each level ends exactly at one.
    update = plain.settings.envs * plain.settings.sb3.get("n_steps", 0)
    if not update or spec.algo.casefold() == "dqn":
        raise InputError(
            f"{path}: a transfer study needs an on-policy algorithm whose settings give n_steps."
        )
    checks = spec.points * len(stages)
    steps = max(round(spec.steps / spec.points / update), 1) * update * checks
    changes = {"steps": steps, "checks": checks, "anneal": False, "check_episodes": 40}
    one = replace(
        plain,
        settings=plain.settings.model_copy(update=changes),
        command=f"balance study {path.as_posix()}",
        keeps_checks=True,
        stages=tuple({levels.NAME: stage} for stage in stages),
    )
    return one.under(home / "agents")


def _success(spec: Spec, game: Game, trained: Job, every: list[Level]) -> np.ndarray:
    """By checkpoint and scene."""
    cells: list[Any] = [{levels.NAME: Levels(scene.name, [scene])} for scene in every]
    seeds, finder = sweep_seeds(spec.seed, spec.episodes), lookup.AgentFinder(game)
    agents = [finder.in_folder(path, path.name) for path in sorted((trained.folder / job.CHECKS).iterdir())]
    queries = [Query(Setup(game, agent, spec.max_steps or game.max_steps), cells, seeds) for agent in agents]
    played = Evaluator("study", workers=1).play(queries, store=False)
    return np.array([game.won(episodes.by_cell["cause"]).mean(axis=1) for episodes in played])
