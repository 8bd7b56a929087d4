"""Double, duelling, multi-step DQN. It uses each step many times, which suits a slow game."""

import copy
from collections.abc import Callable

import numpy as np
import torch

from balance.agents.decoder import Decoder
from balance.training.job import Job
from balance.training.race.actor import LAST, STEP, TERMINAL, Behaviour, Rollout
from balance.training.race.learner import GradientLearner
from balance.training.race.mlp import Mlp
from balance.training.race.replay import Replay

_WIDTH, _BATCH = 128, 192
_TOGETHER, _UPDATES_PER_TARGET = 8, 48
_FEWEST_USES = 10  # of each step in updates; if actors play faster than that allows, one rests
_MOST_USES = 100  # beyond which the game needs the processor more
_FEWEST_ROWS = 300
_MARGIN = 0.3  # by which the designer's action should seem best, as in DQfD (Hester et al., 2018)
_ROLLOUTS_BY_FEATURES = 80  # while there are too few steps for more than a few weights
_WARM_UP = 6  # rollouts, over which play goes from random to the usual exploration


class Dqn(GradientLearner):
    """A DQN learner. Its network outputs each action's advantage, and then the state's value."""

    def build(self, job: Job, features: np.ndarray) -> None:
        self.policy = Mlp(
            self.observations.size, _WIDTH, self.outputs + 1, 0.1, features, job.game.actions.futile
        )
        self.modules = torch.nn.ModuleDict({"policy": self.policy})
        self._target, self._updates, self._allowed = copy.deepcopy(self.policy), 0, 0.0

    def decoder(self) -> Decoder:
        return Decoder(spread="none", repeat=self.candidate.repeat)

    def behaviour(self) -> Behaviour:
        usual = self.candidate.exploration * max(self.share_left, 0.1)
        return Behaviour(
            self.network_of(self.policy),
            max(usual, 1 - self.rollouts / _WARM_UP),
            self.candidate.progress > 0,
        )

    def learn(self, latest: Rollout | None, is_played: Callable[[], bool]) -> None:
        if latest is not None:
            self.observations.update(latest.observations)
        replay = self.replays.get(self.candidate.repeat)
        before = self._updates
        self._allowed += len(latest.kinds) * _MOST_USES / _BATCH if latest is not None else 0
        while self._updates < self._allowed and replay and len(replay) >= _FEWEST_ROWS and not is_played():
            self._update(replay)
        if latest is not None and self._updates > before:
            uses = (self._updates - before) * _BATCH / len(latest.kinds)
            self.resting += (uses < _FEWEST_USES) - (uses > 4 * _FEWEST_USES)

    def forget_steps(self) -> None:
        self.replays.clear()

    def _values(self, network: Mlp, observations: torch.Tensor) -> torch.Tensor:
        advantages, value = network(observations).split([self.outputs, 1], dim=1)
        return advantages - advantages.mean(dim=1, keepdim=True) + value

    def _update(self, replay: Replay) -> None:
        """Make several gradient steps, whose targets are computed in one batch for speed."""
        if not self._updates % _UPDATES_PER_TARGET:
            self._target.load_state_dict(self.policy.state_dict())
        rows = replay.rows
        places = replay.sample(self.random, _TOGETHER * _BATCH, self.candidate.lookahead + 1)
        places = places[rows.kinds[places[:, 0]] != LAST]
        kinds = rows.kinds[places]
        rewards = self.rewards_of(rows, places)
        if self.candidate.progress:
            rewards += self.candidate.progress * self.replays.route.progress(rows.places[places])
        if self.candidate.novelty:
            rewards += self.candidate.novelty * rows.are_new[places]
        returns, discounts, reached = multi_step(rewards, kinds, self.candidate.gamma)
        first, last = places[:, 0], places[np.arange(len(places)), reached]
        before, after = (torch.from_numpy(self.observations(rows.observations[at])) for at in (first, last))
        with torch.no_grad():
            best = self.policy.choices(after, self.outputs)[:, None]
            later = self._values(self._target, after).gather(1, best)[:, 0]
        targets = torch.from_numpy(returns) + torch.from_numpy(discounts) * later
        played = torch.from_numpy(rows.actions[first, None])
        are_recorded = torch.from_numpy(rows.are_recorded[first])
        imitates = bool(are_recorded.any())
        parts = (part.chunk(_TOGETHER) for part in (before, played, targets, are_recorded))
        for seen, actions, target, is_recorded in zip(*parts, strict=True):
            values = self._values(self.policy, seen)
            taken = values.gather(1, actions)[:, 0]
            loss = torch.nn.functional.huber_loss(taken, target, delta=3.0)
            if imitates:  # less and less, since the agent may come to play better than the designer
                rivals = (values + _MARGIN).scatter(1, actions, taken[:, None]).amax(dim=1)
                loss = loss + self.share_left * ((rivals - taken) * is_recorded).mean()
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            if self.candidate.by_features and self.rollouts < _ROLLOUTS_BY_FEATURES:
                self.policy.silence(self.outputs)
        if sparsity := self.candidate.sparsity:
            self.policy.shrink_inputs(_TOGETHER * self.optimizer.param_groups[0]["lr"] * sparsity)
        self._updates += _TOGETHER


def multi_step(rewards: np.ndarray, kinds: np.ndarray, gamma: float) -> tuple[np.ndarray, ...]:
    """Return each sequence's discounted reward, bootstrap discount and bootstrap index, for n-step DQN.

    `rewards` and `kinds` have shape (sequence, step); `kinds` marks where episodes and rollouts end. The
    discount is 0 if the episode terminated.
    """
    stops = kinds != STEP
    stops[:, -1] = True
    reached = stops.argmax(axis=1)
    has_ended = (kinds[np.arange(len(kinds)), reached] == TERMINAL) & (reached < kinds.shape[1] - 1)
    rows = np.arange(kinds.shape[1])
    returns = (rewards * gamma**rows * (rows < (reached + has_ended)[:, None])).sum(axis=1)
    return returns.astype(np.float32), (gamma**reached * ~has_ended).astype(np.float32), reached
