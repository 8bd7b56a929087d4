"""An agent, ready to play."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from balance.agents.network import Network
from balance.caveats import Caveat
from balance.params import Value
from balance.usercode.reads import Reads

ALGORITHMS = ("ppo", "a2c", "trpo", "rppo", "dqn")
BASELINES = ("random", "scripted")


@dataclass(frozen=True)
class Code:
    """An agent that is the user's code: `file.py:function`, or a pickled model and what goes with it."""

    reference: str
    root: Path
    digest: str
    process: str  # the name of the child process that it plays in, unless the game has its own
    normaliser: str = ""
    can_sample: bool = field(default=False, kw_only=True)  # whether a pickled model has odds to draw from
    frames: int = 1
    file: str = ""  # a bot's, on the machine that loaded it
    reads: Reads = field(default_factory=Reads, compare=False, repr=False)  # while it was loaded


@dataclass(frozen=True, eq=False)
class Agent:
    """What chooses the actions, as plain data that can travel to another process."""

    name: str
    kind: Literal["network", "random", "scripted", "function", "pickled"]
    network: Network | None = None
    code: Code | None = None
    sampled: bool = False  # draw each action from the policy, in place of taking the likeliest
    algorithm: str = ""
    training_seed: int = -1
    origin: str = ""  # where it came from, in words
    source: str = ""  # what to give --agent to get it again
    recipe: tuple[tuple[str, float], ...] = ()  # the reward terms that it learnt from, with their weights
    trained_at: tuple[tuple[str, Value], ...] = ()  # the values that it learnt at, if not Normal's
    caveats: tuple[Caveat, ...] = ()

    @property
    def digest(self) -> str:
        """A digest that is the same for two agents only if they play alike."""
        core = self.network or self.code
        return (core.digest if core else self.kind) + ("-sampled" if self.sampled else "")

    @property
    def can_sample(self) -> bool:
        """Whether it has probabilities to draw its actions from."""
        if self.code:
            return self.code.can_sample
        return self.network is not None and self.network.decoder.spread != "none"

    @property
    def compiles(self) -> bool:
        """Whether the compiled path can play it, in a built-in game."""
        return self.code is None and not (self.network and self.network.encoders)


def baseline(name: str) -> Agent:
    """The `random` agent, or the `scripted` one that is part of a game's rules."""
    if name == "random":
        return Agent(name, "random", algorithm=name, origin="presses at random", source=name)
    return Agent(name, "scripted", algorithm=name, origin="the game's scripted player", source=name)
