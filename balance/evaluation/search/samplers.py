"""States for search: copies of the true one if that hides nothing, and otherwise of worlds that fit."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np

from balance import usercode
from balance.agents.agent import Search
from balance.agents.policy import Policy
from balance.agents.search.policy import SearchPolicy
from balance.agents.search.records import Records
from balance.agents.search.state import OVER, Sampler, State
from balance.evaluation.search.belief import Belief, Stuck
from balance.evaluation.search.copies import Frozen
from balance.evaluation.search.dice import Dice, keeping_globals, reseed_all
from balance.evaluation.search.worlds import DoesNotRepeat, History, Opener, view
from balance.game.match import Match
from balance.game.protocol import Game, Restorable, Searchable
from balance.params import Values

RESAMPLE = "resample_hidden"
Load = Callable[[], Any]  # gives a state, which is good until the next call of any
_HORIZON_IN_TURNS, _HORIZON = 400, 100  # moves
_MOOT_TRIALS, _OTHERS_CHOICES = 2, 6
_FEWEST_WORLDS = 12


def policy(
    game: Game, search: Search, values: Values, max_steps: int, records: Records, look_ahead: float = math.inf
) -> Policy:
    """Return search for one episode of a game, at these values. `look_ahead` is in steps."""
    horizon = int(min(_HORIZON_IN_TURNS if game.is_turn_based else _HORIZON, look_ahead))
    if isinstance(game, Searchable):
        return game.search_policy(values, records, search.budget, horizon)
    dice, opener, alternates = Dice(), Opener(game, values, max_steps), list[bool]()
    belief = None if search.stirs is None else Belief(search.stirs, dice)

    @contextmanager
    def samplers(state: Any, random: Random) -> Iterator[Sampler]:
        with (
            keeping_globals(),
            keeping_space(state),
            copying(game, values, search.replays, dice) as copier,
            closing(opener),
        ):
            dice.seed(random.getrandbits(31))
            if belief:
                history = History(opener, state.player, state.seed, state.moves)
                loads = _of_worlds(history, copier, belief, state, search)
                records.moves += history.steps
            elif search.replays:
                seen = view(game, state, state.player)
                loads = [copier.of(partial(opener.replayed, state.seed, list(state.moves), seen))]
            else:
                loads = [copier.saved(state)]
            yield _Sampler(game, loads, state, search, copier, random, alternates)

    return SearchPolicy(samplers, records, search.budget, horizon)


@contextmanager
def keeping_space(state: Any) -> Iterator[None]:
    """Put back the generator of an action space, which all envs of a class may share, after a replay."""
    space = getattr(state.env, "action_space", None)
    members = getattr(space, "__dict__", {}) if not callable(space) else {}
    kept = dict(members)
    try:
        yield
    finally:
        members.update(kept)


class Copier(NamedTuple):
    """Makes copies of states, which draw from the `dice`."""

    saved: Callable[[Any], Load]
    replays: bool  # `saved` does not work in this game
    dice: Dice

    def of(self, state: Load) -> Load:
        """Return what gives that state again and again: from a copy, or else by replaying it."""
        return partial(reseeded, state, self.dice) if self.replays else self.saved(state())


def reseeded(load: Load, dice: Dice) -> Any:
    """Return the state, with its own generators seeded from the `dice`."""
    state = load()
    reseed_all(usercode.unwrapped(state.env), partial(dice.python.getrandbits, 31))
    return state


def resampled(load: Load, seat: int, generator: np.random.Generator | int) -> Any:
    """Return the state, dealt anew by the game's own method if it has one. A seed will do as `generator`."""
    state = load()
    state.forget_choices(seat)
    if resample := getattr(usercode.unwrapped(state.env), RESAMPLE, None):
        resample(seat, np.random.default_rng(generator))
    return state


@contextmanager
def copying(game: Game, values: Values, replays: bool, dice: Dice) -> Iterator[Copier]:
    """Give the copier that suits a game."""
    if isinstance(game, Restorable):
        with game.saver(values, dice.python) as saved:
            yield Copier(saved, replays, dice)
    else:
        yield Copier(partial(Frozen, dice=dice), replays, dice)


def _of_worlds(history: History, copier: Copier, belief: Belief, state: Any, search: Search) -> list[Load]:
    """Fewer than the playouts, since finding one takes as long as several of those."""
    if history.views[-1] != view(history.game, state, state.player):
        raise DoesNotRepeat(history.game)
    worlds, loads, enough = [], [], math.inf
    may_rewind = search.hides_moves and not state.is_simultaneous
    with suppress(Stuck):
        for world, present in belief.worlds(history):
            worlds.append(world)
            if not (copier.replays or may_rewind):
                loads.append(copier.saved(present))
            enough = min(enough, belief.replays + min(search.budget / 4, 4 * math.sqrt(search.budget)))
            if len(worlds) == search.budget or (len(worlds) >= _FEWEST_WORLDS and belief.replays >= enough):
                break
    if not worlds:
        raise Stuck
    # Those who chose unseen just before then choose in the search, and not at random.
    stop = belief.round_start() if may_rewind else None
    return loads or [copier.of(partial(history.state_of, world, copier.dice, stop)) for world in worlds]


class _Sampler(Sampler):
    def __init__(
        self,
        game: Game,
        loads: list[Load],
        state: Any,
        search: Search,
        copier: Copier,
        random: Random,
        alternates: list[bool],
    ) -> None:
        """`alternates` comes to hold, for all of an episode's moves, whether `_Alternating` suits it."""
        self._source, self._loads, self._seat = loads[0], itertools.cycle(loads), state.player
        self._dice, self._random, self._start = copier.dice, random, copier.dice.position()
        self._is_simultaneous, self._alternates = state.is_simultaneous, alternates
        self._is_copied, self._has_worlds = not search.replays, search.stirs is not None
        self._resamples = not self._has_worlds and hasattr(usercode.unwrapped(state.env), RESAMPLE)
        self._as_bytes, self.hides_moves = game.spaces.as_bytes, search.hides_moves

    def __call__(self) -> Any:
        if self._resamples:
            state = resampled(self._source, self._seat, self._dice.numpy)
        else:
            state = next(self._loads)()
            state.forget_choices(self._seat)
        return _Alternating(state, self._random) if any(self._alternates) else state

    def sight(self, state: State) -> object:
        seen = state.observation(state.player)
        return seen if seen is None else self._as_bytes(seen)

    def has_chance(self) -> bool:
        return self._has_worlds or self._dice.position() != self._start

    def is_moot(self, actions: Sequence[int]) -> bool:
        """A game of turns that has PettingZoo's parallel interface asks all for a move, and uses one."""
        if not (self._is_simultaneous and self._is_copied):
            return False
        rolls = [self._random.getrandbits(31) for _ in range(_MOOT_TRIALS)]
        if all(self._are_alike(roll, [(action, roll) for action in actions]) for roll in rolls):
            return True
        if not self._alternates:
            tried = [(actions[choice % len(actions)], choice) for choice in range(_OTHERS_CHOICES)]
            pairs = [[(own, choice), (own, choice + _OTHERS_CHOICES)] for own, choice in tried]
            self._alternates.append(all(self._are_alike(rolls[0], pair) for pair in pairs))
        return False

    def _are_alike(self, roll: int, rounds: list[tuple[int, int]]) -> bool:
        """Whether the game is the same after each: an action of ours, and a seed for the others' choices."""
        first = self._after(roll, *rounds[0])
        return all(self._after(roll, *other) == first for other in rounds[1:])

    def _after(self, roll: int, action: int, choice: int) -> bytes:
        self._dice.seed(roll)
        state = self._source()
        state.forget_choices(self._seat)
        _play_round(state, action, Random(choice))
        return Frozen((state.env, state.totals), self._dice).content


def _play_round(match: Match, action: int, random: Random) -> None:
    """Play the first chooser's action, with random ones for the others."""
    match.apply(action)
    while match.is_choosing:
        match.apply(random.choice(match.legal_actions()))


class _Alternating:
    """A simultaneous match, searched as if only one seat's choice counted in each round, and they took turns.

    Where that is wrong the rules still hold, and the other seats just play some moves at random.
    """

    is_simultaneous = False

    def __init__(self, match: Match, random: Random) -> None:
        self._match, self._random, self.player, self.best_return = (
            match,
            random,
            match.player,
            match.best_return,
        )
        self.legal_actions, self.returns, self.observation = (
            match.legal_actions,
            match.returns,
            match.observation,
        )

    def apply(self, action: int) -> None:
        match = self._match
        _play_round(match, action, self._random)
        if match.player != OVER:
            match.forget_choices((self.player + 1) % match.seats)
        self.player = match.player
