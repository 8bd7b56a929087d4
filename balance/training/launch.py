"""Running training jobs: one in this process, several side by side on Ray."""

import time
from collections.abc import Callable, Sequence

from balance import progress
from balance.builtin import engine
from balance.builtin.definition import Definition
from balance.cluster import pool
from balance.envs.own.game import OwnGame
from balance.errors import BalanceError, RunError
from balance.evaluation import child
from balance.training import early_ending, log
from balance.training.job import CHECKPOINT, Job, require_free


def train_all(jobs: Sequence[Job], workers: int | None = None) -> None:
    pool.require_workers(workers)
    for job in jobs:
        require_free(job)
    for job in jobs:
        if job.is_done:
            progress.listener().say(f"{job.folder} is already trained with these settings.")
        elif (job.folder / CHECKPOINT).exists():
            progress.listener().say(f"Resuming {job.name} from its checkpoint.")
    waiting = [job for job in jobs if not job.is_done]
    for one in {(job.game.name, job.recipe.name): job for job in waiting}.values():
        if text := early_ending.warning(one):
            progress.listener().warn(text)
    workers = min(workers or pool.cores(), len(waiting))
    if workers > 1:
        _train_on_ray(waiting, workers)
    else:
        for job in waiting:
            train_here(job, _Bar(job))


class _Bar:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._start: tuple[float, int] | None = None

    def __call__(self, done: int, total: int, best: float) -> None:
        started_at, first = self._start = self._start or (time.monotonic(), done)
        left = (time.monotonic() - started_at) * (total - done) / (done - first) if done > first else None
        note = (
            f"steps, best {best:,.1f} {self._job.game.score.unit}".strip()
            if best > -float("inf")
            else "steps"
        )
        progress.listener().update(self._job.name, done, total, left, note)


def training_session(game: OwnGame) -> str:
    """The process that trains on a user's game. It plays the agent's checks in a child of its own."""
    return f"{game.session} training"


def train_here(job: Job, report: Callable[[int, int, float], None]) -> None:
    if isinstance(job.game, Definition):
        from balance.training.trainer import run

        return run(job, report)
    try:
        for reported in child.stream(training_session(job.game), _train_in_child, job):
            if reported:
                report(*reported)
    except child.Lost as lost:
        raise RunError(
            f"Training on {job.game.name} stopped: {lost}. Fix the game, then run again to resume."
        ) from None


def _train_in_child(job: Job) -> None:
    from balance.training.trainer import run

    run(job, lambda *reported: child.emit(reported))


def _train_on_worker(job: Job) -> BalanceError | None:
    try:
        train_here(job, lambda *_: None)
    except BalanceError as error:
        return error
    return None


def _train_on_ray(jobs: Sequence[Job], workers: int) -> None:
    for game in {job.game for job in jobs if isinstance(job.game, Definition)}:
        engine.compiled_rules(game)  # compiled once here, in place of once in each worker
    progress.listener().say(f"Training {len(jobs)} agents on {workers} Ray workers.")
    bars = {job.folder: _Bar(job) for job in jobs}
    waiting, failures = list(jobs), []
    running: list[Job] = []
    with pool.ray_pool(workers) as ray:
        while waiting or running:
            while waiting and len(running) < workers:
                running.append(waiting.pop(0))
                ray.submit(running[-1], _train_on_worker, running[-1])
            finished = list(ray.finished(timeout=1.0))
            for job in running:
                _show_log(job, bars[job.folder])
            for job, failure in finished:
                running.remove(job)
                failures += [failure] if failure else []
    if failures:  # raised last, so that one failure costs no other agent
        raise failures[0]


def _show_log(job: Job, bar: _Bar) -> None:
    done, checks = log.progress_in(job.folder)
    if done:
        best = max((score for _, score in checks), default=-float("inf"))
        bar(done, done if job.is_done else max(done, job.settings.steps), best)
