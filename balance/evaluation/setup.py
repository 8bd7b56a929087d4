"""`Setup`, which says who plays which game, and `Played`, which holds the results."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from balance.agents.agent import Agent
from balance.game.protocol import Compiled, Game
from balance.workspace import Workspace


@dataclass(frozen=True)
class Setup:
    """Everything that decides an episode, except its parameter values and seed."""

    game: Game
    agent: Agent
    max_steps: int
    timeout: float | None = None  # seconds after which a step counts as hung, in place of the game's own
    opponent: Agent | None = None  # in all other seats; if none, the scripted player, or else random play
    max_bytes: int | None = None  # of memory, for the process that runs users' code
    sent: Workspace | None = None  # on a cluster's machine, in place of the game's own

    @property
    def agents(self) -> tuple[Agent, ...]:
        """The agent, and the opponent if there is one."""
        return (self.agent, self.opponent) if self.opponent else (self.agent,)

    @property
    def workspace(self) -> Workspace | None:
        """The private copy of the user's files to play in, or None if no code of the user's is involved."""
        of_agents = (agent.code.workspace for agent in self.agents if agent.code)
        return self.sent or self.game.workspace or next(of_agents, None)

    @property
    def fastest_path(self) -> str:
        """How to play: "compiled" (all in Numba) if the game and agents allow it, else "general" (Python)."""
        compiles = isinstance(self.game, Compiled) and all(agent.compiles for agent in self.agents)
        return "compiled" if compiles else "general"


@dataclass
class Played:
    """The records and errors of episodes that were played one after another."""

    records: np.ndarray
    seconds: float = 0.0  # of computing
    errors: dict[int, str] = field(default_factory=dict)  # by the episode's index
    opponent_errors: dict[int, str] = field(default_factory=dict)  # those that the opponent caused
    game_errors: set[int] = field(default_factory=set)  # the indices of those that no agent caused
    fell: list[bool] = field(default_factory=list)  # whether each score ever went down, where that is unknown


def failure_record(game: Game, cause: str, steps: int = 0) -> tuple[Any, ...]:
    """Return the record of an episode that failed with `cause`, and so has no score."""
    return (math.nan, steps, math.nan, game.endings.names.index(cause), *[math.nan] * len(game.metrics))
