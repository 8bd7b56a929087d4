"""An agent, ready to play."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from balance.agents.network import Network
from balance.agents.search.records import Gains
from balance.caveats import Caveat
from balance.params import Value

if TYPE_CHECKING:
    from balance.isolation.sandbox import Limits
    from balance.workspace import Workspace
    from balance.workspace.listing import Entry

ALGORITHMS = ("ppo", "a2c", "trpo", "rppo", "dqn")
BASELINES = ("random", "idle", "scripted")
PANEL, SEARCH, SOLVER = "panel", "search", "solver"


class Search(NamedTuple):
    """How tree search plays a game."""

    budget: int  # playouts a move, unless the player has another
    replays: bool = False  # the game cannot be copied
    stirs: int | None = None  # of its `Belief`; None if it needs none, since the game hides nothing
    hides_moves: bool = False  # a player may not see what another chose
    records: Gains = ()  # from a few games on Normal, which each episode starts with


class Untrusted(NamedTuple):
    """A bot that only a sandbox may run."""

    parts: tuple[tuple[str, str], ...]  # each one's name in messages, and its source
    function: str  # or class; if empty, it has one of the usual names
    limits: "Limits"


@dataclass(frozen=True)
class Code:
    """An agent that is the user's code: `file.py:function`, or a pickled model and what goes with it."""

    reference: str
    root: Path
    digest: str
    workspace: "Workspace | None"  # that it plays in, unless the game has its own
    normaliser: str = ""
    can_sample: bool = field(default=False, kw_only=True)  # whether a pickled model has odds to draw from
    takes_limits: bool = field(default=False, kw_only=True)  # whether a bot asks how far it may plan
    untrusted: Untrusted | None = field(default=None, kw_only=True, repr=False)
    frames: int = 1
    file: str = ""  # a bot's, on the machine that loaded it
    listed: "tuple[Entry, ...]" = field(default=(), repr=False)  # what else it read while it was loaded


@dataclass(frozen=True, eq=False)
class Agent:
    """What chooses the actions, as plain data that can travel to another process."""

    name: str
    kind: Literal[
        "network", "random", "constant", "scripted", "function", "pickled", "panel", "search", "solver"
    ]
    network: Network | None = None
    code: Code | None = None
    search: Search | None = None
    sampled: bool = False  # draw each action from the policy, in place of taking the likeliest
    algorithm: str = ""
    training_seed: int = -1
    training: str = ""  # the same for agents that were saved along one training
    origin: str = ""  # where it came from, in words
    source: str = ""  # what to give --agent to get it again
    recipe: tuple[tuple[str, float], ...] = ()  # the reward terms that it learnt from, with their weights
    trained_at: tuple[tuple[str, Value], ...] = ()  # the values that it learnt at, if not Normal's
    caveats: tuple[Caveat, ...] = ()
    hold: tuple[int, int, int] | None = None  # a constant agent's leaf of the action, element and level
    practised: Network | None = None  # plays in place of `network` under a player's limits
    is_proven: bool = False  # it solves the game, or its training showed that it beats trivial play today
    members: tuple["Agent", ...] = ()  # of a panel, who take the seeds in turn
    # Where an edit has moved the numbers that it observes. That follows from the game, so no digest has it.
    reads: tuple[int, ...] = ()
    goal: float | None = None  # the score that the solver counts as a win, if the game has no win of its own

    @property
    def digest(self) -> str:
        """A digest that is the same for two agents only if they play alike."""
        if self.members:
            return hashlib.sha256(" ".join(each.digest for each in self.members).encode()).hexdigest()[:16]
        core = self.network or self.code
        digest = core.digest if core else self.kind + ("".join(f"_{at}" for at in self.hold or ()))
        if self.goal is not None:
            digest += f"-{self.goal}"
        if self.search:
            digest += "-" + hashlib.sha256(repr(self.search).encode()).hexdigest()[:8]
        return (
            digest
            + (f"-aimed{self.practised.digest[:6]}" if self.practised else "")
            + "-sampled" * self.sampled
        )

    @property
    def is_trivial(self) -> bool:
        """Whether it plays without looking at the game."""
        return self.kind in ("random", "constant")

    @property
    def copies_game(self) -> bool:
        """Whether it tries moves in copies of the game, which takes long and keeps it within the rules."""
        return self.kind in ("search", "solver")

    @property
    def is_trained(self) -> bool:
        """Whether it learnt to play, and was not written by hand."""
        return self.first.kind in ("network", "pickled")

    @property
    def first(self) -> "Agent":
        """A panel's first member; any other agent itself."""
        return self.members[0] if self.members else self

    def turns(self, seeds: np.ndarray) -> np.ndarray:
        """The number of the member who plays each seed; 0 unless this is a panel."""
        return seeds % (len(self.members) or 1)

    def in_episode(self, seed: int, is_limited: bool) -> "Agent":
        """The one agent, with one network, that plays that seed, with or without a player's limits."""
        agent = self.members[seed % len(self.members)] if self.members else self
        return agent._under_limits if is_limited and agent.practised else agent

    @cached_property
    def _under_limits(self) -> "Agent":
        return replace(self, network=self.practised, practised=None)

    @property
    def can_sample(self) -> bool:
        """Whether it has probabilities to draw its actions from."""
        if self.code:
            return self.code.can_sample
        return self.network is not None and self.network.decoder.spread != "none"

    @property
    def compiles(self) -> bool:
        """Whether the compiled path can play it, in a built-in game."""
        if self.members:
            return all(member.compiles for member in self.members)
        return not (self.code or self.copies_game) and not (self.network and self.network.encoders)


def baseline(name: str) -> Agent:
    """The `random` agent, the `idle` one, or the `scripted` one that is part of a game's rules."""
    if name == "idle":
        return Agent(
            name, "constant", algorithm=name, origin="always takes the first action, or zero", source=name
        )
    if name == "random":
        return Agent(name, "random", algorithm=name, origin="presses at random", source=name)
    return Agent(name, "scripted", algorithm=name, origin="the game's scripted player", source=name)
