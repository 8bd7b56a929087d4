"""What a game must offer, and the further capabilities that some games have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from balance.agents.agent import Agent
from balance.agents.policy import Policy, RandomPolicy, Seat
from balance.agents.search.records import Records
from balance.builtin.levels import Level, LevelParam
from balance.caveats import Caveat
from balance.errors import InputError, pick
from balance.game.episode import Episode
from balance.game.solo import Solo
from balance.game.source_lines import SourceLine
from balance.params import Value, Values
from balance.players.limited_policy import Forecaster
from balance.schema import GameInfo
from balance.seeds import OPPONENT
from balance.spaces import Spaces
from balance.workspace import Workspace

if TYPE_CHECKING:
    from balance.builtin.batch import Batch

DEFAULT_TIMEOUT = 5.0
LOADING_SECONDS = 45.0  # for importing a game or compiling kernels, which takes longer than a step may


@dataclass(frozen=True, kw_only=True, eq=False)
class Game(GameInfo, ABC):
    """A game of any kind. A kind fills in the fields and writes `fingerprint` and `make`.

    A game is pickled to reach other processes, so it holds no running state.
    """

    spaces: Spaces
    workspace: Workspace | None = None  # whose child process it plays in; None if it needs none
    timeout: float = DEFAULT_TIMEOUT  # seconds after which a step in such a process counts as hung
    has_scripted_player: bool = False
    is_fast: bool = False  # a million steps take about a second, so commands can afford to play more
    defaults_are_exact: bool = True  # whether setting a parameter to its default is the same as leaving it
    # Where an observation has numbers on what each action would lead to: their places, in the same order.
    action_features: tuple[tuple[int, ...], ...] = ()
    seats_are_alike: bool = True  # in their spaces, so that one network can play any
    counts_choices: bool = False  # as `evaluation.choices` has it do

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the rules. Files that are read in play are followed by `evaluation.provenance`."""

    @abstractmethod
    def make(self, values: Values, render: bool = False) -> AbstractContextManager[Any]:
        """A context that holds a new Gymnasium env, at Normal but for `values`.

        With `render`, the env's `render()` returns a picture. In a game for several it is a `SeatedEnv`, or
        else has an `opponent`: a function from the second player's observation to their action.
        """

    @property
    def identity(self) -> str:
        """What must be unchanged for a stored training or study to be resumed."""
        return self.fingerprint

    @property
    def arguments(self) -> dict[str, str | None]:
        """The `game` and `score` arguments that load this game again."""
        return {"game": self.name}

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        """Reset an env from `make`, and return the episode that follows."""
        return Episode(self, env, seed, max_steps)

    def begin_against(
        self, env: Any, seed: int, max_steps: int, opponent_for: Callable[[int], Policy]
    ) -> Episode:
        """As `begin`, in a game for several. `opponent_for` gives the policy of each other seat, from 1."""
        if self.has_seats:
            env.opponent_for = opponent_for
            return self.begin(env, seed, max_steps)
        episode, opponent = self.begin(env, seed, max_steps), opponent_for(1)
        opponent.begin(Seat(env, seed + OPPONENT, 1))
        env.opponent = opponent.act
        return episode

    def first_state(self, env: Any, seed: int, max_steps: int) -> Any:
        """Reset an env from `make`, and return its `State` before anyone has moved."""
        return (
            env.first_state(seed, self.score_key)
            if self.has_seats
            else Solo(self.begin(env, seed, max_steps))
        )

    def restore(self, seed: int) -> bool:
        """Ready this process for an episode: undo what earlier ones left, and seed any global generators.

        Returns whether there was anything to undo.
        """
        return False

    def settled(self, fixed: Values) -> "Game":
        """This game, with those of `fixed` that change its spaces made part of Normal."""
        return self

    def score_field(self, score: str | None) -> str:
        """The field of an episode's record that `--score` names."""
        fields = ("score", "steps", "seconds", *self.metrics)
        name = "score" if score is None else score.removeprefix("info.")
        return pick(f"score of {self.name}", name, fields)

    def source_lines(self, name: str, preset: str) -> list[SourceLine]:
        """The lines of the user's files that give a parameter its value on a preset, such as Normal."""
        return []

    def scripted_agent(self) -> Agent:
        """The game's own bot. Raises InputError unless `has_scripted_player`."""
        raise InputError(f"{self.name} has no scripted player. Give yours as --agent bot.py:function.")

    def baseline_policy(self, agent: Agent) -> Policy:
        """The policy of an agent that has neither a network nor code."""
        return RandomPolicy()

    @property
    def level(self) -> LevelParam | None:
        """The parameter that chooses among levels, if the game has any."""
        return None

    def levels_in(self, changes: Values) -> tuple[Level, ...]:
        """The levels that episodes play at these values."""
        return ()


@runtime_checkable
class Compiled(Protocol):
    """A game whose rules run as machine code, many episodes at once."""

    def compile(self) -> None:
        """Compile the rules now, so that other processes find them in the cache."""

    def play_compiled(
        self,
        agent: Agent,
        cells: list[Values],
        cell_of: np.ndarray,
        seeds: np.ndarray,
        max_steps: int,
        opponent: Agent | None = None,
    ) -> np.ndarray:
        """The records that the general path would give. Episode i plays `seeds[i]` at `cells[cell_of[i]]`."""

    def batch(self, cell: Values, size: int) -> "Batch":
        """`size` episodes to be stepped together, under any limits in `cell`."""


@runtime_checkable
class Forecastable(Protocol):
    """A game that knows how a limited player looks ahead in it, as by copying its state and playing on."""

    def forecaster(self, seat: Seat, cell: Values) -> Forecaster:
        """The forecaster for one seat of an episode, under the limits in `cell`."""


@runtime_checkable
class Searchable(Protocol):
    """A game that knows how to copy its states, and what each player cannot see of them."""

    def search_policy(self, values: Values, records: Records, budget: int, horizon: int) -> Policy:
        """Search at these values, with that many playouts a move, of at most `horizon` moves."""

    def search_method(self, values: Values) -> str:
        """The method in words, if it is not tree search."""

    def search_caveats(self, values: Values) -> list[Caveat]:
        """Doubts about what it sees."""


@runtime_checkable
class Restorable(Protocol):
    """A game whose states cannot be pickled, and which saves and restores them itself."""

    @property
    def why_replayed(self) -> str:
        """Why it must restore a state by playing the episode again; empty if it need not."""

    def saver(
        self, values: Values, random: Random
    ) -> AbstractContextManager[Callable[[Any], Callable[[], Any]]]:
        """A context with a function that saves a state. Its result restores that, with dice by `random`."""

    def shows_all(self, saved: Sequence[Callable[[], Any]]) -> bool:
        """Whether the player can tell, from what they see, all that differs among these saved states."""


@runtime_checkable
class TakesInput(Protocol):
    """A game in a child process that a person can play with its own keys and mouse."""

    def play_frame(self, env: Any, held: frozenset[int], mouse: tuple[int, int]) -> tuple[float, float, bool]:
        """Play a frame with these keys and buttons down. Returns the score, seconds, and if it is over."""


@runtime_checkable
class OwnProcess(Protocol):
    """A game that is a program of its own, so that its faults cannot be seen from here."""

    def check(self) -> list[str]:
        """Try all that it offers, and return what held. Raises InputError for the first that did not."""


@runtime_checkable
class UserCode(Protocol):
    """A game whose code we do not control, and which is therefore checked before it is swept."""

    score_is_chosen: bool  # or else it is the sum of rewards, for want of anything better

    @property
    def root(self) -> Path:
        """The folder that the game's paths start from."""

    def read_back(self, env: Any, name: str) -> Value | None:
        """The value that an env holds of a parameter, or None if that cannot be seen."""

    def caveats(self, names: Iterable[str]) -> list[Caveat]:
        """Doubts about playing with these parameters set. One that is about a parameter has its `name`."""
