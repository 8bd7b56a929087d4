"""`Agent`, the description of who plays: a network, a bot, a search or a baseline."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from balance.agents.network import Network
from balance.agents.policy import Aim
from balance.agents.search.records import Gains
from balance.caveats import Caveat
from balance.methods import METHODS
from balance.params import Value

if TYPE_CHECKING:
    from balance.isolation.sandbox import Limits
    from balance.workspace import Workspace
    from balance.workspace.listing import Entry

ALGORITHMS = ("ppo", "a2c", "trpo", "rppo", "dqn")
BASELINES = ("random", "idle", "scripted")
AUTO, PANEL, SEARCH, SOLVER = "auto", "panel", "search", "solver"


class Search(NamedTuple):
    """The settings with which tree search plays a game."""

    budget: int  # playouts per move, unless the player sets another number
    replays: bool = False  # whether states are reached by replaying, since the game cannot be copied
    proposals: int | None = None  # tried for each partly seen random draw; None if the game hides nothing
    hides_moves: bool = False  # a player may not see what another chose
    records: Gains = ()  # move statistics from a few games on Normal; each episode starts with them


class Untrusted(NamedTuple):
    """The source code of a bot that may run only in a sandbox."""

    parts: tuple[tuple[str, str], ...]  # the name and source of each file or notebook cell
    function: str  # or class; if empty, it has one of the usual names
    limits: "Limits"


@dataclass(frozen=True)
class Code:
    """The user's code behind an agent: a `file.py:function` bot, or a pickled stable-baselines3 model."""

    reference: str
    root: Path
    digest: str
    workspace: "Workspace | None"  # where it runs, unless the game has a workspace
    normaliser: str = ""  # the path of a pickled model's VecNormalize file, from `root`
    can_sample: bool = field(default=False, kw_only=True)  # whether a pickled model has action probabilities
    takes_limits: bool = field(default=False, kw_only=True)  # whether a bot asks how far it may plan
    untrusted: Untrusted | None = field(default=None, kw_only=True, repr=False)
    frames: int = 1
    file: str = ""  # the bot's path on the machine that loaded it
    listed: "tuple[Entry, ...]" = field(default=(), repr=False)  # the other files that it read while loading


@dataclass(frozen=True, eq=False)
class Agent:
    """A description of who plays, as plain data that can be sent to another process."""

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
    training: str = ""  # an id that is shared by agents saved during the same training
    origin: str = ""  # where it came from, in words
    source: str = ""  # what to give --agent to get it again
    recipe: tuple[tuple[str, float], ...] = ()  # the reward terms that it learnt from, with their weights
    trained_at: tuple[tuple[str, Value], ...] = ()  # the values that it learnt at, if not Normal's
    caveats: tuple[Caveat, ...] = ()
    hold: tuple[int, int, int] | None = None  # a constant agent's leaf of the action, element and level
    practised: Network | None = None  # plays in place of `network` under a player's limits
    aim: Aim = Aim()  # noqa: RUF009  # under a player's limits, in a game that is seen as things
    is_proven: bool = False  # whether it is already known to beat trivial play on today's rules
    disproof: Caveat | None = None  # if it is already known not to, the warning that says so
    members: tuple["Agent", ...] = ()  # a panel's agents, which take the seeds in turn
    # Each input's index in the observation, if an edit reordered that. The digest leaves this out.
    reads: tuple[int, ...] = ()
    goal: float | None = None  # the score that the solver counts as a win, if the game has no win of its own

    @property
    def digest(self) -> str:
        """A hash of everything that decides how the agent plays."""
        if self.members:
            return hashlib.sha256(" ".join(each.digest for each in self.members).encode()).hexdigest()[:16]
        core = self.network or self.code
        digest = core.digest if core else self.kind + ("".join(f"_{at}" for at in self.hold or ()))
        if self.goal is not None:
            digest += f"-{self.goal}"
        if self.search:
            digest += "-" + hashlib.sha256(repr(self.search).encode()).hexdigest()[:8]
        if self.practised:
            digest += f"-aimed{self.practised.digest[:6]}"
        if any(self.aim):
            digest += f"-aimed{hashlib.sha256(repr(tuple(self.aim)).encode()).hexdigest()[:6]}"
        return f"{digest}-sampled" if self.sampled else digest

    @property
    def method(self) -> str:
        """The method that the agent learnt by, such as "PPO", "DQN" or "CMA-ES"; empty if there is none."""
        return METHODS.get(self.algorithm, "")

    @property
    def is_trivial(self) -> bool:
        """Whether the agent ignores its observations, as random and constant play do."""
        return self.kind in ("random", "constant")

    @property
    def copies_game(self) -> bool:
        """Whether the agent plans by trying moves in copies of the game: tree search or the puzzle solver."""
        return self.kind in ("search", "solver")

    @property
    def is_trained(self) -> bool:
        """Whether the agent learnt to play, as opposed to being programmed."""
        return self.first.kind in ("network", "pickled")

    @property
    def first(self) -> "Agent":
        """The first member if this agent is a group that takes turns (a panel), or else the agent itself."""
        return self.members[0] if self.members else self

    def turns(self, seeds: np.ndarray) -> np.ndarray:
        """Return the index of the member that plays each seed; zeros if this agent is not a group."""
        return seeds % (len(self.members) or 1)

    def in_episode(self, seed: int, is_limited: bool) -> "Agent":
        """Return the agent that plays the episode with this seed: this one, or a member if it is a group.

        With human limits (`is_limited`), an agent that has a more cautious version plays as that version.
        """
        agent = self.members[seed % len(self.members)] if self.members else self
        return agent._under_limits if is_limited and (agent.practised or agent.aim.reluctance) else agent

    @cached_property
    def _under_limits(self) -> "Agent":
        network = self.practised or self.network
        if network and self.aim.reluctance:
            *hidden, last = network.layers
            bias = last.bias + np.float32(self.aim.reluctance) * (np.arange(last.outputs) == 0)
            network = replace(network, layers=(*hidden, replace(last, bias=bias)))
        return replace(self, network=network, practised=None, aim=self.aim._replace(reluctance=0.0))

    @property
    def can_sample(self) -> bool:
        """Whether the agent has action probabilities to sample from."""
        if self.code:
            return self.code.can_sample
        return self.network is not None and self.network.decoder.spread != "none"

    @property
    def compiles(self) -> bool:
        """Whether the agent can play a built-in game wholly in Numba code, with no Python call per step."""
        if self.members:
            return all(member.compiles for member in self.members)
        return not (self.code or self.copies_game) and not (self.network and self.network.encoders)


def baseline(name: str) -> Agent:
    """Return the baseline agent of that name: `random`, `idle`, or the game's own `scripted` player."""
    if name == "idle":
        origin = "always takes the first action, or zero"
        return Agent(name, "constant", algorithm=name, origin=origin, source=name)
    if name == "random":
        return Agent(name, "random", algorithm=name, origin="presses at random", source=name)
    return Agent(name, "scripted", algorithm=name, origin="the game's scripted player", source=name)
