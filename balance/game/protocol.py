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
    """The base class of all games. A subclass fills in the fields and implements `fingerprint` and `make`.

    A game is pickled to reach other processes, so it holds no running state.
    """

    spaces: Spaces
    workspace: Workspace | None = None  # the game plays in its child process; None if it needs none

    is_fast: ClassVar[bool] = False  # a million steps take about a second, so commands can afford more
    defaults_are_exact: ClassVar[bool] = True  # setting a parameter to its default is the same as leaving it

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of the game's rules, to detect changes. Its data files are tracked separately."""

    @abstractmethod
    def make(self, values: Values, render: bool = False) -> AbstractContextManager[Any]:
        """Return a context manager for a new Gymnasium env, with `values` overriding default parameters.

        With `render`, the env's `render()` returns a picture. In a multiplayer game the env plays the
        opponents.
        """

    @property
    def identity(self) -> str:
        """A version string for the game. Saved training or tuning resumes only if it is unchanged."""
        return self.fingerprint

    @property
    def arguments(self) -> dict[str, str | None]:
        """The values of `--game` and `--score` that would load this game again, as a dict."""
        return {"game": self.name}

    @property
    def timeout(self) -> float:
        """The seconds that one step may take before the game's process counts as hung."""
        return DEFAULT_TIMEOUT

    @property
    def has_scripted_player(self) -> bool:
        """Whether the game has a bot of its own."""
        return False

    @property
    def starts_slowly(self) -> bool:
        """Whether changing parameter values is slow, so episodes with equal values should be grouped."""
        return False

    def agents_env(self, inner: Any, values: Values, options: Mapping[str, object] | None = None) -> Any:
        """Wrap `inner`, a multiplayer match or a one-player env, as the env that the agent plays.

        In `values`, `seat` is the agent's position in the turn order and `ban` an action that it may not
        take. `options` are passed to every reset.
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
        """The parameters that balance adds itself: `ban` (a forbidden action) and `seat` (turn order)."""
        return {param.name: param for param in self.params if isinstance(param, BanParam | SeatParam)}

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        """Reset an env from `make`, and return the episode that follows."""
        return (SeatedEpisode if isinstance(env, SeatedEnv) else Episode)(self, env, seed, max_steps)

    def first_state(self, env: Any, seed: int, max_steps: int) -> Match:
        """Reset `env`, and return the initial game state, before any player has moved, for search."""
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
        """Return the game updated for the `fixed` parameter values, which may change its spaces.

        For example, a board's size changes the observation space.
        """
        return self

    def score_field(self, score: str | None) -> str:
        """Return the name of the result field to use as the score, given the value of `--score`."""
        if self.score.key:  # `--score` chose it when the game was loaded
            return "score"
        fields = ("score", "steps", "seconds", *self.metrics)
        name = "score" if score is None else score.removeprefix("info.")
        return pick(f"score of {self.name}", name, fields)

    def source_lines(self, name: str, preset: str) -> list[SourceLine]:
        """Return the lines of the user's files that set parameter `name` for a difficulty, such as Hard."""
        return []

    def scripted_agent(self) -> Agent:
        """Return the game's own bot. Raises InputError unless `has_scripted_player`."""
        raise InputError(f"{self.name} has no scripted player. Give yours as --agent bot.py:function.")

    def baseline_policy(self, agent: Agent) -> Policy:
        """Return the policy for a simple built-in agent. By default it plays at random."""
        return RandomPolicy()

    @property
    def level(self) -> LevelParam | None:
        """The parameter that chooses among levels, if the game has any."""
        return None

    def levels_in(self, changes: Values) -> tuple[Level, ...]:
        """Return the levels played when `changes` override the default parameters; empty if it has none."""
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
        """Play one episode for each seed, and return their results as a structured array.

        `cells` lists combinations of parameter values, and episode i uses `cells[cell_of[i]]`.
        """

    def batch(self, cell: Values, size: int) -> "Batch":
        """Return `size` episodes that step together, like a vector env.

        `cell` holds the parameter values, and any limits of the simulated player, such as reaction time.
        """


@runtime_checkable
class Forecastable(Protocol):
    """A game that can predict its own next states, so that a player with a reaction time can anticipate."""

    def forecaster(self, seat: Seat, cell: Values) -> Forecaster:
        """Return an object that predicts the game's state for one player, to offset their reaction time.

        `cell` holds the parameter values and the player's limits, such as that reaction time.
        """


@runtime_checkable
class LearnsForecast(Protocol):
    """A game with its own way to predict itself for a player with a reaction time, learnt from practice."""

    def learn_forecast(self, practice: Iterable[tuple[Episode, Any]]) -> Any:
        """Return a model of the game. `practice` gives each episode with None, and then with each action."""

    def forecaster_with(self, model: Any, seat: Seat, cell: Values) -> Forecaster:
        """Return an object that predicts the game for one player by that model; see `Forecastable`."""


@runtime_checkable
class ShowsThings(Protocol):
    """A game that is observed as an avatar and the things around it, so that an agent may have an `Aim`."""

    def narrow_focus(self, episode: Episode, things: int) -> None:
        """Leave only this many things, the nearest, in the episode's observations from now on."""


@runtime_checkable
class Searchable(Protocol):
    """A game that supplies its own lookahead agent, since it can copy its states and knows what is hidden."""

    def search_policy(self, values: Values, records: Records, budget: int, horizon: int) -> Policy:
        """Return a search policy that plays `budget` playouts a move, each of at most `horizon` moves."""

    def search_method(self, values: Values) -> str:
        """Return the name of the lookahead algorithm used at these parameter values; "" for tree search."""

    def search_caveats(self, values: Values) -> list[Caveat]:
        """Return warnings about the search agent at these values, such as that it sees hidden cards."""


@runtime_checkable
class Restorable(Protocol):
    """A game whose states cannot be pickled, and which saves and restores them itself."""

    @property
    def why_replayed(self) -> str:
        """The reason why this game's states cannot be saved; empty if they can."""

    def saver(
        self, values: Values, random: Random
    ) -> AbstractContextManager[Callable[[Any], Callable[[], Any]]]:
        """Return a context manager that yields a function for saving game states.

        Saving a state returns a function that restores it, reseeded from `random`.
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
    """A game that runs as a separate program, whose replies can be tested against balance's JSON protocol."""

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
        """Return warnings about setting the named parameters, such as that one is read before it is set."""
