"""Training and scoring one trial, in this process or on a worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import filelock
import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent
from balance.errors import BalanceError, shorten
from balance.evaluation import paths
from balance.evaluation.setup import Played, Setup
from balance.isolation import child
from balance.params import Values
from balance.training import launch
from balance.training.job import LOCK, Job

_ORPHAN_SECONDS = 60  # the workers of a killed study let go of their folders within this


@dataclass(frozen=True)
class Task:
    """A training, and the episodes on which its agent is scored."""

    job: Job
    cells: Sequence[Values]
    seeds: np.ndarray


@dataclass(frozen=True)
class Outcome:
    """The scores of a task, or why it has none."""

    scores: np.ndarray | None = None  # by cell and seed; none if it was stopped or failed
    seconds: float = 0.0  # of training
    error: str = ""


def _play_episodes(task: Task) -> list[Played]:
    job = task.job
    agent = Agent(job.name, "network", folder.read_network(job.folder, folder.read_manifest(job.folder)))
    setup = Setup(job.game, agent, job.game.max_steps)
    return [paths.trial(setup, {**job.cell, **cell}, task.seeds) for cell in task.cells]


def train_and_score(task: Task, on_progress: Callable[[], None]) -> Outcome:
    """Return a task's outcome. Bad settings or a failing game fail it alone; other errors end the study."""
    job = task.job
    try:
        if not job.is_done:
            with filelock.FileLock(job.folder / LOCK, timeout=_ORPHAN_SECONDS):
                pass
            launch.train_here(job, lambda *_: on_progress())
        if not job.is_done:
            return Outcome()
        # Playing a user's game from here would end the training process, whose imports take seconds.
        process = job.game.process and launch.training_process(job.game)
        played = child.call(process, _play_episodes, task) if process else _play_episodes(task)
    # torch raises RuntimeError when a number overflows or memory runs out.
    except (BalanceError, child.Lost, MemoryError, RuntimeError) as error:
        if isinstance(error.__cause__, OSError):  # a full disk is no fault of these settings
            raise
        return Outcome(error=str(error) if isinstance(error, BalanceError) else shorten(repr(error), 200))
    if errors := next((cell.errors for cell in played if len(cell.errors) > len(cell.records) / 2), None):
        return Outcome(error=f"Most of its episodes failed, one with: {next(iter(errors.values()))}.")
    scores = np.array([cell.records["score"] for cell in played])
    return Outcome(scores, folder.read_manifest(job.folder).seconds)
