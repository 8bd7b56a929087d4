"""Training one agent: log as it goes, checkpoint, and keep the weights with the best game score."""

import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from balance import files
from balance.agents import folder
from balance.agents.agent import Agent
from balance.agents.encoder import Encoder
from balance.agents.network import Network
from balance.errors import BalanceError, RunError, shorten
from balance.evaluation import paths, trace
from balance.evaluation.setup import Setup
from balance.game.protocol import Compiled
from balance.isolation import child
from balance.isolation.memory_guard import GUARD
from balance.seeds import validation_seeds
from balance.training import checkpoint, encoding, general_env, inputs, log, models
from balance.training.job import CHECKPOINT, CHECKS, STOP, Job, locked
from balance.training.launch import Report
from balance.training.vec_env import BatchVecEnv
from balance.version import __version__

_LOG_ROWS, _PAST_SELVES = 100, 30
_CHECKPOINT_SECONDS = 30.0


class _Stopped(Exception):
    pass


def train(job: Job, report: Report) -> None:
    """Train the job's agent in this process, from its checkpoint if there is one."""
    with locked(job), _torch_for_small_networks():
        if not job.is_begun:
            (job.folder / inputs.FILE).unlink(missing_ok=True)
        if not job.is_done:
            _train(job, report)


@contextmanager
def _torch_for_small_networks() -> Iterator[None]:
    """One thread is fastest and repeatable. SB3 reseeds the global generators, so the caller's are kept."""
    threads, python_state, numpy_state = torch.get_num_threads(), random.getstate(), np.random.get_state()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _train(job: Job, report: Report) -> None:
    game, settings, tally = job.game, job.settings, log.Tally(job.recipe.weights)
    with ExitStack() as stack:
        if isinstance(game, Compiled):
            batch = game.batch(job.cell, settings.envs)
            env: VecEnv = BatchVecEnv(batch, job.recipe, settings.max_steps, tally, settings.opponents)
            encoders = encoding.encoders_for(game.spaces) if settings.normalise_observations else ()
        else:
            encoders = encoding.encoders_for(game.spaces, settings.frames)
            env = general_env.vectorised(stack, job, encoders, tally)
        model = models.build(job.algorithm, settings, env, job.seed)
        if job.start:
            models.load_network(model, job.start)
        rollout = models.steps_per_update(model)
        total = max(settings.steps // rollout, 1) * rollout  # SB3 would round up, past the budget
        callback = _EvalCallback(job, model, encoders, tally, total, report)
        if model.num_timesteps < total:
            try:
                model.learn(
                    total - model.num_timesteps, callback, log_interval=None, reset_num_timesteps=False
                )
            except _Stopped:
                files.write(job.folder / folder.LOG, log.as_csv(callback.history.rows))
                return
            except (BalanceError, OSError, MemoryError):
                raise
            except Exception as error:  # SB3 takes wrong settings in silence, and then fails in any way
                if not re.search("invalid values|not finite", str(error)):  # torch's words, and `Network`'s
                    raise RunError(f"Training {job.name} failed: {shorten(error, 200)}.") from error
                raise RunError(
                    f"Training {job.name} diverged ({shorten(error, 120)}). "
                    "Lower the learning rate or the rewards."
                ) from error
    _save(job, callback.history, job.folder)
    (job.folder / CHECKPOINT).unlink()


class _EvalCallback(BaseCallback):
    """Logs, scores and checkpoints between updates, when the weights and the optimiser agree."""

    def __init__(
        self, job: Job, model: Any, encoders: Sequence[Encoder], tally: log.Tally, total: int, report: Report
    ) -> None:
        super().__init__()
        self.history = checkpoint.restore(job, model)
        self._job, self._tally, self._total, self._report = job, tally, total, report
        self._encoders = encoders
        self._saved_at = time.monotonic()
        self._started_at = self._saved_at - self.history.seconds
        self._stage = -1

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        history, before, now = self.history, self.history.steps, self.model.num_timesteps
        history.steps = now

        def crossed(parts: int) -> bool:
            return now * parts // self._total > before * parts // self._total

        checking = crossed(self._job.settings.checks)
        stopping = now < self._total and (self._job.folder / STOP).exists()
        if checking or crossed(_LOG_ROWS) or (stopping and now > before):
            score = self._check() if checking else None
            history.seconds = time.monotonic() - self._started_at
            when: log.Row = {"steps": now, "seconds": history.seconds}
            history.rows.append(when | self._tally.take_row() | {"validation_score": score})
            if score is not None and self._job.keeps_checks:
                path = self._job.folder / CHECKS / f"step-{now:0{len(str(self._total))}}"
                _save(self._job, replace(history, best=self._network, best_score=score, best_step=now), path)
        if self._job.game.players == 2:
            self._choose_opponents(crossed(_PAST_SELVES))
        if self._job.stages and now < self._total:
            self._enter_stage(now * len(self._job.stages) // self._total)
        is_due = time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS
        has_leaked = before < now < self._total and bool(history.rows) and GUARD.has_leaked()
        if checking or has_leaked or (history.rows and is_due):
            history.seconds = time.monotonic() - self._started_at
            inputs.write(self._job.folder, inputs.so_far(self._job.game, self._job.recipe))
            checkpoint.save(self._job, self.model, history)
            files.write(self._job.folder / folder.LOG, log.as_csv(history.rows))
            self._saved_at = time.monotonic()
        if stopping:
            raise _Stopped
        if has_leaked:
            raise child.Restart
        self._report(now, self._total, history.best_score)

    _on_training_end = _on_rollout_start

    @property
    def _network(self) -> Network:
        return models.export(self.model, self._encoders, self._job.game.spaces.action[0])

    @property
    def _env(self) -> Any:
        return self.training_env.unwrapped

    def _choose_opponents(self, keep: bool) -> None:
        now = self._network
        self.history.past += [now] * keep
        self._env.face([*self.history.past, now])

    def _enter_stage(self, stage: int) -> None:
        """Episodes under way are dropped, so that nothing of one stage is learnt in the next."""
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
        if score >= history.best_score:  # on a tie, the longer-trained agent is the safer one
            history.best, history.best_score, history.best_step = network, score, history.steps
        return score


def _save(job: Job, history: checkpoint.History, path: Path) -> None:
    assert history.best is not None
    manifest = folder.Manifest(
        game=job.game.name,
        rules_version=job.game.version,
        parameters=job.game.complete(job.changes),
        changes=dict(job.changes),
        player=job.player.name,
        limits=dict(job.player.limits),
        algorithm=job.algorithm,
        seed=job.seed,
        steps=history.steps,
        seconds=round(history.seconds, 2),
        best_step=history.best_step,
        validation_score=history.best_score,
        settings=job.settings.model_dump(exclude={"recipe"}),
        recipe=job.recipe_table,
        architecture=history.best.architecture,
        wiring=history.best.wiring,
        spaces=str(job.game.spaces),
        weights_digest=history.best.digest,
        job_digest=job.digest,
        command=job.command,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"balance": __version__}
        | {name: version(name) for name in ("stable-baselines3", "sb3-contrib", "torch")},
    )
    files.write(path / folder.LOG, log.as_csv(history.rows))
    recorded = trace.record(job.game, Agent(job.name, "network", history.best), job.changes)
    inputs.write(path, inputs.so_far(job.game, job.recipe))
    folder.save(path, manifest, history.best, recorded)
