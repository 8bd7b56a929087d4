"""Sampling what may be hidden from a player, by Markov chain Monte Carlo over the game's random draws.

Each proposal changes some of the draws and replays the episode. It is accepted only if the player sees
exactly what they saw in the real episode.
"""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from balance.errors import Failure
from balance.evaluation.search.generators import Generators
from balance.evaluation.search.tape import Address, Draw, Tape
from balance.evaluation.search.worlds import MOVE, History, World

_SEED = (-1, 0, 0)  # the address of the episode's seed, which stands for any draws that are not taped
_FEW_PLACES = 12  # in a shuffle, among which each pair is judged by itself
_CLEARING_TRIALS = 4
_MOST_STEPS = 150_000  # of replays, for one world


class Stuck(Failure):
    """No other outcome of the game's random draws was found that fits what the player has seen."""

    def __init__(self) -> None:
        super().__init__("search could not resample what its player has not seen")


class _Edit(NamedTuple):
    address: Address
    place: int = 0  # the element that is drawn again, or the new seed
    other: int | None = None  # in a shuffle, the place that it swaps with


class _Shuffle:
    """Tracks which positions in a shuffled list, such as a deck, can swap without the player noticing.

    Any two in `loose` can, unless that pair is in `apart`.
    """

    def __init__(self, count: int) -> None:
        self.loose, self.suspects = list(range(count)), list[int]()
        self.apart: set[frozenset[int]] = set()

    def swaps(self, order: list[int], random: Random) -> Iterator[tuple[int, int]]:
        """Yield pairs of positions to swap, which reshuffle the items that the player has not seen."""
        if self.apart:
            for count, place in enumerate(self.loose, 1):
                partners = [each for each in self.loose[:count] if frozenset((place, each)) not in self.apart]
                if (other := random.choice(partners)) != place:
                    yield place, other
            return
        # From sorted cards, so that the same seed gives the same result whatever the true order.
        held = {place: order[place] for place in sorted(self.loose)}
        where = {card: place for place, card in held.items()}
        for place, card in zip(list(held), random.sample(sorted(where), len(where)), strict=True):
            if (other := where[card]) != place:
                held[other], where[held[place]] = held[place], other
                yield place, other

    def blame(self, place: int, other: int) -> None:
        """Record that the player would notice if these two positions in the shuffled list were swapped.

        In a long list, both positions are set aside, to be tested one by one later.
        """
        if self.apart or len(self.loose) <= _FEW_PLACES:
            self.apart.add(frozenset((place, other)))
            self.loose, self.suspects = self.loose + self.suspects, []
        else:
            self.loose = [each for each in self.loose if each not in (place, other)]
            self.suspects += place, other


class Belief:
    """Samples outcomes of a game's random draws that fit all that one player has seen in an episode.

    Draws that the player has not seen are resampled freely. The others change by small MCMC steps, with
    `proposals` attempts for each.
    """

    _history: History
    world: World  # the Markov chain's current one

    def __init__(self, proposals: int, generators: Generators) -> None:
        self.proposals, self._generators, self._random = proposals, generators, generators.python
        self._seen: set[tuple[Address, int]] = set()
        self._shuffles: dict[tuple[Address, int], _Shuffle] = {}
        self._fitting_seeds: list[int] = []  # seeds that fitted at the last move
        self.replays = self._turns = 0

    @property
    def needs_seed(self) -> bool:
        """Whether sampling must try new episode seeds, because the player saw an unrecorded random draw."""
        return (_SEED, 0) in self._seen

    def worlds(self, history: History, most_steps: int = _MOST_STEPS) -> Iterator[tuple[World, Any]]:
        """Endlessly yield random draws that fit the player's history, each with the state that they give.

        A state is valid until the next is yielded. Raises Stuck if one takes over `most_steps` steps to find.
        """
        self.follow(history, most_steps)
        self.settle()
        proposals = self.proposals * len(self._noticed())
        likely = self._fitting_seeds if len(history.views) > self._turns else []
        self._fitting_seeds, self._turns = [], len(history.views)
        while True:
            self.propose(proposals)
            while self.needs_seed:
                if self._keep([_Edit(_SEED, likely.pop()) if likely else self._new_seed()]):
                    break
            state = self.settle()
            self._fitting_seeds.append(self.world.seed)
            yield self.world, state
            proposals, self._start = min(proposals, self.proposals), history.steps

    def follow(self, history: History, most_steps: int) -> None:
        """Restart sampling from the real episode in `history`.

        `most_steps` limits how many game steps may be replayed to find a sample.
        """
        self._history, self.world, self._most_steps = history, history.truth, most_steps
        self._start = history.steps

    def copy(self) -> "Belief":
        """Return a new sampler with the same knowledge of which random draws the player has seen."""
        other = Belief(self.proposals, self._generators)
        other._seen, other._shuffles = set(self._seen), copy.deepcopy(self._shuffles)
        return other

    def round_start(self) -> Address | None:
        """Return the key of this round's first hidden move among the recorded random draws, or None.

        Other players' moves are recorded as if they were random draws.
        """
        start, turns = None, len(self._history.views) - 1
        for address, draw in reversed(list(self._history.truth.draws.items())):
            is_unseen = address[0] == turns and draw.call == MOVE and (address, 0) not in self._seen
            if not (is_unseen and draw.value[1] < self._history.seat):
                break
            start = address
        return start

    def settle(self) -> Any:
        """Resample every random draw that the player is not known to have seen, and return the new state."""
        while True:
            edits = self._all_edits()
            world, state = self._try(edits, {})
            if state is None:
                self._blame(edits, world)
                continue
            self.world = world
            if not self._clear_suspects():
                return state

    def propose(self, count: int) -> None:
        """Try `count` small changes to the random draws that the player has at least partly seen.

        A change is kept only if the player's observations stay the same.
        """
        noticed, random = self._noticed(), self._random
        for _ in range(count if noticed else 0):
            address, place = random.choice(noticed)
            if (draw := self.world.draws.get(address)) and draw.kind == "order":
                places = range(len(draw.value))
                edits = [_Edit(address, place % len(places), random.choice(places))]
                while random.random() < 0.3:
                    edits.append(_Edit(address, random.choice(places), random.choice(places)))
            else:  # alone, or with some or all of the same move's, as for two rolls whose sum was seen
                share = random.choice((0.0, 0.5, 1.0))
                peers = [each for each in self._seen - {(address, place)} if each[0][:2] == address[:2]]
                edits = [_Edit(address, place)]
                edits += [_Edit(*each) for each in sorted(peers) if random.random() < share]
            self._keep(edits)

    def _noticed(self) -> list[tuple[Address, int]]:
        noticed = sorted(self._seen - {(_SEED, 0)})
        for (address, count), shuffle in self._shuffles.items():
            free = set(shuffle.loose).difference(*shuffle.apart)
            noticed += [(address, place) for place in range(count) if place not in free]
        return noticed

    def _new_seed(self) -> _Edit:
        return _Edit(_SEED, self._random.getrandbits(31))

    def _shuffle_at(self, address: Address, draw: Draw) -> _Shuffle:
        if (key := (address, len(draw.value))) not in self._shuffles:
            self._shuffles[key] = _Shuffle(len(draw.value))
        return self._shuffles[key]

    def _all_edits(self) -> list[_Edit]:
        edits = [] if self.needs_seed else [self._new_seed()]
        for address, draw in self.world.draws.items():
            if draw.kind == "order":
                swaps = self._shuffle_at(address, draw).swaps(draw.value, self._random)
                edits += [_Edit(address, *pair) for pair in swaps]
            else:
                places = range(draw.value.size if draw.kind == "array" else 1)
                edits += [_Edit(address, place) for place in places if (address, place) not in self._seen]
        return edits

    def _try(self, edits: Sequence[_Edit], donor: Any) -> tuple[World, Any]:
        """Replay the episode with `edits` made to its random draws. Return those draws and the final state.

        If the player would see a difference, the replay stops there and the state is None.
        """
        if self._history.steps - self._start > self._most_steps:
            raise Stuck
        seed, draws, stale = self.world.seed, dict(self.world.draws), defaultdict(list)
        for address, place, other in edits:
            draw = draws.get(address)
            if address == _SEED:
                seed = place
            elif draw and other is not None and draw.kind == "order" and max(place, other) < len(draw.value):
                if draw is self.world.draws[address]:
                    draws[address] = draw = draw._replace(value=list(draw.value))
                draw.value[place], draw.value[other] = draw.value[other], draw.value[place]
            elif draw and (draw.kind == "whole" or (draw.kind == "array" and place < draw.value.size)):
                stale[address].append(place)
        self.replays += 1
        state = self._history.replay(seed, tape := Tape(draws, stale, donor, self._generators), self._random)
        return World(seed, tape.made), state

    def _keep(self, edits: Sequence[_Edit]) -> bool:
        world, state = self._try(edits, {})
        if state is not None:
            self.world = world
        return state is not None

    def _blame(self, edits: list[_Edit], failed: World) -> None:
        edits = [edit for edit in edits if edit.address == _SEED or edit.address in failed.draws]
        if not edits:
            raise Stuck  # even the world as it was does not fit, so the game does not repeat itself
        fits, fails = 0, len(edits)
        while fails - fits > 1:
            middle = (fits + fails) // 2
            if self._try(edits[:middle], failed.draws)[1] is None:
                fails = middle
            else:
                fits = middle
        address, place, other = edits[fails - 1]
        if other is None:
            self._seen.add((address, 0 if address == _SEED else place))
        else:
            self._shuffle_at(address, self.world.draws[address]).blame(place, other)

    def _clear_suspects(self) -> bool:
        """Test whether the player really saw the items of a shuffled list that they may have seen.

        Those that prove unseen can be reshuffled from now on. Returns whether there were any to test.
        """
        suspected = [(address, each) for (address, _), each in self._shuffles.items() if each.suspects]
        for address, shuffle in suspected:
            for place in shuffle.suspects:
                partners = self._random.sample(shuffle.loose, _CLEARING_TRIALS)
                if all(self._keep([_Edit(address, place, other)]) for other in partners):
                    shuffle.loose.append(place)
            shuffle.suspects = []
        return bool(suspected)
