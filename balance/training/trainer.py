"""Training one agent in this process, with logging and checkpoints, keeping the weights that score best."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from balance.agents import folder
from balance.agents.agent import Agent
from balance.agents.encoder import Encoder
from balance.agents.network import Network
from balance.errors import BalanceError, RunError, shorten
from balance.evaluation import paths, trace
from balance.evaluation.search.generators import keeping_globals
from balance.evaluation.setup import Setup
from balance.game.protocol import Compiled
from balance.isolation import child
from balance.isolation.memory_guard import GUARD
from balance.seeds import validation_seeds
from balance.training import aim, checkpoint, encoding, inputs, log, models, saving, stopping
from balance.training.job import CHECKPOINT, CHECKS, STOP, Job, Report
from balance.training.job_folder import locked
from balance.training.race import race
from balance.training.vec_env import BatchVecEnv, of_copies

_LOG_ROWS, _PAST_SELVES = 100, 30
_CHECKPOINT_SECONDS = 30.0
_ENDLESS = 10**15


class _EndEarly(Exception):
    """Raised by the callback to leave `model.learn` before its steps are used up."""


def train(job: Job, report: Report, workers: int, started_at: float) -> None:
    """Train the job's agent in this process, from its checkpoint if there is one.

    Only a time-limited training uses more than one of the `workers`. Its time counts from `started_at`.
    """
    has_pictures = any(encoder.image for encoder in encoding.encoders_for(job.game.spaces))
    with locked(job), _torch_with(workers if job.is_timed and has_pictures else 1):
        if not job.is_begun:
            (job.folder / inputs.FILE).unlink(missing_ok=True)
        if not job.is_done and job.methods:
            race.train(job, report, workers, started_at)
        elif not job.is_done:
            _train(job, report)


@contextmanager
def _torch_with(wanted_threads: int) -> Iterator[None]:
    """Set torch's thread count for a `with` block, and restore it and the global random state afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(wanted_threads)
    try:
        with keeping_globals(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)


def _train(job: Job, report: Report) -> None:
    game, settings, tally = job.game, job.settings, log.Tally(job.recipe.weights)
    with ExitStack() as stack:
        if isinstance(game, Compiled):
            batch = game.batch(job.cell, settings.envs)
            env: VecEnv = BatchVecEnv(batch, job.recipe, settings.max_steps, tally, settings.opponents)
            encoders = encoding.encoders_for(game.spaces) if settings.normalise_observations else ()
        else:
            encoders = encoding.encoders_for(game.spaces, settings.frames)
            env = of_copies(stack, job, encoders, tally)
        model = models.build(job.algorithm, settings, env, job.seed, job.is_masked)
        if job.start:
            models.load_network(model, job.start)
        rollout = models.steps_per_update(model)
        steps = _ENDLESS if job.ignores_steps else settings.steps
        total = max(steps // rollout, 1) * rollout  # SB3 would round up, past the budget
        callback = _EvalCallback(job, model, encoders, tally, total, report)
        if model.num_timesteps < total:
            _learn(job, model, total - model.num_timesteps, callback)
    if callback.is_pruned:
        log.write(job.folder, callback.history.rows)
        return
    _save(job, callback.history, job.folder, callback.stopped)
    (job.folder / CHECKPOINT).unlink()


def _learn(job: Job, model: Any, steps: int, callback: BaseCallback) -> None:
    try:
        model.learn(steps, callback, log_interval=None, reset_num_timesteps=False)
    except _EndEarly:
        pass
    except (BalanceError, OSError, MemoryError):
        raise
    except Exception as error:  # SB3 accepts wrong settings silently, and then fails in any way
        if not re.search("invalid values|not finite", str(error)):  # torch's words, and `Network`'s
            raise RunError(f"Training {job.name} failed: {shorten(error, 200)}.") from error
        raise RunError(
            f"Training {job.name} diverged ({shorten(error, 120)}). Lower the learning rate or the rewards."
        ) from error


class _EvalCallback(BaseCallback):
    """The callback that logs, scores the agent and writes checkpoints, between updates."""

    def __init__(
        self, job: Job, model: Any, encoders: Sequence[Encoder], tally: log.Tally, total: int, report: Report
    ) -> None:
        super().__init__()
        self.history = checkpoint.restore(job, model)
        self._job, self._tally, self._total, self._report = job, tally, total, report
        self._encoders = encoders
        self._saved_at = time.monotonic()
        self._started_at = self._saved_at - self.history.seconds
        self._stage, self._time_used = -1, 0.0  # a share of the time limit
        self.is_pruned = False  # by a study
        self.stopped: folder.Stop = "steps"
        self._limit = stopping.TimeLimit(job) if job.is_timed else None
        if self._limit:
            self._time_used = self._limit.share_used(self.history.seconds)
            models.follow(model, lambda: 1 - max(self._time_used, model.num_timesteps / total))

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        job, history, limit = self._job, self.history, self._limit
        before, now, time_used_before = history.steps, self.model.num_timesteps, self._time_used
        history.steps, has_learnt = now, now > before
        if limit and has_learnt:
            self._time_used = limit.share_used(self._seconds)

        def crossed(parts: int) -> bool:
            """Return whether the training, cut into `parts` equal parts, has just entered a new one."""
            by_time = int(self._time_used * parts) > int(time_used_before * parts)
            return by_time or now * parts // self._total > before * parts // self._total

        is_time_up, has_steps_left = self._time_used >= 1, now < self._total
        is_check = crossed(job.settings.checks) or (is_time_up and has_learnt)
        self.is_pruned = has_steps_left and (job.folder / STOP).exists()
        if is_check or crossed(_LOG_ROWS) or (self.is_pruned and has_learnt):
            self._add_row(self._check() if is_check else None)
        if job.game.players > 1:
            self._choose_opponents(keep=crossed(_PAST_SELVES))
        if job.stages and has_steps_left:
            self._enter_stage(now * len(job.stages) // self._total)
        is_due = time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS
        has_leaked = has_learnt and has_steps_left and bool(history.rows) and GUARD.has_leaked()
        if is_check or has_leaked or (history.rows and is_due):
            self._save_checkpoint()
        if limit and history.best and (limit.reason or is_time_up):
            self.stopped = limit.reason or "time"
        if self.is_pruned or self.stopped != "steps":
            raise _EndEarly
        if has_leaked:
            raise child.Restart
        done, total = (int(self._seconds), math.ceil(job.seconds)) if limit else (now, self._total)
        self._report(done, total, history.best_score)

    _on_training_end = _on_rollout_start

    def _add_row(self, score: float | None) -> None:
        history, steps = self.history, self.history.steps
        history.seconds = self._seconds
        history.rows.append(self._tally.take_row(steps, history.seconds, score))
        if score is not None and self._job.keeps_checks:
            path = self._job.folder / CHECKS / f"step-{steps:0{len(str(self._total))}}"
            _save(self._job, replace(history, best=self._network, best_score=score, best_step=steps), path)

    def _save_checkpoint(self) -> None:
        job, self.history.seconds = self._job, self._seconds
        inputs.write(job.folder, inputs.so_far(job.game, job.recipe))
        checkpoint.save(job, self.model, self.history)
        log.write(job.folder, self.history.rows)
        self._saved_at = time.monotonic()

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started_at

    @property
    def _network(self) -> Network:
        return models.export(self.model, self._encoders, self._job.game.spaces.action[0])

    @property
    def _env(self) -> Any:
        return self.training_env.unwrapped

    def _choose_opponents(self, keep: bool) -> None:
        now = self._network
        if keep:
            self.history.past.append(now)
        self._env.face([*self.history.past, now])

    def _enter_stage(self, stage: int) -> None:
        """Switch to a stage of the curriculum, dropping the episodes that began in the previous one."""
        if stage != self._stage:
            self._stage = stage
            self._env.batch.set_values({**self._job.changes, **self._job.stages[stage]})
            self.model._last_obs = self.training_env.reset()  # type: ignore[assignment]
            self.model._last_episode_starts = np.ones(self.training_env.num_envs, bool)

    def _check(self) -> float:
        game, history, network = self._job.game, self.history, self._network
        setup = Setup(game, Agent(self._job.name, "network", network), game.max_steps)
        played = paths.trial(setup, self._job.cell, validation_seeds(self._job.settings.check_episodes))
        if len(played.errors) == len(played.records):
            error = played.errors[0]
            raise RunError(f"{game.name} failed in every episode that was to score the agent: {error}.")
        score = float(np.nanmean(played.records["score"]))
        # On a tie, the longer-trained agent is the safer one. Beating random play says little of self-play.
        if score >= history.best_score or (game.seating.is_chosen and game.players > 1):
            history.best, history.best_score, history.best_step = network, score, history.steps
        if self._limit:
            self._limit.add_check(setup, played.records, self._seconds)
        return score


def _save(job: Job, history: checkpoint.History, path: Path, stopped: folder.Stop | None = None) -> None:
    """Save the best network so far as an agent in `path`.

    `stopped` says why the training ended, and is None for an agent that is saved along the way.
    """
    assert history.best is not None
    # Against an opponent, always the same answer would be easy to read, and would repeat one game.
    samples = job.game.seating.is_chosen and job.game.players > 1 and history.best.decoder.spread != "none"
    agent = Agent(job.name, "network", history.best, sampled=samples)
    needs_aim = stopped and not job.player.limits
    manifest = saving.manifest(
        job,
        history.best,
        steps=history.steps,
        seconds=round(history.seconds, 2),
        best_step=history.best_step,
        sampled=samples,
        validation_score=history.best_score,
        aim=aim.best_amount(history.best, job.game, job.changes) if needs_aim else 0.0,
        timed=stopping.outcome(job, agent, stopped) if stopped and job.is_timed else None,
    )
    saving.save(job, path, manifest, history.best, history.rows, trace.record(job.game, agent, job.changes))
