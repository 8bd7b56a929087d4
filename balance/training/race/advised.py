"""The candidate that takes whichever action a search of the board advises. Others may learn to beat it."""

import time

import numpy as np

from balance.agents.decoder import Decoder
from balance.agents.network import Layer, Network
from balance.training.candidates import Candidate
from balance.training.job import Job
from balance.training.race.actor import Behaviour
from balance.training.race.actors import Actors
from balance.training.race.learner import Learner
from balance.training.race.replay import Replays
from balance.training.race.scaling import Observations

_SURE = 10.0  # so that no aim can outweigh the advice


class Advised(Learner):
    """Learns nothing itself. Its turns go to playing steps from which DQN can learn."""

    def __init__(self, job: Job, candidate: Candidate, replays: Replays, seed: int) -> None:
        self._candidate, self._replays, observations = candidate, replays, Observations(job)
        advice = [features[-1] for features in job.game.actions.features]
        weight = _SURE * np.eye(observations.size, dtype=np.float32)[advice]
        layer = Layer("dense", weight, np.zeros(len(advice), np.float32))
        self._network = observations.network([layer], Decoder(spread="none"))

    def train(self, actors: Actors, seconds: float, share_left: float) -> None:
        deadline, behaviour = (
            time.monotonic() + seconds,
            Behaviour(self._network, self._candidate.exploration),
        )
        while time.monotonic() < deadline:
            if rollout := actors.rollout(actors.start_rollout(behaviour)):
                self._replays.add(1, rollout)

    def network(self) -> Network:
        return self._network

    def state(self) -> dict[str, np.ndarray]:
        return {}

    def load(self, state: dict[str, np.ndarray]) -> None:
        pass

    def start_from(self, network: Network) -> None:
        pass
