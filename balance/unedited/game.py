"""The description of a user's unmodified game. It holds none of their code, so any process can be sent it."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from balance.agents import bots
from balance.agents.agent import Agent
from balance.agents.policy import Policy, Seat
from balance.caveats import Caveat
from balance.errors import InputError
from balance.game import source_lines
from balance.game.episode import Episode, LastMoment
from balance.game.protocol import LearnsForecast, ShowsThings, TakesInput
from balance.game.source_lines import SourceLine
from balance.game.user_game import UserGame
from balance.hosts.protocol import Host
from balance.hosts.spec import Project
from balance.isolation.snapshot import SNAPSHOT
from balance.params import Param, Value, Values
from balance.players.limited_policy import Forecaster
from balance.seeds import seed_globals
from balance.understanding.rules import Rules
from balance.usercode import scopes

if TYPE_CHECKING:
    from balance.unedited.contacts import Contacts
    from balance.unedited.env import UneditedEnv


def env_class(rules: Rules) -> "type[UneditedEnv]":
    """Return the kind of environment for a game. It is imported late, since Numba is slow to load."""
    from balance.unedited.env import UneditedEnv
    from balance.unedited.shop_env import ShopEnv

    return ShopEnv if rules.shop else UneditedEnv


class _RandomPresses(Policy):
    """Random play of a game with a shop. Random purchases would not do: placing them well takes skill."""

    def begin(self, seat: Seat) -> None:
        seat.env.unwrapped.random_presses = Random(seat.seed)

    def act(self, observation: Any) -> int:
        return 0


@dataclass(frozen=True, kw_only=True, eq=False)
class UneditedGame(UserGame, TakesInput):
    """A user's unmodified game, such as a pygame script, with its guessed controls, score and ending."""

    source: Project
    host: Host
    rules: Rules
    places: Mapping[str, tuple[str, ...]]  # of each parameter, in the source
    likely: tuple[str, ...]  # the parameters that seem to bear on difficulty
    refusals: Mapping[str, str]  # why each parameter that is not in force cannot be set
    notes: tuple[Caveat, ...]  # on what was guessed
    sources: Mapping[str, str]  # the digest of each file, by its path from the root
    recorded_from: int | None = None  # as in `Guesses`
    defaults_are_exact = False  # a derived constant that is set no longer follows the others

    @property
    def folder(self) -> Path:
        return Path(__file__).parent

    @property
    def normal(self) -> dict[str, Any]:
        """The default value of each parameter that seems to affect difficulty or that the user has set."""
        chosen = {*self.likely, *self.overrides}.union(*self.presets.values())
        return {param.name: param.default for param in self.params if param.name in chosen}

    def param(self, name: str, others: Iterable[Param] = ()) -> Param:
        """Return the parameter called `name`. Raises InputError if the game overrides that number."""
        found = super().param(name, others)
        if found.name in self.refusals:
            raise InputError(self.refusals[found.name])
        return found

    @property
    def fingerprint(self) -> str:
        """A hash of the game's source and of the controls, score, ending and observation used to play it."""
        facts = [
            self.sources,
            self.rules.model_dump(),
            [*self.source.spec.args, *self.source.spec.answers],
            self.places,
            self.overrides,
        ]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]

    def _env(self, values: Values, render: bool = False) -> Any:
        by_name = {name: value for name, value in {**self.overrides, **values}.items() if name in self.places}
        by_place = {place: value for name, value in by_name.items() for place in self.places[name]}
        env = env_class(self.rules)(self.host.in_copy(), self.rules, by_place, render)
        env.recorded_from = self.recorded_from
        return env

    @contextmanager
    def make(self, values: Values, render: bool = False) -> Iterator[Any]:
        """Yield a new environment in which these parameter values replace those in the game's source."""
        with closing(self._env(values, render)) as env:
            yield self.agents_env(env, values)

    def baseline_policy(self, agent: Agent) -> Policy:
        return _RandomPresses() if self.rules.shop else super().baseline_policy(agent)

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        return _UneditedEpisode(self, env, seed, max_steps)

    def restore(self, seed: int) -> bool:
        """Reset the module state of the user's bot and reseed; return whether that state had changed.

        The game itself needs no reset, since it starts afresh in each episode.
        """
        scopes.return_to_game()
        was_changed = SNAPSHOT.restore(files=False)
        seed_globals(seed)
        return was_changed

    def score_field(self, score: str | None) -> str:
        return "steps" if (score or "").strip().casefold() == "steps" else "score"

    def source_lines(self, name: str, preset: str) -> list[SourceLine]:
        lines = source_lines.in_spec(self.source.reference, name, preset)
        places = self.places.get(name, ()) if preset == "Normal" else ()
        in_code = (self.host.source_line(place, self.workspace) for place in places)
        return lines + source_lines.one_a_line(filter(None, in_code))

    def scripted_agent(self) -> Agent:
        """Return the user's own bot, as named by `scripted` in the game's TOML spec."""
        if not self.source.spec.scripted:
            return super().scripted_agent()
        return bots.scripted(self.source.spec.scripted, self.source.spec_folder, self.workspace)

    def read_back(self, env: Any, name: str) -> Value | None:
        """Return a parameter's value in the running game; None before the first step, when it may differ."""
        return env.variable(name) if env.has_stepped else None

    def caveats(self, names: Iterable[str]) -> list[Caveat]:
        return list(self.notes)

    def play_frame(self, env: Any, held: frozenset[str], mouse: tuple[int, int]) -> tuple[float, float, bool]:
        return env.play_frame(held, mouse)


@dataclass(frozen=True, kw_only=True, eq=False)
class ForecastableUneditedGame(UneditedGame, LearnsForecast, ShowsThings):
    """A user's game that is observed as object positions, not pixels, so its motion can be predicted.

    Simulated players use the prediction to make up for their reaction time.
    """

    def learn_forecast(self, practice: Iterable[tuple[Episode, Any]]) -> Any:
        from balance.unedited import forecast

        return forecast.learn(self.rules, practice)

    def narrow_focus(self, episode: Episode, things: int) -> None:
        episode.env.observer.attention = things

    def forecaster_with(self, model: Any, seat: Seat, cell: Values) -> Forecaster:
        from balance.unedited import forecast

        return forecast.ThingsForecaster(seat, model, self.actions.controls, cell)


class _UneditedEpisode(Episode):
    _contacts: "Contacts | None" = None

    @property
    def step_seconds(self) -> float:
        return float(self.env.step_seconds)

    @property
    def frames_per_step(self) -> int:  # type: ignore[override]
        return int(self.env.frames_per_step)

    @property
    def merit(self) -> float:
        return self.oriented_score + self.env.progress() * self.env.rules.score_step

    @property
    def stages_cleared(self) -> float:
        return float(self.env.stages_gained())

    def place(self) -> int:
        return int(self.env.place)

    def recorded_action(self) -> int | None:
        return self.env.recorded_action()

    def picture(self, frame: int) -> Any:
        return self.env.picture(frame)

    def watch(self) -> None:
        from balance.unedited.contacts import Contacts

        if isinstance(self.game, ShowsThings) and self.env.rules.avatar is not None:
            self._contacts = Contacts(self.env.rules)

    def step(self, action: Any) -> None:
        if self._contacts:
            self._contacts.look(self.env.view, self.step_seconds)
        super().step(action)

    def play_to_last_moment(self) -> LastMoment:
        self.watch()
        unknown = super().play_to_last_moment()
        return self._contacts.last_moment() if self._contacts else unknown

    def saw_loss(self) -> float:
        is_lost = self.terminated and not self.env.session.has_won
        if not (self._contacts and is_lost) or self.env.rules.board:  # a board is observed whole
            return math.nan
        return float(self._contacts.explain_an_end())

    def ending(self) -> tuple[str, float, list[float]]:
        cause = "won" if self.env.session.has_won and self.game.endings.wins else "ended"
        return cause if self.terminated else "capped", self.env.session.seconds, []
