"""Testing whether tree search would see hidden information, and choosing a sampling method that hides it.

The test uses "twins": two states that look the same to a player, but play out differently. A method passes if
its samples do not reveal which twin is the real state.
"""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any, NamedTuple

from balance import usercode
from balance.agents.search.state import OVER
from balance.evaluation.search.belief import Belief, Stuck
from balance.evaluation.search.copies import Copier, Load, can_resample, resampled
from balance.evaluation.search.worlds import MOVE, History, Opener, World, view
from balance.game.protocol import Restorable
from balance.isolation.child import heartbeat
from balance.seeds import validation_seeds

PROPOSALS = (0, 6, 30)  # the values of `Belief.proposals` to try, cheapest first
_SEEDS = validation_seeds(300).tolist()
_WALKS, _WALK_MOVES, _WALK_STEPS, _TWINS_OF_A_WALK, _TWIN_PROPOSALS = 8, 120, 12_000, 4, 24
_MOST_STEPS, _MOST_STEPS_FOR_A_SEED = 60_000, 6_000  # for one world; well within what play allows
_EARLY_MOVES, _TWINS_AT_A_MOVE, _MOST_CANDIDATES, _CANDIDATE_STEPS = 24, 24, 100, 4000
_SIBLING_WALKS, _SIBLING_MOVES, _SIBLINGS, _SIBLING_TWINS = 3, 60, 200, 3
_FUTURES, _FUTURE_MOVES = 3, 50
_MOST_TESTED, _SETTLINGS, _FEWEST_ROUNDS, _ROUNDS = 20, 10, 4, 40
_MOST_REPLAYS = 40_000
_EVIDENCE = 3.3  # standard errors


class Finding(NamedTuple):
    """The method chosen for sampling a game's states in tree search, and whether it may reveal secrets."""

    proposals: int | None = None  # of a belief; None if copies of the true state will do
    hides_moves: bool = False
    doubt: str = ""  # "sees" if every way leaked, "unsure" if none could be shown not to


class _Twin(NamedTuple):
    state: Load
    history: History | None = None  # whose truth it is, if it can be replayed
    belief: Belief | None = None


def find(opener: Opener, copier: Copier, can_replay: bool) -> Finding:
    """Return the cheapest way for tree search to sample states without seeing what a player cannot.

    Each way is tested from every player's point of view. If none passes, the result says so.
    """
    seats = [_Examiner(opener, copier, seat, can_replay) for seat in range(opener(0).seats)]
    copies_leak = any(each.leaks(None) for each in seats)
    if not copies_leak and not any(each.is_unsure for each in seats):
        return Finding()
    efforts = PROPOSALS[1:] if any(each.sees_in_part for each in seats) else PROPOSALS
    for proposals in efforts if can_replay and not any(each.is_stuck for each in seats) else ():
        with suppress(Stuck):
            if not any(each.leaks(proposals) for each in seats):
                return Finding(proposals, any(each.hides_moves for each in seats))
    return Finding(doubt="sees" if copies_leak else "unsure")


class _Examiner:
    """Tests whether tree search would see information that is hidden from one player.

    It uses "twins": pairs of states that look the same to that player, yet play out differently.
    """

    def __init__(self, opener: Opener, copier: Copier, seat: int, can_replay: bool) -> None:
        self._opener, self._copier, self._seat = opener, copier, seat
        self._game, self._generators = opener.game, copier.generators
        self._pairs: list[tuple[_Twin, _Twin, int]] = []  # with the seed of a future in which they differ
        self._compared = self._steps = self._replays = 0  # futures, their moves, and replays in tests
        self.is_stuck = self.hides_moves = self.sees_in_part = self.is_unsure = self._needs_seed = False
        if can_replay:
            self._from_beliefs()
            self._from_seeds()
        if self._needs_seed or self.is_stuck or not can_replay:
            self._from_siblings()
        if can_resample(opener(0)):
            self.is_unsure = False  # its author has said what is hidden
        Random(0).shuffle(self._pairs)

    def _walk(self, seed: int, own: int, others: int, most: int) -> Iterator[tuple[Any, list[int]]]:
        """Play at random, and yield the state and the moves so far at each turn of the player under test.

        `seed` is the episode's. `own` seeds that player's choices, and `others` the other players'.
        """
        choosers, moves = (Random(others).choice, Random(own + 1).choice), list[int]()
        with suppress(*usercode.FAILURES):  # it will fail again in the episodes that count
            state = self._opener(seed)
            while state.player != OVER and len(moves) < most:
                if is_own := state.player == self._seat:
                    yield state, list(moves)
                moves.append(choosers[is_own](state.legal_actions()))
                state.apply(moves[-1])
                heartbeat.count += 1

    def _from_beliefs(self) -> None:
        """Find pairs of states that look alike to the player but differ, by resampling unseen draws."""
        steps = 0
        for number, seed in enumerate(_SEEDS[:_WALKS]):
            if steps > _WALK_STEPS and number > 1:
                return
            turns = [moves for _, moves in self._walk(seed, seed, seed, _WALK_MOVES >> (number % 2))]
            chosen = Random(seed).sample(turns, min(len(turns), _TWINS_OF_A_WALK))
            belief = Belief(0, self._generators)
            for moves in turns:
                self._generators.seed(seed + len(moves))
                history = History(self._opener, self._seat, seed, moves)
                try:
                    self._follow(belief, history, moves in chosen or moves is turns[-1])
                except Stuck:
                    self.is_stuck = True
                    return
                finally:
                    self._needs_seed |= belief.needs_seed
                steps += history.steps

    def _follow(self, belief: Belief, history: History, is_compared: bool) -> None:
        belief.follow(history, _MOST_STEPS)
        belief.settle()
        if not is_compared:
            return
        most_steps = _MOST_STEPS_FOR_A_SEED if belief.needs_seed else _MOST_STEPS
        settled, _ = next(belief.worlds(history, most_steps))
        self.hides_moves |= _moves_of(settled) != _moves_of(history.truth)
        belief.follow(history, _MOST_STEPS)
        belief.propose(_TWIN_PROPOSALS)
        self.sees_in_part |= bool(belief.world.differences(history.truth) - {"order"})
        for world in (settled, belief.world):
            if world.seed != history.truth.seed or world.differences(history.truth):
                self._compare(self._twin(history, history.truth, belief), self._twin(history, world, belief))

    def _twin(self, history: History, world: World, belief: Belief | None = None) -> _Twin:
        history = copy.copy(history)
        history.truth = world
        known = belief.copy() if belief else Belief(0, self._generators)
        return _Twin(partial(history.state_of, world, self._generators), history, known)

    def _from_seeds(self) -> None:
        """Search many seeds' episodes for pairs of states that look alike to the player but differ."""
        first: dict[int, tuple[int, list[int]]] = {}
        found, at_move = [], Counter[int]()
        for seed in _SEEDS:
            key, unmatched = seed % 2, 0
            walk = self._walk(seed, seed % 2, seed if seed % 3 else 0, _EARLY_MOVES)
            for turn, (state, moves) in enumerate(walk):
                key = hash((key, view(self._game, state, self._seat)))
                other = first.setdefault(key, (seed, moves))
                if other[0] != seed and at_move[turn] < _TWINS_AT_A_MOVE:
                    at_move[turn] += 1
                    found.append((other, (seed, moves)))
                unmatched += other[0] == seed
                if unmatched > 2 or at_move[_EARLY_MOVES // 4] == _TWINS_AT_A_MOVE:
                    break
        budget = self._steps + _CANDIDATE_STEPS
        for pair in Random(0).sample(found, min(len(found), _MOST_CANDIDATES)):
            if self._steps > budget:
                break
            ours, theirs = (History(self._opener, self._seat, *each) for each in pair)
            self._compare(self._twin(ours, ours.truth), self._twin(theirs, theirs.truth))

    def _from_siblings(self) -> None:
        """Find pairs of states that look alike to the player but differ, by playing a move with many seeds.

        This works even in a game whose random draws cannot be recorded.
        """
        if self._copier.replays:
            self.is_unsure = True
            return
        self._compare_siblings(lambda number: self._next_turn(self._opener(_SEEDS[number]), None, 0))
        for seed in _SEEDS[:_SIBLING_WALKS]:
            state, random = self._next_turn(self._opener(seed), None, seed), Random(seed)
            for _ in range(_SIBLING_MOVES):
                if state.player != self._seat or self.is_unsure:
                    break
                load, action = self._copier.saved(state), random.choice(state.legal_actions())
                self._compare_siblings(partial(self._child, load, action))
                state = self._child(load, action, random.getrandbits(31))

    def _child(self, load: Load, action: int, seed: int) -> Any:
        self._generators.seed(seed)
        return self._next_turn(load(), action, seed)

    def _next_turn(self, state: Any, action: int | None, seed: int) -> Any:
        choose = Random(seed).choice
        with suppress(*usercode.FAILURES):
            if action is not None:
                state.apply(action)
            for _ in range(_FUTURE_MOVES):
                if state.player in (self._seat, OVER):
                    break
                state.apply(choose(state.legal_actions()))
        heartbeat.count += 1
        return state

    def _compare_siblings(self, sibling: Callable[[int], Any]) -> None:
        first: dict[object, Load] = {}
        twins = 0
        for number in range(_SIBLINGS):
            if (state := sibling(number)).player != self._seat:
                continue
            seen, load = view(self._game, state, self._seat), self._copier.saved(state)
            if (other := first.setdefault(seen, load)) is not load:
                self._compare(_Twin(other), _Twin(load), 1)
                if (twins := twins + 1) == _SIBLING_TWINS:
                    return
        if len(first) > 1 and not twins:
            game = self._game
            self.is_unsure |= not (isinstance(game, Restorable) and game.shows_all(list(first.values())))

    def _compare(self, first: _Twin, second: _Twin, futures: int = _FUTURES) -> None:
        loads = [self._copier.of(twin.state) for twin in (first, second)]
        for _ in range(futures):
            self._compared += 1
            if self._future(loads[0], self._compared) != self._future(loads[1], self._compared):
                self._pairs.append((first, second, self._compared))
                return

    def _future(self, load: Load, seed: int) -> list[object]:
        """Play on at random, and return what the player sees at each turn, then the final scores."""
        self._generators.seed(seed)
        state, choose, seen = load(), Random(seed).choice, list[object]()
        state.forget_choices(self._seat)
        with suppress(*usercode.FAILURES):
            for _ in range(_FUTURE_MOVES):
                state.apply(choose(state.legal_actions()))
                heartbeat.count += 1
                self._steps += 1
                if state.player == OVER:
                    return [*seen, tuple(state.totals)]
                if state.player == self._seat:
                    seen.append(view(self._game, state, self._seat))
        return seen

    def leaks(self, proposals: int | None) -> bool:
        """Return whether the states that tree search samples reveal information hidden from the player.

        `proposals` is the number of MCMC proposals to sample with. With None, the samples are copies of the
        real state.
        """
        pairs = self._pairs
        if proposals is not None:  # a world with no draws is only a new seed, which owes nothing to the truth
            pairs = [pair for pair in pairs if pair[0].history and pair[0].history.truth.draws]
        pooled: list[int] = []
        for pair in pairs[:_MOST_TESTED]:
            signs: list[int] = []
            for sign in self._resemblances(*pair, proposals):
                signs.append(sign)
                if _is_significant(signs):
                    return True
                if len(signs) >= _FEWEST_ROUNDS and sum(signs) <= len(signs) / 4:
                    break
            pooled += signs[:_FEWEST_ROUNDS]
            if _is_significant(pooled):
                return True
        return False

    def _resemblances(self, first: _Twin, second: _Twin, future: int, proposals: int | None) -> Iterator[int]:
        """Repeatedly test whether samples drawn from two look-alike states reveal which they came from.

        Yields 1 if the samples play out more like their own source state, -1 if more like the other state,
        and 0 for a tie.
        """
        twins = first, second
        one, other = (self._future(self._copier.of(twin.state), future) for twin in twins)
        for twin in twins:
            if proposals is not None and twin.belief and twin.history:
                twin.belief.follow(twin.history, _MOST_STEPS)
                for _ in range(_SETTLINGS):  # as in play, where it comes to hold more draws fixed
                    twin.belief.settle()
        for number in range(_ROUNDS):
            seed = (future << 8) + number
            ours, theirs = (self._future(self._drawn(twin, proposals, seed), future) for twin in twins)
            own = _agreement(ours, one) + _agreement(theirs, other)
            crossed = _agreement(ours, other) + _agreement(theirs, one)
            yield (own > crossed) - (own < crossed)

    def _drawn(self, twin: _Twin, proposals: int | None, seed: int) -> Load:
        """Return a function that loads a state, sampled as tree search would if `twin` were real."""
        self._generators.seed(seed)
        if proposals is not None and twin.belief and twin.history:
            twin.belief.proposals = proposals
            before = twin.belief.replays
            world, _ = next(twin.belief.worlds(twin.history, _MOST_STEPS))
            self._replays += twin.belief.replays - before
            if self._replays > _MOST_REPLAYS:  # a test that cannot be finished is not passed
                raise Stuck
            return self._copier.of(partial(twin.history.state_of, world, self._generators))
        return self._copier.of(partial(resampled, self._copier.of(twin.state), self._seat, seed))


def _is_significant(signs: list[int]) -> bool:
    return sum(signs) > _EVIDENCE * math.sqrt(sum(map(abs, signs)))


def _moves_of(world: World) -> list[object]:
    return [draw.value for draw in world.draws.values() if draw.call == MOVE]


def _agreement(first: list[object], second: list[object]) -> int:
    """Return for how many turns two sequences of observations stay the same."""
    unlike = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(unlike, _FUTURE_MOVES)
