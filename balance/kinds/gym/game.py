"""A Gymnasium environment as a Game. It holds none of the user's code, so it can travel anywhere."""

import copy
import hashlib
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from balance import usercode
from balance.agents import bots
from balance.agents.agent import Agent
from balance.caveats import Caveat
from balance.errors import InputError, pick
from balance.game import answers, source_lines
from balance.game.episode import Episode, LastMoment
from balance.game.match import Match
from balance.game.options import BAN, BanningEnv, BanParam
from balance.game.protocol import LOADING_SECONDS, Game, UserCode
from balance.game.seats import SEAT, SeatedEnv, SeatedEpisode
from balance.game.source_lines import SourceLine
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.kinds.gym import build, endings, turns
from balance.kinds.gym.arguments import Arguments, changed
from balance.kinds.gym.parameters import EPISODE, Binding, scalars
from balance.kinds.gym.spec import Source
from balance.params import Value, Values, show_all
from balance.seeds import seed_globals
from balance.spaces import Spaces
from balance.usercode import scopes
from balance.workspace import Workspace, current


@dataclass(frozen=True, kw_only=True, eq=False)
class GymGame(Game, UserCode):
    """A game of the user's. Each load imports it anew, in a child process of its own."""

    workspace: Workspace
    source: Source
    bindings: Mapping[str, Binding]
    pickled_arguments: bytes  # they may hold objects that only the game's process can import
    takes_render_mode: bool
    overrides: Values  # Normal's values where they are not the game's own defaults
    score_is_chosen: bool
    code_digest: str
    info_keys: tuple[str, ...] = ()  # of the numbers that its last metrics keep
    defaults_are_exact: bool = False  # a setter, or an attribute set again, may have other effects

    @property
    def arguments(self) -> dict[str, str | None]:
        return {"game": self.source.reference, "score": self.source.score or None}

    @property
    def normal(self) -> dict[str, Any]:
        """Attributes that were only discovered are left out: most are the game's state."""
        declared = {*self.source.spec.params, *self.overrides}.union(*self.presets.values())
        places = ("argument", *[EPISODE] * (self.is_turn_based or self.has_seats))
        chosen = [p for p in self.params if p.name in declared or self.bindings[p.name].place in places]
        return {param.name: param.default for param in chosen}

    @property
    def fingerprint(self) -> str:
        """A digest of the game's code, and of all in its spec that bears on play.

        Its data is known only by playing it: see `evaluation.provenance`.
        """
        wording = {"info", "title", "score_unit", "timeout", "presets", "win_score"}
        spec = self.source.spec.model_dump(exclude=wording, exclude_defaults=True)
        facts = json.dumps([self.code_digest, spec, self.overrides, self.score_key], default=str)
        return hashlib.sha256(facts.encode()).hexdigest()[:16]

    @contextmanager
    def make(self, values: Values, render: bool = False) -> Iterator[Any]:
        """A new env, with each value put where its binding says until the block ends."""
        source = self.source
        values = {**self.overrides, **values}
        bound = [(self.bindings[name], current.for_game(value)) for name, value in values.items()]
        arguments: Arguments = current.Unpickler(io.BytesIO(self.pickled_arguments)).load()
        options = copy.deepcopy(source.spec.options)
        with ExitStack() as stack:
            for binding, value in bound:
                if binding.place == "constant":
                    build.patch_constant(stack, source, binding.target, value)
                elif binding.place == "argument":
                    arguments.change(binding.target, value)
                elif binding.place == "option":
                    options = changed(options, binding.target, value)
            drawing = {"render_mode": "rgb_array"} if render and self.takes_render_mode else {}
            env = build.construct(source, arguments.passed | drawing)
            stack.callback(build.close, env)
            for binding, value in bound:
                if binding.place == "attribute":
                    # Undone afterwards, since a dotted name may lead into something that games share.
                    build.patch(stack, usercode.unwrapped(env), binding.target, value)
            for binding, value in bound:
                if binding.place == "setter":
                    usercode.find_once(binding.target, source.root)(usercode.unwrapped(env), value)
            ours = {binding.target: value for binding, value in bound if binding.place == EPISODE}
            yield self._for_episodes(build.wrap(source, env), options, ours)

    def _for_episodes(self, env: Any, options: Mapping[str, object], ours: Values) -> Any:
        """The env with the reset's options, the seat and the ban."""
        ban = self.param(BAN) if BAN in ours else None
        banned = ban.banned(ours[BAN]) if isinstance(ban, BanParam) else frozenset()
        if isinstance(env, Match):
            seated = SeatedEnv(env, int(ours.get(SEAT.name, 1)), banned, self.actions)
            seated.options = options
            return seated
        env = _WithOptions(env, options) if options else env
        return BanningEnv(env, banned) if banned else env

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        if self.has_seats:
            return _SeatedGymEpisode(self, env, seed, max_steps)
        return (_PlacedEpisode if self.place else _GymEpisode)(self, env, seed, max_steps)

    def restore(self, seed: int) -> bool:
        """Import the game anew if its modules have changed, and seed the global generators."""
        scopes.return_to_game()
        was_changed = SNAPSHOT.restore(partial(build.home_modules, self.source))
        seed_globals(seed)
        return was_changed

    def score_field(self, score: str | None) -> str:
        return "score"  # `--score` chose the `score_key` when the game was loaded

    def source_lines(self, name: str, preset: str) -> list[SourceLine]:
        lines = source_lines.in_spec(self.source.reference, name, preset)
        return lines if lines or preset != "Normal" else child.call(self.workspace, self._lines_in_code, name)

    def _lines_in_code(self, name: str) -> list[SourceLine]:
        child.allow(LOADING_SECONDS)
        self.restore(0)
        word, value = self.bindings[name].target.rpartition(".")[2], self.param(name).default
        texts = build.source_texts(self.source)
        found = [lines for path in texts if (lines := source_lines.in_python(path, texts[path], word, value))]
        # An argument has one default. The game's own file comes first, and another's may be a namesake's.
        return [
            line
            for lines in (found[:1] if self.bindings[name].place == "argument" else found)
            for line in lines
        ]

    def scripted_agent(self) -> Agent:
        """The bot that the spec names."""
        if not self.source.spec.scripted:
            return super().scripted_agent()
        return bots.scripted(self.source.spec.scripted, self.source.root, self.workspace)

    def settled(self, fixed: Values) -> Game:
        try:
            game = child.call(self.workspace, self._settle, fixed) if fixed else self
        except child.Lost as lost:
            raise InputError(f"Making {self.name} with {show_all(fixed)} did not finish: {lost}.") from None
        return game if game.spaces.action == self.spaces.action else turns.surveyed(game)

    def _settle(self, fixed: Values) -> "GymGame":
        def shape(values: Values) -> tuple[Spaces, int] | None:
            # Values at which it cannot be made are refused by the checks before a sweep, or by training.
            with suppress(*usercode.FAILURES), self.make(values) as env:
                return Spaces.of(env), env.match.seats if self.has_seats else self.players
            return None

        child.allow(max(self.timeout, LOADING_SECONDS))
        whole, usual = shape(fixed), (self.spaces, self.players)
        if whole is None or whole == usual:
            return self
        shaping = {name: value for name, value in fixed.items() if shape({name: value}) != usual}
        game = self.with_normal(shaping if shape(shaping) == whole else fixed)
        return replace(game, spaces=whole[0], players=whole[1])

    def with_normal(self, values: Values) -> "GymGame":
        """This game with `values` as part of Normal."""
        params = tuple(replace(p, default=values[p.name]) if p.name in values else p for p in self.params)
        return replace(self, params=params, overrides={**self.overrides, **values})

    @property
    def root(self) -> Path:
        return self.source.root

    def read_back(self, env: Any, name: str) -> Value | None:
        try:
            held = usercode.get_at(usercode.unwrapped(env), self.bindings[name].held_in)
        except (AttributeError, KeyError):
            return None
        held = held.item() if isinstance(held, np.generic) else held
        return held if type(held) in (bool, int, float, str) else None

    def caveats(self, names: Iterable[str]) -> list[Caveat]:
        is_guessed = self.score.lower_is_better and self.source.spec.lower_is_better is None
        caveats = [Caveat("lower_is_better", score=self.score_key)] if is_guessed else []
        for name in dict.fromkeys([*names, *self.overrides]):
            binding = self.bindings[name]
            if binding.read_before:
                kind = "read_when_made" if binding.place == "attribute" else "read_on_import"
                caveats.append(Caveat(kind, name=name, place=binding.read_before))
            elif binding.place == "attribute":
                caveats.append(Caveat("set_after_making", name=name))
        return caveats


class _WithOptions:
    """An env that is reset with a spec's options. Gymnasium's Wrapper would refuse a duck-typed one."""

    def __init__(self, env: Any, options: Mapping[str, object]) -> None:
        self._env, self.unwrapped, self.step = env, usercode.unwrapped(env), env.step
        self.reset = partial(env.reset, options=options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)


class _GymEpisode(Episode):
    game: GymGame
    _place: tuple[float, ...] = ()

    def caveats(self) -> list[Caveat]:
        of_adapter = getattr(usercode.unwrapped(self.env), "_adapter_caveats", None)
        return of_adapter(self.game.name) if of_adapter else []

    def ending(self) -> tuple[str, float, list[float]]:
        success = answers.look_up(self.info, endings.SUCCESS) if self.game.wins else None
        cause = "won" if answers.flag(success, endings.SUCCESS) else "ended" if self.terminated else "capped"
        return cause, self.steps * self.step_seconds, [self.reward, *self._place, *_numbers(self)]

    def play_to_last_moment(self) -> LastMoment:
        env = usercode.unwrapped(self.env)
        names, place, before = endings.place_names(env), self._place, {}
        while self.is_running:  # the place is from before the step, since a game may put things back
            before, place = endings.words_and_flags(self.info), endings.place(env, names) or place
            self.step(self.policy.act(self.observation))
        place = endings.place(self.info, endings.place_names(self.info)) or place
        return LastMoment(endings.cause(endings.words_and_flags(self.info), before), place)


class _SeatedGymEpisode(SeatedEpisode):
    def ending(self) -> tuple[str, float, list[float]]:
        cause, seconds, metrics = super().ending()
        return cause, seconds, [*metrics, *[math.nan] * len(self.game.place), *_numbers(self)]


def _numbers(episode: Any) -> list[float]:
    """Those that the game keeps of the last `info`; NaN for any that is not there."""
    values = (answers.look_up(episode.info, key) for key in episode.game.info_keys)
    return [float(value) if isinstance(value, answers.NUMBERS) else math.nan for value in values]


class _PlacedEpisode(_GymEpisode):
    """Follows the attributes that the spec's [place] names."""

    def step(self, action: Any) -> None:
        names, env = self.game.source.spec.place.values(), usercode.unwrapped(self.env)
        try:  # before the step, since a game may put things back once it is over
            self._place = tuple(float(usercode.get_at(env, name)) for name in names)
        except (AttributeError, KeyError, TypeError, ValueError):
            if not self._place:  # later, a thing that has left the game keeps its last place
                numbers = [name for name, value in scalars(env, "") if not isinstance(value, str)]
                for name in names:
                    pick("attribute in the spec's [place]", name, numbers)
                raise
        super().step(action)
