"""The work of the `train` command: train the agents, and warn of any that plays badly."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from balance import files, kinds
from balance.agents import folder
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.evaluation.baselines import Baselines
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.training import launch, verdicts
from balance.training.job import Job, JobOptions, plan_by_default
from balance.training.lookup import AgentFinder


@child.closing()
def train(
    reference: str,
    score: str | None,
    options: Sequence[JobOptions],
    workers: int | None,
    out: files.PathLike | None,
    fresh: bool = False,
) -> list[Path]:
    """Train one agent for each item of `options`, and return their folders. `reference` names the game."""
    game = kinds.load(reference, score)
    planned = [plan_by_default(game, each) for each in options]
    jobs = list({job.name: job for job in planned}.values())
    if out is not None:
        jobs = [job.inside(Path(out)) if len(jobs) > 1 else replace(job, folder=Path(out)) for job in jobs]
    launch.train_all(jobs, workers, fresh)
    baselines = Baselines()
    for job in jobs:
        warn(*_caveats(job, baselines), *verdicts.audits(folder.read_manifest(job.folder), str(job.folder)))
    return [job.folder for job in jobs]


def _caveats(job: Job, baselines: Baselines) -> list[Caveat]:
    game, manifest, name = job.game, folder.read_manifest(job.folder), str(job.folder)
    if not verdicts.is_proven(manifest):
        agent = AgentFinder(game, players=[job.player], fixed=job.changes).in_folder(job.folder, name)
        setup = baselines.with_better_actions(Setup(game, agent, game.max_steps))
        if caveats := baselines.caveats(setup, job.player.limits):
            return caveats
    return verdicts.shortfall(game, manifest, name)
