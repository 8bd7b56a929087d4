"""Agents as the general path sees them: observations of several episodes in, an action for each out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from balance import rng
from balance.agents import forward
from balance.agents.agent import Agent


@dataclass(slots=True)
class Episode:
    env: Any
    seed: int
    observation: Any
    steps: int = 0


class Policy(Protocol):
    def act(self, episodes: Sequence[Episode]) -> Sequence[Any]:
        """An episode keeps its place from call to call, unless `move` says otherwise."""

    def move(self, source: int, target: int) -> None: ...


class NetworkPolicy:
    def __init__(self, agent: Agent, size: int) -> None:
        self._machine = forward.build(agent.network, size)
        self._sampled = agent.sampled

    def act(self, episodes: Sequence[Episode]) -> Sequence[Any]:
        machine = self._machine
        for row, episode in enumerate(episodes):
            machine.inputs[row, : len(episode.observation)] = episode.observation
            if episode.steps == 0:
                machine.memory[row] = 0
        forward.forward(machine, len(episodes))
        if self._sampled:
            return [forward.sampled(machine.outputs, row, e.seed, e.steps) for row, e in enumerate(episodes)]
        return machine.outputs[: len(episodes)].argmax(axis=1).tolist()

    def move(self, source: int, target: int) -> None:
        self._machine.memory[target] = self._machine.memory[source]


class _Memoryless:
    def move(self, source: int, target: int) -> None:
        pass


class RandomPolicy(_Memoryless):
    def act(self, episodes: Sequence[Episode]) -> Sequence[Any]:
        return [rng.below(e.seed, rng.POLICY, e.steps, int(e.env.action_space.n)) for e in episodes]


class ScriptedPolicy(_Memoryless):
    def act(self, episodes: Sequence[Episode]) -> Sequence[Any]:
        return [episode.env.get_wrapper_attr("scripted_action")() for episode in episodes]


def policy_of(agent: Agent, size: int) -> Policy:
    """A policy for up to `size` episodes at once."""
    if agent.kind == "network":
        return NetworkPolicy(agent, size)
    return RandomPolicy() if agent.kind == "random" else ScriptedPolicy()
