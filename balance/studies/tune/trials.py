"""Training and scoring one trial, in this process or on a worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import filelock
import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent
from balance.errors import BalanceError, shorten
from balance.evaluation import paths
from balance.evaluation.setup import Played, Setup
from balance.isolation import child
from balance.params import Values
from balance.training import inputs, launch
from balance.training.job import Job
from balance.training.job_folder import LOCK, discard
from balance.workspace.listing import Listing
from balance.workspace.uses import Edited

_ORPHAN_SECONDS = 60  # the workers of a killed study let go of their folders within this


@dataclass(frozen=True)
class Task:
    """One tuning trial's work: an agent to train, and the parameter values and seeds to score it on."""

    job: Job
    cells: Sequence[Values]
    seeds: np.ndarray


@dataclass(frozen=True)
class Outcome:
    """The episode scores of the agent that a tuning trial trained, or the error that prevented them."""

    scores: np.ndarray | None = None  # by cell and seed; None if the training was stopped or failed
    seconds: float = 0.0  # of training
    error: str = ""
    files: Listing = field(default_factory=dict)  # the user's files that the task read


def _play_episodes(setup: Setup, cells: Sequence[Values], seeds: np.ndarray) -> list[Played]:
    return [paths.trial(setup, cell, seeds) for cell in cells]


def train_and_score(task: Task, on_progress: Callable[[], None]) -> Outcome:
    """Train a tuning trial's agent, and return its episode scores.

    A failure due to the settings or the game is returned as `error`. Others, such as a full disk, are raised.
    """
    job, trials = task.job, task.job.folder.resolve().parent
    try:
        is_outdated = bool(job.outdated())  # an interrupted trial's files may have been edited since
        if is_outdated or not job.is_done:
            with filelock.FileLock(job.folder / LOCK, timeout=_ORPHAN_SECONDS):
                pass
            if is_outdated:
                discard(job)
            launch.train_here(job, lambda *_: on_progress(), output=trials)
        if not job.is_done:
            return Outcome(files=inputs.read(job.folder) or {})
        agent = Agent(job.name, "network", folder.read_network(job.folder, folder.read_manifest(job.folder)))
        cells = [{**job.cell, **cell} for cell in task.cells]
        play = partial(_play_episodes, Setup(job.game, agent, job.game.max_steps), cells, task.seeds)
        # Playing a user's game from here would end the training process, whose imports take seconds.
        played = child.call(job.game.workspace, play, output=trials) if job.game.workspace else play()
        read = inputs.merged(inputs.read(job.folder) or {}, inputs.so_far(job.game, job.recipe))
    # torch raises RuntimeError when a number overflows or memory runs out.
    except (BalanceError, child.Lost, MemoryError, RuntimeError) as error:
        if isinstance(error, Edited) or isinstance(error.__cause__, OSError):  # no fault of these settings
            raise
        return Outcome(error=str(error) if isinstance(error, BalanceError) else shorten(repr(error), 200))
    if errors := next((cell.errors for cell in played if len(cell.errors) > len(cell.records) / 2), None):
        return Outcome(error=f"Most of its episodes failed, one with: {next(iter(errors.values()))}.")
    scores = np.array([cell.records["score"] for cell in played])
    return Outcome(scores, folder.read_manifest(job.folder).seconds, files=read)
