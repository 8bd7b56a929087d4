"""An OpenSpiel game as a Game."""

import hashlib
import statistics
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from random import Random
from typing import Any

import pyspiel

from balance.agents.policy import Policy
from balance.agents.search.records import Records
from balance.agents.search.state import OVER
from balance.caveats import Caveat
from balance.errors import InputError, pick, shorten
from balance.game import options, seats
from balance.game.episode import REWARD, Episode
from balance.game.options import BAN, BanParam
from balance.game.protocol import Game, Searchable
from balance.game.seats import SEAT, WINS, SeatedEnv, SeatedEpisode
from balance.kinds.openspiel import search
from balance.kinds.openspiel.match import Rules, SpielMatch
from balance.params import Param, Values
from balance.schema import Actions, Endings, Score, Seating
from balance.spaces import Spaces

_EPISODES, _MOST_MOVES = 30, 3000  # of random play, which shows the game's length and its actions' names
_MOST_NAMED = 200
_MAX_STEPS = 1_000_000  # each episode has the game's own limit, which depends on its values


@lru_cache(256)
def _load_rules(name: str, values: tuple[tuple[str, Any], ...]) -> Rules:
    try:
        original = pyspiel.load_game(name, dict(values))
        original.new_initial_state()
        return Rules(original, dict(values))
    except (pyspiel.SpielError, RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"OpenSpiel refuses {name}: {shorten(error, 200)}. Change its parameters.") from None


def _rules(name: str, values: Mapping[str, Any]) -> Rules:
    return _load_rules(name, tuple(sorted(_for_openspiel(values).items())))


def _for_openspiel(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in (SEAT.name, BAN)}


@dataclass(frozen=True, kw_only=True, eq=False)
class SpielGame(Game, Searchable):
    """One of OpenSpiel's games. It runs no code of the user's, so it needs no child process."""

    reference: str
    given: Values  # Normal's values, where they were named
    defaults_are_exact = False  # one parameter's default may follow another's value

    @property
    def fingerprint(self) -> str:
        facts = version("open_spiel"), self.name, sorted(self.given.items()), self.score.key
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @property
    def arguments(self) -> dict[str, str | None]:
        is_usual = self.score.key == _scores(self._rules({}))[0]
        return {"game": self.reference, "score": None if is_usual else self.score.key}

    def _rules(self, values: Values) -> Rules:
        return _rules(self.name, {**self.given, **values})

    def conflict_at(self, changes: Values) -> str | None:
        defaults = {name: value for name, value in self.normal.items() if name not in self._own_params}
        changed = {name: value for name, value in changes.items() if defaults.get(name, value) != value}
        try:
            seats.require_seat(int(changes.get(SEAT.name, 1)), self._rules(changed).game.num_players())
        except InputError as error:
            return str(error)
        return None

    def make(self, values: Values, render: bool = False) -> AbstractContextManager[SeatedEnv]:
        return nullcontext(self.agents_env(SpielMatch(self._rules(values)), values))

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        return SeatedEpisode(self, env, seed, min(max_steps, max(env.match.env.max_game_length(), 1)))

    def settled(self, fixed: Values) -> Game:
        own = _for_openspiel(fixed)
        self.complete(fixed)
        if all(self.param(name).default == value for name, value in own.items()):
            return self
        return _described(self.reference, self.name, {**self.given, **own}, self.score.key)

    def search_policy(self, values: Values, records: Records, budget: int, horizon: int) -> Policy:
        return search.policy(self._rules(values), records, budget, horizon)

    def search_method(self, values: Values) -> str:
        is_solved = search.size(self._rules(values))
        return "counterfactual regret minimisation, since the game hides information" if is_solved else ""

    def search_caveats(self, values: Values) -> list[Caveat]:
        rules = self._rules(values)
        chance = rules.game.get_type().chance_mode
        has_own_generator = chance == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
        hides = search.hides(rules.original) and not search.size(rules)
        if has_own_generator or (hides and not search.can_resample(rules)):
            return [Caveat("spiel_not_resampled", game=self.name)]
        return [Caveat("search_cannot_bluff", game=self.name)] if hides and self.players > 1 else []


def load(reference: str, text: str, score: str | None) -> SpielGame:
    """Return the game that `text` names, which may have parameters in brackets as OpenSpiel writes them."""
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games() if kind.default_loadable}
    name = pick("OpenSpiel game", text.partition("(")[0], kinds)
    if kinds[name].dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
        raise InputError(f"{name} is a mean-field game, which has no seats to play. Choose another.")
    given = {}
    if "(" in text:
        if not text.endswith(")") or not all("=" in part for part in text.split(",")):
            raise InputError(
                f"'{shorten(text)}' is not a game with parameters. Use --set NAME VALUE for each."
            )
        given = pyspiel.game_parameters_from_string(name + text[text.index("(") :])
        del given["name"]
    return _described(reference, name, given, score)


def _described(reference: str, name: str, given: Values, score: str | None) -> SpielGame:
    match = SpielMatch(rules := _rules(name, given))
    original, is_solo = rules.original, match.seats == 1
    defaults = original.get_type().parameter_specification | original.get_parameters()
    defaults = {key: value for key, value in defaults.items() if type(value) in (bool, int, float, str)}
    usual = _scores(rules)
    key = pick("score", {"reward": "return"}.get(score or "", score or usual[0]), usual)
    spaces = Spaces.of(SeatedEnv(match))
    lengths, names = _play_at_random(match)
    known = options.grouped(spaces, names, {})
    params = [*(Param(*item) for item in defaults.items()), BanParam.of(spaces, names, known)]
    return SpielGame(
        name=name,
        title=original.get_type().long_name,
        params=tuple(params) if is_solo else (*params, SEAT),
        presets={},
        score=seats.SCORE if key == WINS else Score("", only_rises=None, key=key),
        max_steps=_MAX_STEPS,
        actions=Actions(names, is_masked=True, options=known),
        endings=seats.ENDINGS if WINS in usual else Endings(),
        seating=Seating(match.seats, is_chosen=True),
        is_turn_based=True,
        usual_moves=statistics.fmean(lengths),
        metrics=REWARD,
        spaces=spaces,
        reference=reference,
        given=given,
    )


def _scores(rules: Rules) -> tuple[str, ...]:
    """Return what `--score` may be for this game, such as "wins" or "return", the default first."""
    has_rivals = rules.game.num_players() > 1 and not rules.is_cooperative
    return (WINS, "return", "steps") if has_rivals else ("return", "steps")


def _play_at_random(match: SpielMatch) -> tuple[list[int], tuple[str, ...]]:
    """Return the lengths of some random episodes, and the actions' names where those never vary."""
    count, lengths = match.env.num_distinct_actions(), list[int]()
    seen: list[set[str]] = [set() for _ in range(count if count <= _MOST_NAMED else 0)]
    while len(lengths) < _EPISODES and sum(lengths) < _MOST_MOVES:
        match.reset(len(lengths))
        choose = Random(-1 - len(lengths)).choice
        lengths.append(0)
        while match.player != OVER and lengths[-1] < _MOST_MOVES:
            for action in match.legal_actions() if seen and match.player == 0 else ():
                seen[action].add(match.state.action_to_string(0, action).strip())
            match.apply(choose(match.legal_actions()))
            lengths[-1] += 1
    names = tuple(next(iter(own)) if len(own) == 1 else str(at) for at, own in enumerate(seen))
    return lengths, names
