"""An agent, ready to play."""

from dataclasses import dataclass
from typing import Literal

from balance.agents.network import Network

ALGORITHMS = ("ppo", "a2c", "trpo", "rppo")
BASELINES = ("random", "scripted")


@dataclass(frozen=True, eq=False)
class Agent:
    name: str
    kind: Literal["network", "random", "scripted"]
    network: Network | None = None
    sampled: bool = False  # draw each action from the policy, in place of taking the likeliest
    algorithm: str = ""
    training_seed: int = -1
    origin: str = ""  # where it came from, in words
    source: str = ""  # what to give --agent to get it again
    warnings: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        """The same for two agents only if they play alike."""
        return (self.network.digest if self.network else self.kind) + ("-sampled" if self.sampled else "")


def baseline(name: str) -> Agent:
    if name == "random":
        return Agent(name, "random", algorithm=name, origin="presses at random", source=name)
    return Agent(name, "scripted", algorithm=name, origin="the game's scripted player", source=name)
