"""The `train` command: from its requests to agents' folders, with a word on any that plays badly."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from balance import files, kinds
from balance.agents import folder
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.evaluation.setup import Setup
from balance.evaluation.yardsticks import Yardsticks
from balance.isolation import child
from balance.training import launch, verdicts
from balance.training.job import Job, TrainRequest, plan, plan_by_default
from balance.training.lookup import AgentFinder


@child.closing()
def train(
    reference: str,
    score: str | None,
    requests: Sequence[TrainRequest],
    workers: int | None,
    out: files.PathLike | None,
    fresh: bool = False,
) -> list[Path]:
    """Train an agent on that game for each request, and return their folders."""
    game = kinds.load(reference, score)
    distinct = list({plan(game, request).name: request for request in requests}.values())

    def placed(job: Job) -> Job:
        return (
            job if out is None else replace(job, folder=Path(out) / job.name if distinct[1:] else Path(out))
        )

    jobs = [placed(plan_by_default(game, request, None if fresh else placed)) for request in distinct]
    launch.train_all(jobs, workers, fresh)
    yardsticks = Yardsticks()
    for job in jobs:
        warn(*_caveats(job, yardsticks))
    return [job.folder for job in jobs]


def _caveats(job: Job, yardsticks: Yardsticks) -> list[Caveat]:
    game, manifest, name = job.game, folder.read_manifest(job.folder), str(job.folder)
    if not verdicts.is_proven(manifest):
        agent = AgentFinder(game, players=[job.player], fixed=job.changes).in_folder(job.folder, name)
        setup = yardsticks.with_better_actions(Setup(game, agent, game.max_steps))
        if caveats := yardsticks.caveats(setup, job.player.limits):
            return caveats
    return verdicts.shortfall(game, manifest, name)
