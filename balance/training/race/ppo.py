"""Asynchronous PPO, which learns from whatever the actor processes played during the last update."""

from collections.abc import Callable

import numpy as np
import torch
from stable_baselines3.common.distributions import Distribution, make_proba_distribution

from balance.agents.decoder import Decoder
from balance.training.job import Job
from balance.training.race.actor import LAST, STEP, Behaviour, Rollout
from balance.training.race.learner import GradientLearner
from balance.training.race.mlp import Mlp
from balance.training.training_env import action_space

_WIDTH, _CLIP = 64, 0.2
_ENOUGH_ROWS, _MOST_ROLLOUTS = 1500, 3  # a batch is complete at either
_MINIBATCHES, _FEWEST_IN_MINIBATCH, _EPOCHS = 20, 128, 4
_MOST_WEIGHT = 2.0  # of a step that has become likelier since it was played


class Ppo(GradientLearner):
    """A PPO learner. Importance weights correct for rollouts that were played by slightly older weights."""

    def build(self, job: Job, features: np.ndarray) -> None:
        action, inputs = job.game.spaces.action[0], self.observations.size
        self.policy = Mlp(inputs, _WIDTH, self.outputs, 0.01, features)
        self._critic = Mlp(inputs, _WIDTH, 1, 1.0, np.zeros(0))
        self._spread = torch.nn.ParameterList()
        if action.kind in ("box", "bytes"):
            self._spread.append(torch.zeros(self.outputs))
        parts = {"policy": self.policy, "critic": self._critic, "spread": self._spread}
        self.modules = torch.nn.ModuleDict(parts)
        self._distribution = make_proba_distribution(action_space(action))
        self._batch: list[Rollout] = []

    def decoder(self) -> Decoder:
        log_std = tuple(value for spread in self._spread for value in spread.tolist())
        return Decoder(log_std=log_std, repeat=self.candidate.repeat)

    def behaviour(self) -> Behaviour:
        return Behaviour(self.network_of(self.policy))

    def learn(self, latest: Rollout | None, is_played: Callable[[], bool]) -> None:
        if latest is not None:
            self._batch.append(latest)
        if len(self._batch) == _MOST_ROLLOUTS or sum(len(part.kinds) for part in self._batch) >= _ENOUGH_ROWS:
            self._update(Rollout.joined(self._batch))
            self._batch = []

    def _actions_of(self, outputs: torch.Tensor) -> Distribution:
        return self._distribution.proba_distribution(outputs, *self._spread)

    def _update(self, batch: Rollout) -> None:
        self.observations.update(batch.observations)
        seen = torch.from_numpy(self.observations(batch.observations))
        actions = torch.from_numpy(batch.actions).float()
        with torch.no_grad():
            values, before = self._critic(seen)[:, 0], self._actions_of(self.policy(seen)).log_prob(actions)
            played = self._actions_of(torch.from_numpy(batch.outputs)).log_prob(actions)
        weights, candidate = (before - played).exp().clamp(max=_MOST_WEIGHT), self.candidate
        rewards = self.rewards_of(batch, np.arange(len(seen)))
        estimates = advantages(rewards, values.numpy(), batch.kinds, candidate.gamma, candidate.gae_lambda)
        gains = torch.from_numpy(estimates)
        returns, rows = gains + values, np.flatnonzero(batch.kinds != LAST)
        gains = weights * (gains - gains[rows].mean()) / (gains[rows].std(correction=0) + 1e-8)
        parts = min(_MINIBATCHES, max(len(rows) // _FEWEST_IN_MINIBATCH, 1))
        for _ in range(_EPOCHS):
            for part in map(torch.from_numpy, np.array_split(self.random.permutation(rows), parts)):
                distribution = self._actions_of(self.policy(x := seen[part]))
                ratio = (distribution.log_prob(actions[part]) - before[part]).exp()
                gain = torch.min(ratio * gains[part], ratio.clamp(1 - _CLIP, 1 + _CLIP) * gains[part])
                bonus = candidate.exploration * self.share_left * torch.as_tensor(distribution.entropy())
                error = self._critic(x)[:, 0] - returns[part]
                self.optimizer.zero_grad()
                (0.25 * error**2 - gain - bonus).mean().backward()
                torch.nn.utils.clip_grad_norm_(self.modules.parameters(), 1.0, foreach=True)
                self.optimizer.step()


def advantages(
    rewards: np.ndarray, values: np.ndarray, kinds: np.ndarray, gamma: float, gae_lambda: float
) -> np.ndarray:
    """Return the generalised advantage estimate of each row of a rollout."""
    goes_on = kinds == STEP
    errors = (rewards + gamma * goes_on * np.roll(values, -1) - values) * (kinds != LAST)
    decays, estimates, following = gamma * gae_lambda * goes_on, [], 0.0
    for error, decay in zip(errors[::-1].tolist(), decays[::-1].tolist(), strict=True):
        estimates.append(following := error + decay * following)
    return np.array(estimates[::-1], np.float32)
