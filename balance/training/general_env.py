"""Any game as stable-baselines3 wants it, stepped through its Gymnasium env."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from balance.agents.encoder import Encoder
from balance.agents.network import Network
from balance.evaluation.simulator import forecasters
from balance.isolation.memory_guard import GUARD
from balance.isolation.snapshot import SNAPSHOT
from balance.training.copies import Copies
from balance.training.job import Job
from balance.training.log import Tally
from balance.training.training_env import ALLOWED_FAILURES, TrainingEnv

_OBSERVATIONS_IN_USE = 32_000  # about as much memory as an update takes, beside any replay buffer


def vectorised(stack: ExitStack, job: Job, encoders: Sequence[Encoder], tally: Tally) -> VecEnv:
    """Copies of the game to train on, open until `stack` closes; one if they would disturb each other."""
    allowance, forecaster_for = [float(ALLOWED_FAILURES)], forecasters(job.game, job.cell)
    if job.game.workspace:
        held = 2 * min(job.settings.sb3.get("buffer_size", 0), job.settings.steps) + _OBSERVATIONS_IN_USE
        size = sum(math.prod(encoder.shape) * (1 if encoder.image else 4) for encoder in encoders)
        stack.enter_context(GUARD.watching(reserved=held * size))
    copies = Copies(job.game, job.changes, job.settings.envs)
    stack.callback(copies.close)
    stack.enter_context(SNAPSHOT.deferring())
    make = partial(TrainingEnv, job, copies, encoders, tally, allowance, forecaster_for)
    return _VecEnv([partial(make, number) for number in range(copies.count)])


class _VecEnv(DummyVecEnv):
    def face(self, past: Sequence[Network]) -> None:
        """Play the episodes that begin from now on against these selves, the last being the latest."""
        for env in self.envs:
            env.opponents.past = past  # type: ignore[attr-defined]
