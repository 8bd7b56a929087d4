"""Running training jobs: one after another in this process, or in parallel on Ray."""

import atexit
import gc
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from balance import progress
from balance.agents import folder
from balance.agents.agent import baseline
from balance.caveats.wording import sentence, warn
from balance.errors import TRY_PLAINLY, BalanceError, RunError
from balance.evaluation import self_reset
from balance.evaluation.evaluator import Evaluator, most_workers
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.training import early_ending, inputs, log, verdicts
from balance.training.job import CHECKPOINT, Job, Report
from balance.training.job_folder import discard, require_free


def train_all(jobs: Sequence[Job], workers: int | None = None, fresh: bool = False) -> None:
    """Train each unfinished job, resuming from any checkpoint. With `fresh`, retrain all from scratch."""
    workers = most_workers(workers)
    for job in jobs:
        if not (fresh and job.is_begun):
            require_free(job)
    for job in jobs:
        if fresh and job.is_begun:
            discard(job)
        if job.is_begun and not inputs.is_listed(job.folder):
            warn(*inputs.unlisted(job.game, job.folder))
        if job.is_done:
            progress.listener().say(f"{job.folder} is already trained with these settings.")
        elif (job.folder / CHECKPOINT).exists():
            progress.listener().say(f"Resuming {job.name} from its checkpoint.")
    waiting = [job for job in jobs if not job.is_done]
    for job in {(job.game.name, job.recipe.name): job for job in waiting}.values():
        if job.game.is_guessed and not job.keeps_recipe:  # its reward and its last score are our own work
            continue
        warn(*early_ending.caveats(job))
        warn(*self_reset.caveats([Setup(job.game, baseline("random"), job.game.max_steps)], job.changes))
    bars = {job.folder: _Bar(job) for job in waiting}
    # A user's game that trains by time has all the workers to itself.
    needs_all = any(job.is_timed and job.game.workspace for job in waiting)
    at_once = 1 if needs_all or not waiting else min(workers, len(waiting))
    function = partial(train_here, workers=workers) if at_once == 1 else _train_or_give_error
    with Evaluator("train", at_once) as evaluator:
        games = {job.game for job in waiting}
        done = evaluator.run_tasks(function, waiting, lambda job, *at: bars[job.folder].show(*at), games)
        errors = [error for _, error in done if error]
    for job in (job for job in waiting if job.is_done):
        manifest = folder.read_manifest(job.folder)
        if stop := verdicts.why_stopped(manifest, job.name):
            progress.listener().say(sentence(stop))
        if (sight := verdicts.sight(manifest, job.name)) and sight.kind == "sees_enough":  # else it warns
            progress.listener().say(sentence(sight))
    if errors:  # raised last, so that the other jobs still finish
        raise errors[0]


class _Bar:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._start: tuple[float, int] | None = None

    def show(self, done: int = 0, total: int = 0, best: float = -math.inf) -> None:
        """Update the progress bar. Without arguments, read the progress from the job's log on disk."""
        job, unit = self._job, "seconds" if self._job.is_timed else "steps"
        if not total:
            done, checks = log.progress_in(job.folder, unit)
            budget = math.ceil(job.seconds) if job.is_timed else job.settings.steps
            total = done if job.is_done else max(done, budget)
            best = max((score for _, score in checks), default=best)
            if not done:
                return
        started_at, first = self._start = self._start or (time.monotonic(), done)
        left = (time.monotonic() - started_at) * (total - done) / (done - first) if done > first else None
        note = f"{unit}, best {best:,.1f} {job.game.score.unit}".strip() if best > -math.inf else unit
        progress.listener().update(job.name, done, total, left, note)


def train_here(job: Job, report: Report, workers: int = 1, output: Path | None = None) -> None:
    """Train one job in this process, or in a child process if the game is the user's code.

    `output` is the folder that the child may write to. Jobs with the same `output` share one child.
    """
    if (workspace := job.game.workspace) is None or job.methods:
        return _train(job, report, workers)
    job, output = replace(job, folder=job.folder.resolve()), (output or job.folder).resolve()
    try:
        for reported in child.stream(workspace, _train_in_child, job, workers, output=output):
            if reported:
                report(*reported)
    except child.Lost as lost:
        raise RunError(
            f"Training on {job.game.name} stopped: {lost}. {TRY_PLAINLY} Run again to resume."
        ) from None


def _emit(*progress_made: float) -> None:
    child.emit(progress_made)


def _train_in_child(job: Job, workers: int) -> None:
    atexit.register(gc.freeze)  # or Python would search all of torch for garbage on its way out
    _train(job, _emit, workers)


def _train(job: Job, report: Report, workers: int) -> None:
    started_at, collects = time.monotonic(), gc.isenabled()
    gc.disable()  # searching for garbage would take a third of the time that torch takes to load
    try:
        from balance.training import trainer
    finally:
        if collects:
            gc.enable()
    trainer.train(job, report, workers, started_at)


def _train_or_give_error(job: Job, report: Report) -> BalanceError | None:
    try:
        train_here(job, report)
    except BalanceError as error:
        return error
    return None
