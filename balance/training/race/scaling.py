"""Bringing a game's observations and rewards to the sizes that a network learns well from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import signal
from stable_baselines3.common.running_mean_std import RunningMeanStd

from balance.agents.decoder import Decoder
from balance.agents.network import Layer, Network
from balance.training import encoding
from balance.training.candidates import Candidate
from balance.training.job import Job
from balance.training.race.actor import TERMINAL, Rollout

_CLIP = 10.0
_SPREAD_IF_SCALED = 0.5  # of observations that a game keeps between -1 and 1
_USUAL_RETURN = 3.0
_EARLIER_ROWS = 50_000.0  # that an earlier training's observations count as
_FORGETTING = 0.03  # for each rollout


class Observations:
    """Standardises observations by their running mean and deviation, unless the settings turn that off."""

    def __init__(self, job: Job) -> None:
        self._job, self._encoders = job, encoding.encoders_for(job.game.spaces)
        self.size = sum(encoder.size for encoder in self._encoders)
        self._running = RunningMeanStd(1e-8, (self.size,))
        self.mean: np.ndarray = np.zeros(self.size, np.float32)
        self.std = np.full(self.size, _SPREAD_IF_SCALED, np.float32)
        # A category's one-hot numbers stay sparse, and together are as large as so many standardised ones.
        counts = [count for each in self._encoders for count in each.leaf.counts or [0] * each.size]
        self._counts = np.repeat(counts, np.maximum(counts, 1))

    def update(self, observations: np.ndarray) -> None:
        """Update the running statistics with a batch of observations, one per row."""
        if self._job.settings.normalise_observations:
            running = self._running
            running.update(observations.astype(float))
            self.mean, spread = running.mean.astype(np.float32), np.sqrt(running.var)
            # A number that never varies in training would be blown up as soon as a sweep changed it.
            size = np.maximum(np.abs(running.mean), 1)
            self.std = np.where(spread > 1e-4 * size, spread, size).astype(np.float32)
            is_category = self._counts > 0
            self.mean[is_category], self.std[is_category] = 0, self._counts[is_category] ** -0.5

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        return ((observations - self.mean) / self.std).clip(-_CLIP, _CLIP)

    def state(self) -> dict[str, np.ndarray]:
        """Return the statistics as arrays, for a checkpoint."""
        running = {f"running.{name}": np.atleast_1d(value) for name, value in vars(self._running).items()}
        return running | {"mean": self.mean, "std": self.std}

    def load(self, state: dict[str, np.ndarray]) -> None:
        """Restore the arrays that `state` returned."""
        self.mean, self.std = state["mean"], state["std"]
        self._running.mean, self._running.var = state["running.mean"], state["running.var"]
        self._running.count = float(state["running.count"][0])

    def start_from(self, network: Network) -> None:
        """Start from an earlier network's statistics, which new observations then gradually outweigh."""
        self.mean = np.concatenate([each.arrays["mean"] for each in network.encoders])
        self.std = np.concatenate([each.arrays["std"] for each in network.encoders])
        self._running.mean, self._running.var = self.mean.astype(float), self.std.astype(float) ** 2
        self._running.count = _EARLIER_ROWS

    def network(self, layers: Sequence[Layer], decoder: Decoder) -> Network:
        """Return a `Network` of these layers, with encoders that apply the current statistics."""
        cuts = np.cumsum([encoder.size for encoder in self._encoders[:-1]], dtype=int)
        parts = zip(self._encoders, np.split(self.mean, cuts), np.split(self.std, cuts), strict=True)
        encoders = [replace(each, clip=_CLIP, arrays={"mean": mean, "std": std}) for each, mean, std in parts]
        if self._job.game.spaces.action[0].kind in ("box", "bytes"):
            decoder = replace(decoder, bounds="rescale")
        return Network(tuple(layers), tuple(encoders), decoder)


class Rewards:
    """Computes the reward to learn from: a mix of reward and score gain, scaled by recent returns."""

    def __init__(self, candidate: Candidate) -> None:
        self._candidate, self._squares, self._largest = candidate, np.zeros(2), np.zeros(2)
        self._count = 0

    def update(self, rollout: Rollout) -> None:
        """Update the reward scale with a new rollout."""
        gains = self._counted(rollout.gains)
        returns = signal.lfilter([1], [1, -self._candidate.gamma], gains, axis=0)
        self._count += 1
        self._squares += max(1 / self._count, _FORGETTING) * ((returns**2).mean(axis=0) - self._squares)
        self._largest = np.maximum(self._largest, np.abs(gains).max(axis=0))

    def _counted(self, gains: np.ndarray) -> np.ndarray:
        return np.maximum(gains, self._candidate.losses * gains)

    def __call__(self, gains: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        candidate = self._candidate
        units = np.maximum(np.sqrt(self._squares), self._largest) / _USUAL_RETURN
        weights = np.array([candidate.reward, candidate.score]) / np.where(units > 0, units, 1)
        for_ending = candidate.ending * _USUAL_RETURN * (kinds == TERMINAL)
        return (self._counted(gains) @ weights + for_ending).astype(np.float32)
