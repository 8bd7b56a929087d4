"""What a game must offer, and the further capabilities that some games have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from balance.agents.agent import Agent
from balance.agents.policy import Policy, RandomPolicy, Seat
from balance.agents.search.records import Records
from balance.builtin.levels import Level, LevelParam
from balance.caveats import Caveat
from balance.errors import InputError, pick
from balance.game.episode import ConfiguredEnv, Episode, Solo
from balance.game.match import Match, SeatedMatch
from balance.game.options import BAN, BanParam
from balance.game.seats import SEAT, SeatedEnv, SeatedEpisode, SeatParam
from balance.game.source_lines import SourceLine
from balance.params import Param, Value, Values
from balance.players.limited_policy import Forecaster
from balance.schema import GameInfo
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
    workspace: Workspace | None = None  # the game plays in its child process; None if it needs none

    is_fast: ClassVar[bool] = False  # a million steps take about a second, so commands can afford more
    defaults_are_exact: ClassVar[bool] = True  # setting a parameter to its default is the same as leaving it

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the game's rules. It leaves out data files, which `evaluation.provenance` follows."""

    @abstractmethod
    def make(self, values: Values, render: bool = False) -> AbstractContextManager[Any]:
        """Return a context that holds a new Gymnasium env, with Normal's values except for `values`.

        With `render`, the env's `render()` returns a picture. In a game for several it is a `SeatedEnv`.
        """

    @property
    def identity(self) -> str:
        """A text that must be unchanged for a stored training or study of this game to be resumed."""
        return self.fingerprint

    @property
    def arguments(self) -> dict[str, str | None]:
        """The `game` and `score` arguments that load this game again."""
        return {"game": self.name}

    @property
    def timeout(self) -> float:
        """The seconds after which a step in the workspace's child process counts as hung."""
        return DEFAULT_TIMEOUT

    @property
    def has_scripted_player(self) -> bool:
        """Whether the game has a bot of its own."""
        return False

    @property
    def starts_slowly(self) -> bool:
        """Whether changing values between episodes is slow, so that a cell's episodes should go together."""
        return False

    def agents_env(self, inner: Any, values: Values, options: Mapping[str, object] | None = None) -> Any:
        """Return the agent's env for a match or a one-player env, with the `seat` and `ban` in `values`.

        A kind's `make` calls this. `options` are passed to every reset.
        """
        ban, seat = self._own_params.get(BAN), self._own_params.get(SEAT.name)
        banned = ban.banned(values.get(BAN, str(ban.default))) if isinstance(ban, BanParam) else frozenset()
        if not isinstance(inner, SeatedMatch):
            return ConfiguredEnv(inner, banned, options) if banned or options else inner
        inner.counts_wins = self.score.key != "return"
        number = int(values.get(seat.name, seat.default or 1)) if seat else 1
        return SeatedEnv(inner, number, banned, self.actions.names, options)

    @cached_property
    def _own_params(self) -> dict[str, Param]:
        """The parameters that balance adds to a game, and that never reach its rules."""
        return {param.name: param for param in self.params if isinstance(param, BanParam | SeatParam)}

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        """Reset an env from `make`, and return the episode that follows."""
        return (SeatedEpisode if isinstance(env, SeatedEnv) else Episode)(self, env, seed, max_steps)

    def first_state(self, env: Any, seed: int, max_steps: int) -> Match:
        """Reset an env from `make`, and return its match before anyone has moved."""
        if isinstance(env, SeatedEnv):
            return env.first_state(seed)
        env.action_space.seed(seed)  # a game may draw its own opponent's moves from it
        return Solo(self.begin(env, seed, max_steps))

    def restore(self, seed: int) -> bool:
        """Prepare this process for an episode: undo what earlier ones left, and seed the global generators.

        Returns whether there was anything to undo.
        """
        return False

    def settled(self, fixed: Values) -> "Game":
        """Return this game with any `fixed` values that change its spaces made part of Normal."""
        return self

    def score_field(self, score: str | None) -> str:
        """Return the field of an episode's record that `--score` names."""
        if self.score.key:  # `--score` chose it when the game was loaded
            return "score"
        fields = ("score", "steps", "seconds", *self.metrics)
        name = "score" if score is None else score.removeprefix("info.")
        return pick(f"score of {self.name}", name, fields)

    def source_lines(self, name: str, preset: str) -> list[SourceLine]:
        """Return the lines of the user's files that set a parameter on a preset, such as Normal."""
        return []

    def scripted_agent(self) -> Agent:
        """Return the game's own bot. Raises InputError unless `has_scripted_player`."""
        raise InputError(f"{self.name} has no scripted player. Give yours as --agent bot.py:function.")

    def baseline_policy(self, agent: Agent) -> Policy:
        """Return the policy for an agent that has neither a network nor code, such as random play."""
        return RandomPolicy()

    @property
    def level(self) -> LevelParam | None:
        """The parameter that chooses among levels, if the game has any."""
        return None

    def levels_in(self, changes: Values) -> tuple[Level, ...]:
        """Return the levels that episodes play with these changes to Normal; empty if the game has none."""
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
        """Play episodes and return their records. Episode i plays `seeds[i]` at `cells[cell_of[i]]`."""

    def batch(self, cell: Values, size: int) -> "Batch":
        """Return `size` episodes that are stepped together, at the values and player's limits in `cell`."""


@runtime_checkable
class Forecastable(Protocol):
    """A game that supplies its own forecaster, by which a player with a reaction time anticipates."""

    def forecaster(self, seat: Seat, cell: Values) -> Forecaster:
        """Return the forecaster for one seat of an episode, under the player's limits in `cell`."""


@runtime_checkable
class Searchable(Protocol):
    """A game that supplies its own search, since it can copy its states and knows what they hide."""

    def search_policy(self, values: Values, records: Records, budget: int, horizon: int) -> Policy:
        """Return a search policy that plays `budget` playouts a move, each of at most `horizon` moves."""

    def search_method(self, values: Values) -> str:
        """Return the name of the search method at these values, or "" if it is tree search."""

    def search_caveats(self, values: Values) -> list[Caveat]:
        """Return the caveats about search at these values, such as that it sees hidden cards."""


@runtime_checkable
class Restorable(Protocol):
    """A game whose states cannot be pickled, and which saves and restores them itself."""

    @property
    def why_replayed(self) -> str:
        """Why a state can be restored only by playing the episode again; empty if it can be saved."""

    def saver(
        self, values: Values, random: Random
    ) -> AbstractContextManager[Callable[[Any], Callable[[], Any]]]:
        """Return a context that holds a function `save(state)`, which returns a function that restores it.

        Each restored state is reseeded from `random`.
        """

    def shows_all(self, saved: Sequence[Callable[[], Any]]) -> bool:
        """Return whether the observation reveals everything that differs among these saved states."""


@runtime_checkable
class TakesInput(Protocol):
    """A game in a child process that a person can play with its own keys and mouse."""

    def play_frame(self, env: Any, held: frozenset[str], mouse: tuple[int, int]) -> tuple[float, float, bool]:
        """Play a frame with these keys and buttons down, and return (score, seconds, is over)."""


@runtime_checkable
class OwnProcess(Protocol):
    """A game that is a separate program, and so must be checked against the protocol that it speaks."""

    def check(self) -> list[str]:
        """Test the program, and return a line for each check passed. Raises InputError if one fails."""


@runtime_checkable
class UserCode(Protocol):
    """A game whose code we do not control, and which is therefore checked before it is swept."""

    score_is_chosen: bool  # if not, the score is the sum of rewards for want of anything better

    @property
    def root(self) -> Path:
        """The folder that the game's paths start from."""

    def read_back(self, env: Any, name: str) -> Value | None:
        """Return a parameter's current value inside an env, or None if it cannot be read."""

    def caveats(self, names: Iterable[str]) -> list[Caveat]:
        """Return the caveats about setting these parameters. One that is about a parameter has its `name`."""
