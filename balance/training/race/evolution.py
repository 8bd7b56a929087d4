"""CMA-ES over a linear or small policy. It needs only the score, however rarely that changes."""

import math
import time

import numpy as np
from cmaes import CMA, SepCMA

from balance.agents.agent import Agent
from balance.agents.decoder import Decoder
from balance.agents.network import Activation, Layer, Network
from balance.seeds import TRAINING
from balance.training.candidates import Candidate
from balance.training.job import Job
from balance.training.race.actor import Behaviour
from balance.training.race.actors import Actors
from balance.training.race.learner import Learner
from balance.training.race.mlp import shared_weights
from balance.training.race.replay import Replays
from balance.training.race.scaling import Observations

_MOST_FULL_COVARIANCE = 150  # weights; more get a diagonal one
_POPULATION = 16
_GENERATIONS = 12  # after each so many, an individual plays one more episode


class Evolution(Learner):
    """A learner that searches for a policy's weights with CMA-ES."""

    def __init__(self, job: Job, candidate: Candidate, replays: Replays, seed: int) -> None:
        self._job, self._repeat, self._random = job, candidate.repeat, np.random.default_rng(seed)
        self._observations, self._generation = Observations(job), 0
        inputs, outputs = self._observations.size, Decoder().outputs_for(job.game.spaces.action[0])
        self._features = np.array(() if candidate.hidden else job.game.actions.features, int)
        self._shapes = [(outputs, inputs)]
        if candidate.hidden:
            self._shapes = [(candidate.hidden, inputs), (outputs, candidate.hidden)]
        elif self._features.size:
            self._shapes = [(1, self._features.shape[1])]
        self._begin(np.zeros(sum(map(math.prod, self._shapes)) + candidate.hidden + outputs))

    def _begin(self, mean: np.ndarray, sigma: float = 1.0) -> None:
        kind = CMA if len(mean) <= _MOST_FULL_COVARIANCE else SepCMA
        self._search = kind(mean, sigma, seed=int(self._random.integers(2**31)), population_size=_POPULATION)
        self._mean, self._sigma = mean, sigma

    def _network_of(self, numbers: np.ndarray) -> Network:
        layers, numbers = list[Layer](), numbers.astype(np.float32)
        for rows, columns in self._shapes:
            weight, numbers = numbers[: rows * columns].reshape(rows, columns), numbers[rows * columns :]
            if self._features.size:
                weight = shared_weights(self._features, weight[0], self._observations.size)
            bias, numbers = numbers[: len(weight)], numbers[len(weight) :]
            activation: Activation = "none" if len(layers) + 1 == len(self._shapes) else "tanh"
            # A large bias would hold one action whatever is seen.
            layers.append(Layer("dense", weight / math.sqrt(columns), 0.1 * bias, activation))
        return self._observations.network(layers, Decoder(spread="none", repeat=self._repeat))

    def network(self) -> Network:
        return self._network_of(self._mean)

    def train(self, actors: Actors, seconds: float, share_left: float) -> None:
        deadline = time.monotonic() + seconds
        if not self._generation:
            self._watch_random_play(actors)
        while time.monotonic() < deadline:
            self._breed(actors, 2 * seconds)

    def _watch_random_play(self, actors: Actors) -> None:
        """Measure the observations' mean and deviation from random play, once, to normalise them by."""
        uniform = self._network_of(0 * self._mean)
        decoder = Decoder(log_std=(0.0,) * uniform.outputs)
        behaviour = Behaviour(self._observations.network(uniform.layers, decoder))
        if rollout := actors.rollout(actors.start_rollout(behaviour)):
            self._observations.update(rollout.observations)

    def _breed(self, actors: Actors, seconds: float) -> None:
        """Play and rank one generation. Individuals that there is no time to play rank last."""
        individuals = [self._search.ask() for _ in range(_POPULATION)]
        agents = [Agent("individual", "network", self._network_of(numbers)) for numbers in individuals]
        seeds = self._random.integers(TRAINING.start, TRAINING.stop, 1 + self._generation // _GENERATIONS)
        played = actors.score(agents, seeds, seconds, 0, max_steps=self._job.settings.max_steps)
        played = [records[np.isfinite(records["score"])] for records in played]
        for score, steps in np.concatenate(played)[["score", "steps"]].tolist():
            actors.tally.add_steps(score, [score], steps)  # the score is the only reward
            actors.tally.add_episode(score, steps)
            actors.steps += steps
        # Where scores tie, as before the first point, lasting longer is the best sign of progress.
        merits = [
            (each["merit"].mean(), each["steps"].mean()) if len(each) else (-math.inf, 0) for each in played
        ]
        ranks = np.argsort(np.lexsort(np.transpose(merits)[::-1]))
        self._generation += 1
        if len(set(merits)) > 1:
            self._search.tell(list(zip(individuals, -ranks.astype(float), strict=True)))
            best = np.array(individuals)[ranks >= _POPULATION / 2]
            self._mean, self._sigma = self._search.mean.copy(), float(best.std(axis=0).mean())
        if self._search.should_stop():
            self._begin(self._mean)

    def state(self) -> dict[str, np.ndarray]:
        progress = np.array([self._generation, self._sigma])
        return self._observations.state() | {"weights": self._mean, "progress": progress}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._observations.load(state)
        self._generation = int(state["progress"][0])
        self._begin(state["weights"], max(float(state["progress"][1]), 1e-3))

    def start_from(self, network: Network) -> None:
        self._observations.start_from(network)
        numbers = []
        for layer, (_, columns) in zip(network.layers, self._shapes, strict=True):
            weight = layer.weight[0, self._features[0]] if self._features.size else layer.weight.ravel()
            numbers += [weight * math.sqrt(columns), 10 * layer.bias]
        self._generation = 1  # or the scale of the observations would be measured anew
        self._begin(np.concatenate(numbers, dtype=float))
