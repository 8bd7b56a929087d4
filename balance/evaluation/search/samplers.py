"""States for search, from copies of a game or from playing it again."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from random import Random
from typing import Any

from balance import usercode
from balance.agents.agent import Search
from balance.agents.policy import Policy
from balance.agents.search.policy import SearchPolicy
from balance.agents.search.records import Records
from balance.agents.search.state import OVER, Sampler
from balance.errors import InputError
from balance.evaluation.search import dice as generators
from balance.evaluation.search import piles
from balance.evaluation.search.copies import Frozen
from balance.evaluation.search.dice import Dice, keeping_globals
from balance.game.match import Match
from balance.game.protocol import Game, Searchable
from balance.params import Values
from balance.seeds import seed_globals

RESAMPLE = "resample_hidden"
_HORIZON_IN_TURNS, _HORIZON = 400, 100  # moves
_MOOT_TRIALS, _OTHERS_CHOICES = 2, 6


def policy(
    game: Game, search: Search, values: Values, max_steps: int, records: Records, look_ahead: float = math.inf
) -> Policy:
    """Return search for one episode of a game, at these values. `look_ahead` is in steps."""
    horizon = int(min(_HORIZON_IN_TURNS if game.is_turn_based else _HORIZON, look_ahead))
    if isinstance(game, Searchable):
        return game.search_policy(values, records, search.budget, horizon)
    dice, alternates = Dice(), list[bool]()

    @contextmanager
    def samplers(state: Any, random: Random) -> Iterator[Sampler]:
        with keeping_globals(), ExitStack() as stack:
            dice.seed(random.getrandbits(31))
            source = Replays(stack, game, values, max_steps, state, dice) if search.replays else None
            yield _Sampler(source or Frozen(state, dice), state, search, dice, random, alternates)

    return SearchPolicy(samplers, records, search.budget, horizon)


def view(game: Game, state: Any, seat: int) -> object:
    """Return a value that is equal for two states only if a seat sees the same in both."""
    legal = tuple(state.legal_actions()) if state.player == seat else ()
    seen = state.observation(seat)
    return state.player, legal, seen if seen is None else game.spaces.as_bytes(seen), state.returns()[seat]


class Replays:
    """Calling this makes the game anew, and plays an episode's moves again. Then come new dice, if given."""

    def __init__(
        self, stack: ExitStack, game: Game, values: Values, max_steps: int, state: Any, dice: Dice | None
    ) -> None:
        self._stack, self._game, self._values, self._max_steps = stack, game, values, max_steps
        self._seed, self._moves, self._dice = state.seed, list(state.moves), dice
        self._seat, self._seen = state.player, view(game, state, state.player)

    def __call__(self) -> Any:
        """Return the state, in a new env that closes the one before."""
        self._stack.close()
        seed_globals(self._seed)
        env = self._stack.enter_context(self._game.make(self._values))
        env.action_space.seed(self._seed)
        state = self._game.first_state(env, self._seed, self._max_steps)
        for move in self._moves:
            if state.player != OVER:
                state.apply(move)
        if view(self._game, state, self._seat) != self._seen:
            raise InputError(f"{self._game.name} does not repeat itself, so search cannot replay it")
        if self._dice:
            seed_globals(self._dice.python.getrandbits(31))
            for _, part in piles.parts(usercode.unwrapped(env)):
                if isinstance(part, generators.KINDS):
                    generators.reseed(part, self._dice.python.getrandbits(31))
        return state


class _Sampler(Sampler):
    def __init__(
        self, source: Any, state: Any, search: Search, dice: Dice, random: Random, alternates: list[bool]
    ) -> None:
        """`alternates` comes to hold, for all of an episode's moves, whether `_Alternating` suits it."""
        self._source, self._seat, self._dice, self._random = source, state.player, dice, random
        self._pools = search.pools[state.player] if state.player < len(search.pools) else ()
        self._resamples = hasattr(usercode.unwrapped(state.env), RESAMPLE)
        self._is_simultaneous, self._start = state.is_simultaneous, dice.position()
        self._has_redealt, self._alternates, self._is_copied = False, alternates, not search.replays

    def __call__(self) -> Any:
        state = self._source()
        state.forget_choices(self._seat)
        if self._resamples:
            getattr(usercode.unwrapped(state.env), RESAMPLE)(self._seat, self._dice.numpy)
        elif self._pools:
            self._has_redealt |= piles.redeal(usercode.unwrapped(state.env), self._pools, self._random)
        return _Alternating(state, self._random) if any(self._alternates) else state

    def has_chance(self) -> bool:
        return self._has_redealt or self._dice.position() != self._start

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
        self.legal_actions, self.returns = match.legal_actions, match.returns

    def apply(self, action: int) -> None:
        match = self._match
        _play_round(match, action, self._random)
        if match.player != OVER:
            match.forget_choices((self.player + 1) % match.seats)
        self.player = match.player
