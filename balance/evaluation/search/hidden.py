"""Whether a copy of a game would show search what its player cannot know.

Two states are twins if they came from one state, or from two seeds, and look the same to the player. If twins
play out differently under the same dice and moves, something is hidden. Where that is only the order of some
piles, or which of them holds which cards, search deals those anew.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from random import Random
from typing import Any, NamedTuple

from balance import usercode
from balance.agents.agent import Place, Pool
from balance.agents.search.state import OVER
from balance.caveats import Caveat
from balance.evaluation.search import piles
from balance.evaluation.search.copies import Frozen
from balance.evaluation.search.dice import Dice, keeping_globals
from balance.evaluation.search.samplers import view
from balance.game.protocol import Game
from balance.isolation.child import heartbeat
from balance.seeds import validation_seeds

_EPISODES, _DECISIONS, _MOVES = 3, 16, 60
_MOST_ROLLS, _MOST_CHOICES, _TWINS, _FUTURES = 300, 12, 4, 3
_HARMLESS = {("_np_random_seed",)}  # which Gymnasium keeps
Opener = Callable[[int], AbstractContextManager[Any]]  # from a seed to an episode's first state


class Hidden(NamedTuple):
    """What to deal anew for each seat, and the doubts that remain."""

    pools: tuple[tuple[Pool, ...], ...]
    caveats: list[Caveat]


def unchecked(game: Game, opened: Opener) -> Hidden:
    """Return what can be done for a game that cannot be examined."""
    with opened(0) as state:
        decks = tuple(piles.named_as_decks(usercode.unwrapped(state.env)))
        return Hidden((decks,) * state.seats, [Caveat("search_may_see", game=game.name)])


def find(game: Game, opened: Opener) -> Hidden:
    """Examine a game that can be copied."""
    by_name = unchecked(game, opened)
    with keeping_globals():
        seats = [_Examiner(game, opened, seat) for seat in range(len(by_name.pools))]
    pools = tuple(
        piles.merged([*each.pools, *(decks if each.is_unsure else ())])
        for each, decks in zip(seats, by_name.pools, strict=True)
    )
    dealt = sorted({piles.label(place) for own in pools for pool in own for place in pool})
    caveats = [Caveat("search_redeals", piles=dealt)] * bool(dealt)
    if secrets := sorted({piles.label(place) or "its state" for each in seats for place in each.secrets}):
        caveats.append(Caveat("search_sees", game=game.name, places=secrets))
    elif any(each.is_unsure for each in seats):
        caveats += by_name.caveats
    return Hidden(pools, caveats)


class _Examiner:
    """Making one looks for twins from one seat."""

    def __init__(self, game: Game, opened: Opener, seat: int) -> None:
        self._game, self._seat, self._dice = game, seat, Dice()
        self.pools: list[Pool] = []
        self.secrets: set[Place] = set()
        self.is_unsure = False  # the dice gave so many sights that no twins were found

        def start(seed: int) -> Frozen:
            with opened(seed) as state:
                return Frozen(state, self._dice)

        seeds = validation_seeds(_MOST_ROLLS).tolist()
        self.is_unsure |= not self._compare(self._branch(start(seed), None, 0, 0) for seed in seeds)
        for seed in seeds[:_EPISODES]:
            self._walk(start(seed), seed)

    def _walk(self, frozen: Frozen, seed: int) -> None:
        action, random = None, Random(seed)
        for _ in range(_DECISIONS):
            rolls = (self._branch(frozen, action, roll, 0) for roll in range(_MOST_ROLLS))
            self.is_unsure |= not self._compare(rolls)
            if self._game.players > 1:
                self._compare(self._branch(frozen, action, 0, choice) for choice in range(_MOST_CHOICES))
            state = self._branch(frozen, action, random.getrandbits(31), random.getrandbits(31))
            if state.player != self._seat:
                return
            frozen, action = Frozen(state, self._dice), random.choice(state.legal_actions())

    def _branch(self, frozen: Frozen, action: int | None, roll: int, choice: int) -> Any:
        """The state at the seat's next move."""
        self._dice.seed(roll)
        state, choose = frozen(), Random(choice).choice
        if action is not None:
            state.apply(action)
        for _ in range(_MOVES):
            if state.player in (self._seat, OVER):
                break
            state.apply(choose(state.legal_actions()))
        if state.player == self._seat:
            state.forget_choices(self._seat)
        heartbeat.count += 1
        return state

    def _compare(self, states: Iterator[Any]) -> bool:
        """Returns whether any were twins."""
        first: dict[object, Frozen] = {}
        twins = 0
        for state in states:
            frozen = Frozen(state, self._dice)
            other = first.setdefault(
                None if state.player == OVER else view(self._game, state, self._seat), frozen
            )
            if other is not frozen:
                twins += 1
                if other.content != frozen.content and state.player != OVER:
                    self._explain(other, frozen)
                if twins == _TWINS:
                    break
        return bool(twins)

    def _explain(self, first: Frozen, second: Frozen) -> None:
        if self._play_alike(first, second):
            return
        state = second()
        ours, theirs = usercode.unwrapped(first().env), usercode.unwrapped(state.env)
        pools = piles.pools(ours, theirs)
        for place in itertools.chain(*pools):
            piles.fill(piles.at(theirs, place), list(piles.at(ours, place)))
        self.pools += pools
        if not self._play_alike(first, Frozen(state, self._dice)):
            self.secrets |= set(piles.differences(ours, theirs)) - _HARMLESS or {()}

    def _play_alike(self, first: Frozen, second: Frozen) -> bool:
        return all(self._future(first, seed) == self._future(second, seed) for seed in range(_FUTURES))

    def _future(self, frozen: Frozen, seed: int) -> list[object]:
        self._dice.seed(seed)
        state, choose, seen = frozen(), Random(seed).choice, list[object]()
        for _ in range(_MOVES):
            if state.player == OVER:
                return [*seen, tuple(state.returns())]
            seen.append(view(self._game, state, self._seat) if state.player == self._seat else state.player)
            state.apply(choose(state.legal_actions()))
            heartbeat.count += 1
        return seen
