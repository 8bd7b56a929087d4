"""The interface of the learners that compete for training time, and the base class of PPO and DQN."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch

from balance.agents.decoder import Decoder
from balance.agents.network import Network, with_prefix
from balance.training.candidates import Candidate
from balance.training.job import Job
from balance.training.race.actor import Behaviour, Rollout
from balance.training.race.actors import Actors
from balance.training.race.mlp import Mlp
from balance.training.race.replay import Replays
from balance.training.race.scaling import Observations, Rewards

_LEAST_RATE = 0.1  # the share of the learning rate that is left at the end
# The cost of a press in a game of reflexes, where a usual return is 3. An agent that presses for no reason is
# caught out by a person's errors.
_EFFORT = 0.06
_EFFORT_SHARE = 0.2  # of all other rewards, at most; or an agent stops firing before it learns what hits earn
_AVERAGED_SHARE = 0.1  # of its rollouts so far


def efforts(rewards: np.ndarray, are_presses: np.ndarray) -> np.ndarray:
    """Return what each of some steps costs for pressing a key, given what the steps earned."""
    return are_presses * min(_EFFORT, _EFFORT_SHARE * np.abs(rewards).sum() / max(are_presses.sum(), 1))


class Learner(Protocol):
    """One of the learning algorithms that compete for training time, with its current weights."""

    def train(self, actors: Actors, seconds: float, share_left: float) -> None:
        """Learn for about `seconds`. `share_left` is the fraction of the whole training time that remains."""

    def forget_steps(self) -> None:
        """Drop any steps that are kept to learn from, since the game will now be played otherwise."""

    def network(self) -> Network:
        """Return the learner's current policy, for scoring."""

    def state(self) -> dict[str, np.ndarray]:
        """Return the learner's state as arrays, for a checkpoint."""

    def load(self, state: dict[str, np.ndarray]) -> None:
        """Restore the arrays that `state` returned."""

    def start_from(self, network: Network) -> None:
        """Initialise the weights from a network that was trained earlier with the same configuration."""


class GradientLearner(Learner, ABC):
    """A learner that makes gradient steps on one rollout while the actors play the next.

    It is scored with a running average of its weights, which plays more steadily than the latest.
    """

    policy: Mlp
    modules: torch.nn.ModuleDict  # all that is trained, `policy` among them

    def __init__(self, job: Job, candidate: Candidate, replays: Replays, seed: int) -> None:
        self.candidate, self.replays, self.random = candidate, replays, np.random.default_rng(seed)
        self.observations, self.rewards = Observations(job), Rewards(candidate)
        self.outputs = Decoder().outputs_for(job.game.spaces.action[0])
        self.rollouts, self.share_left = 0, 1.0
        self._presses_cost = job.game.actions.need_timing and not job.keeps_recipe
        self.resting = 0  # actors, which leave their cores to the learning
        torch.manual_seed(seed)
        self.build(job, np.array(job.game.actions.features, int))
        self.optimizer = torch.optim.Adam(self.modules.parameters(), eps=1e-5, fused=True)
        self._averaged = copy.deepcopy(self.policy)

    @abstractmethod
    def build(self, job: Job, features: np.ndarray) -> None:
        """Create the torch networks: `self.policy`, and `self.modules`, which holds all that is trained.

        `features` gives, for each action, the indices of the observed numbers that describe it. It may be
        empty.
        """

    @abstractmethod
    def decoder(self) -> Decoder:
        """Return the decoder that turns the policy network's outputs into actions."""

    @abstractmethod
    def behaviour(self) -> Behaviour:
        """Return the policy that should collect the next rollout."""

    @abstractmethod
    def learn(self, latest: Rollout | None, is_played: Callable[[], bool]) -> None:
        """Update the weights, given the `latest` rollout. `is_played()` says when the next one is ready."""

    def rewards_of(self, rollout: Rollout, rows: np.ndarray) -> np.ndarray:
        """Return the reward to learn from for these rows of a rollout, in the shape of `rows`."""
        rewards = self.rewards(rollout.gains[rows], rollout.kinds[rows])
        if self._presses_cost:
            actions = rollout.actions[rows]
            rewards -= efforts(rewards, (actions != 0) & (actions != rollout.actions[rows - 1]))
        return rewards

    def network_of(self, policy: Mlp) -> Network:
        """Convert a torch policy of this learner to a plain `Network`."""
        return self.observations.network(policy.layers(self.outputs), self.decoder())

    def network(self) -> Network:
        return self.network_of(self._averaged)

    def train(self, actors: Actors, seconds: float, share_left: float) -> None:
        self.share_left, deadline, latest = share_left, time.monotonic() + seconds, None
        for group in self.optimizer.param_groups:
            group["lr"] = self.candidate.learning_rate * max(share_left, _LEAST_RATE)
        while time.monotonic() < deadline:
            self.resting = min(max(self.resting, 0), actors.workers - 1)
            futures = actors.start_rollout(self.behaviour(), self.resting)
            self._take(latest, lambda: all(future.done() for future in futures))  # noqa: B023
            latest = actors.rollout(futures)
        self._take(latest, lambda: True)

    def _take(self, latest: Rollout | None, is_played: Callable[[], bool]) -> None:
        if latest is not None:
            self.rollouts += 1
            self.rewards.update(latest)
            self.replays.add(self.candidate.repeat, latest)
        self.learn(latest, is_played)
        weight = 1 / max(_AVERAGED_SHARE * self.rollouts, 1)
        with torch.no_grad():
            for averaged, now in zip(self._averaged.parameters(), self.policy.parameters(), strict=True):
                averaged.lerp_(now, weight)

    def state(self) -> dict[str, np.ndarray]:
        weights = {f"weights/{name}": tensor.numpy() for name, tensor in self.modules.state_dict().items()}
        return weights | self.observations.state() | {"rollouts": np.array([self.rollouts])}

    def load(self, state: dict[str, np.ndarray]) -> None:
        weights = with_prefix("weights/", state)
        self.modules.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self._averaged.load_state_dict(self.policy.state_dict())
        self.observations.load(state)
        self.rollouts = int(state["rollouts"][0])

    def start_from(self, network: Network) -> None:
        self.observations.start_from(network)
        self.policy.load_layers(network.layers)
        self._averaged.load_state_dict(self.policy.state_dict())
