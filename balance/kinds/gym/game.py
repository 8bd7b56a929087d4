"""A Gymnasium or PettingZoo environment as a Game."""

import copy
import hashlib
import io
import json
import statistics
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from balance import usercode
from balance.caveats import Caveat
from balance.errors import InputError, pick
from balance.game import answers, options, seats, source_lines
from balance.game.episode import Episode, LastMoment
from balance.game.options import BAN, NO_BAN, BanParam
from balance.game.protocol import LOADING_SECONDS, Game
from balance.game.seats import SeatedEnv
from balance.game.source_lines import SourceLine
from balance.game.user_game import UserGame
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.kinds.gym import actions, build, endings, survey
from balance.kinds.gym.parameters import EPISODE, Binding, scalars
from balance.kinds.gym.spec import Source
from balance.params import Value, Values, show_all
from balance.schema import Endings, Score
from balance.seeds import seed_globals
from balance.spaces import Spaces
from balance.usercode import scopes
from balance.workspace import current


@dataclass(frozen=True, kw_only=True, eq=False)
class GymGame(UserGame):
    """A user's Gymnasium or PettingZoo env. Each load imports it anew, in a child process of its own."""

    source: Source
    bindings: Mapping[str, Binding]
    pickled_arguments: bytes  # they may hold objects that only the game's process can import
    takes_render_mode: bool
    code_digest: str
    info_keys: Mapping[str, str] = field(default_factory=dict)  # by metric, for those that `info` holds
    defaults_are_exact = False  # a setter, or an attribute set again, may have other effects

    @property
    def normal(self) -> dict[str, Any]:
        """The default values of constructor arguments, and of parameters that the game's TOML names.

        The env's other attributes are left out, since most are game state rather than settings.
        """
        declared = {*self.source.spec.params, *self.overrides}.union(*self.presets.values())
        places = ("argument", EPISODE) if self.is_turn_based or self.seating.is_chosen else ("argument",)
        chosen = [p for p in self.params if p.name in declared or self.bindings[p.name].place in places]
        return {param.name: param.default for param in chosen}

    @property
    def fingerprint(self) -> str:
        """A hash of the game's code, and of the settings in its TOML file that affect play.

        Data files are known only by playing, so `evaluation.provenance` tracks those.
        """
        wording = {"info", "title", "score_unit", "timeout", "presets", "win_score"}
        spec = self.source.spec.model_dump(exclude=wording, exclude_defaults=True)
        facts = json.dumps([self.code_digest, spec, self.overrides, self.score.key], default=str)
        return hashlib.sha256(facts.encode()).hexdigest()[:16]

    @contextmanager
    def make(self, values: Values, render: bool = False) -> Iterator[Any]:
        """Yield a new env with these parameter values. Patched constants and attributes are reset on exit."""
        source = self.source
        values = {**self.overrides, **values}
        bound = [(self.bindings[name], current.for_game(value)) for name, value in values.items()]
        arguments: build.Arguments = current.Unpickler(io.BytesIO(self.pickled_arguments)).load()
        for_reset = copy.deepcopy(source.spec.options)
        with ExitStack() as stack:
            for binding, value in bound:
                if binding.place == "constant":
                    build.patch_constant(stack, source, binding.target, value)
                elif binding.place == "argument":
                    arguments.change(binding.target, value)
                elif binding.place == "option":
                    for_reset = build.changed(for_reset, binding.target, value)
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
            yield self.agents_env(build.wrap(source, env), values, for_reset)

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        if isinstance(env, SeatedEnv):
            return super().begin(env, seed, max_steps)
        return (_PlacedEpisode if self.endings.place else _GymEpisode)(self, env, seed, max_steps)

    def restore(self, seed: int) -> bool:
        """Undo changes to the game's modules, and seed the global generators. True if any had changed."""
        scopes.return_to_game()
        was_changed = SNAPSHOT.restore(partial(build.home_modules, self.source))
        seed_globals(seed)
        return was_changed

    def info_key(self, metric: str) -> str:
        return self.info_keys.get(metric, "")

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
        found = found[:1] if self.bindings[name].place == "argument" else found
        return [line for lines in found for line in lines]

    def settled(self, fixed: Values) -> Game:
        try:
            game = child.call(self.workspace, self._settle, fixed) if fixed else self
        except child.Lost as lost:
            raise InputError(f"Making {self.name} with {show_all(fixed)} did not finish: {lost}.") from None
        return game if game.spaces.action == self.spaces.action else game.surveyed()

    def _settle(self, fixed: Values) -> "GymGame":
        def shape(values: Values) -> tuple[Spaces, int] | None:
            # Values at which it cannot be made are refused by the checks before a sweep, or by training.
            with suppress(*usercode.FAILURES), self.make(values) as env:
                return Spaces.of(env), env.match.seats if isinstance(env, SeatedEnv) else 1
            return None

        child.allow(max(self.timeout, LOADING_SECONDS))
        whole, usual = shape(fixed), (self.spaces, self.players)
        if whole is None or whole == usual:
            return self
        shaping = {name: value for name, value in fixed.items() if shape({name: value}) != usual}
        game = self.with_normal(shaping if shape(shaping) == whole else fixed)
        return replace(game, spaces=whole[0], seating=replace(game.seating, count=whole[1]))

    def surveyed(self) -> Self:
        """Play briefly at random, and return a copy of the game with the findings, such as action names."""
        source, seen = self.source, survey.Survey(self.actions.is_masked)
        follows_score = source.score_key not in ("return", seats.WINS) and source.spec.lower_is_better is None
        if follows_score or not source.declared_only:
            with suppress(child.Lost):  # a game that hangs or dies does so again where that is reported
                seen = child.call(self.workspace, survey.play, self, not source.declared_only, follows_score)
        keys = [*(key.removeprefix("info.") for key in source.spec.info), *seen.numbers]
        named = {f"info.{key}".replace("/", "."): key for key in keys}
        info_keys = {name: key for name, key in named.items() if name not in self.bindings}
        metrics = {name: text for name, text in self.metrics.items() if name not in self.info_keys}
        takes_turns = seen.is_masked and seats.is_slow(self.step_seconds) and self.spaces.is_one_choice
        is_turn_based = self.is_turn_based or takes_turns
        game = replace(
            self,
            actions=replace(self.actions, names=self._action_names(seen), is_masked=seen.is_masked),
            is_turn_based=is_turn_based if source.spec.turn_based is None else source.spec.turn_based,
            usual_moves=statistics.fmean(seen.lengths or [0]),
            info_keys=info_keys,
            metrics=metrics | {name: f"the game's {name} at the end" for name in info_keys},
        )
        if follows_score and survey.is_paid_less_for_more(seen.scored_episodes):
            game = replace(game, score=replace(game.score, lower_is_better=True))
        return (game._as_one_team() if seen.is_cooperative else game).with_ban()

    def _action_names(self, seen: survey.Survey) -> tuple[str, ...]:
        if not self.spaces.is_one_choice:
            return ()
        (start,), (count,) = self.spaces.action[0].starts, self.spaces.action[0].counts
        if len(self.actions.names) == count:
            return self.actions.names
        guessed = actions.names_from_counters(seen.counters)
        if not (guessed or self.source.spec.action_groups):
            return ()
        return tuple(guessed.get(at) or str(start + at) for at in range(count))

    def _as_one_team(self) -> Self:
        """Return the game as cooperative: nobody wins, and the score defaults to the shared reward."""
        no_winner = replace(self, endings=replace(self.endings, causes=Endings.causes, wins=()))
        if not self.source.score_is_chosen:
            score = Score("", only_rises=None, key="return", solved=self.score.solved)
            return replace(no_winner, score=score)
        return self if self.score.key == seats.WINS else no_winner

    def with_ban(self) -> Self:
        """Return the game with a `ban` parameter, which forbids one action or named group of actions.

        A game's own parameter of that name is kept instead.
        """
        groups = self.source.spec.action_groups if self.actions.names else {}
        known = options.grouped(self.spaces, self.actions.names, groups)
        grouped = replace(self.actions, options=known)
        has_own = BAN in self.bindings and self.bindings[BAN].place != EPISODE
        if has_own or not known or self.source.declared_only:
            return replace(self, actions=grouped)
        ban = replace(
            BanParam.of(self.spaces, self.actions.names, known),
            default=self.overrides.get(BAN, NO_BAN),
            is_listed=self.actions.is_masked or bool(self.actions.names),
        )
        return replace(
            self,
            actions=grouped,
            params=(*(param for param in self.params if param.name != BAN), ban),
            bindings={**self.bindings, BAN: Binding(EPISODE, BAN)},
        )

    def read_back(self, env: Any, name: str) -> Value | None:
        try:
            held = usercode.get_at(usercode.unwrapped(env), self.bindings[name].held_in)
        except (AttributeError, KeyError):
            return None
        held = held.item() if isinstance(held, np.generic) else held
        return held if type(held) in (bool, int, float, str) else None

    def caveats(self, names: Iterable[str]) -> list[Caveat]:
        is_guessed = self.score.lower_is_better and self.source.spec.lower_is_better is None
        caveats = [Caveat("lower_is_better", score=self.score.key)] if is_guessed else []
        for name in dict.fromkeys([*names, *self.overrides]):
            binding = self.bindings[name]
            if binding.read_before:
                kind = "read_when_made" if binding.place == "attribute" else "read_on_import"
                caveats.append(Caveat(kind, name=name, place=binding.read_before))
            elif binding.place == "attribute":
                caveats.append(Caveat("set_after_making", name=name))
        return caveats


class _GymEpisode(Episode):
    game: GymGame
    _place: tuple[float, ...] = ()

    def caveats(self) -> list[Caveat]:
        of_adapter = getattr(usercode.unwrapped(self.env), "_adapter_caveats", None)
        return of_adapter(self.game.name) if of_adapter else []

    def cause(self) -> str:
        success = answers.look_up(self.info, endings.SUCCESS) if self.game.endings.wins else None
        return "won" if answers.flag(success, endings.SUCCESS) else "ended" if self.terminated else "capped"

    def play_to_last_moment(self) -> LastMoment:
        env = usercode.unwrapped(self.env)
        names, place, before = endings.place_names(env), self._place, {}
        while self.is_running:  # the place is from before the step, since a game may put things back
            before, place = endings.words_and_flags(self.info), endings.place(env, names) or place
            self.step(self.policy.act(self.observation))
        place = endings.place(self.info, endings.place_names(self.info)) or place
        return LastMoment(endings.cause(endings.words_and_flags(self.info), before), place)


class _PlacedEpisode(_GymEpisode):
    """An episode that records the player's position, from the attributes named under [place] in the TOML."""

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

    def metric(self, name: str) -> float:
        names = self.game.endings.place
        return self._place[names.index(name)] if name in names else super().metric(name)
