"""Training a study's trials, side by side, and stopping those that fall behind."""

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
    """A training, and the episodes that then judge it."""

    job: Job
    cells: Sequence[Values]
    seeds: np.ndarray


@dataclass(frozen=True)
class Outcome:
    scores: np.ndarray | None = None  # by cell and seed; none if it was stopped or failed
    seconds: float = 0.0  # of training
    error: str = ""


def _judge(task: Task) -> list[Played]:
    job = task.job
    agent = Agent(job.name, "network", folder.read_network(job.folder, folder.read_manifest(job.folder)))
    setup = Setup(job.game, agent, job.game.max_steps)
    return [paths.trial(setup, {**job.cell, **cell}, task.seeds) for cell in task.cells]


def perform(task: Task, on_progress: Callable[[], None]) -> Outcome:
    """Whatever goes wrong costs this task alone."""
    job = task.job
    try:
        if not job.is_done:
            with filelock.FileLock(job.folder / LOCK, timeout=_ORPHAN_SECONDS):
                pass
            launch.train_here(job, lambda *_: on_progress())
        if not job.is_done:
            return Outcome()
        # Playing a user's game from here would end the training process, whose imports take seconds.
        played = (
            child.call(launch.training_process(job.game), _judge, task) if job.game.process else _judge(task)
        )
    except OSError:
        raise
    except Exception as error:
        if isinstance(error.__cause__, OSError):  # a full disk is no fault of these settings
            raise
        return Outcome(error=str(error) if isinstance(error, BalanceError) else shorten(repr(error), 200))
    if broken := [one for one in played if len(one.errors) > len(one.records) / 2]:
        return Outcome(
            error=f"Most of its episodes failed, one with: {next(iter(broken[0].errors.values()))}."
        )
    return Outcome(
        np.array([one.records["score"] for one in played]), folder.read_manifest(job.folder).seconds
    )
