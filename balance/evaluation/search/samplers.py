"""Sampling states for tree search: copies of the real state, with any hidden information drawn again."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from random import Random
from typing import Any

from balance.agents.agent import Search
from balance.agents.policy import Policy
from balance.agents.search.policy import SearchPolicy
from balance.agents.search.records import Records
from balance.agents.search.state import OVER, Sampler, State
from balance.evaluation.search.belief import Belief, Stuck
from balance.evaluation.search.copies import Copier, Frozen, Load, can_resample, copying, resampled
from balance.evaluation.search.generators import Generators
from balance.evaluation.search.worlds import DoesNotRepeat, History, Opener, view
from balance.game.match import Match
from balance.game.protocol import Game, Searchable
from balance.params import Values

_HORIZON_IN_TURNS, _HORIZON = 400, 100  # moves
_MOOT_TRIALS, _OTHERS_CHOICES = 2, 6
_FEWEST_WORLDS = 12


def policy(
    game: Game, search: Search, values: Values, max_steps: int, records: Records, look_ahead: float = math.inf
) -> Policy:
    """Return the search policy for one episode of a game at these values. `look_ahead` is in steps."""
    horizon = int(min(_HORIZON_IN_TURNS if game.is_turn_based else _HORIZON, look_ahead))
    if isinstance(game, Searchable):
        return game.search_policy(values, records, search.budget, horizon)
    generators, opener, alternates = Generators(), Opener(game, values, max_steps), list[bool]()
    belief = None if search.proposals is None else Belief(search.proposals, generators)

    @contextmanager
    def samplers(state: Any, random: Random) -> Iterator[Sampler]:
        with opener.leaving_alone(state), copying(game, values, search.replays, generators) as copier:
            generators.seed(random.getrandbits(31))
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


def _of_worlds(history: History, copier: Copier, belief: Belief, state: Any, search: Search) -> list[Load]:
    """Return functions that each load a state which fits all that the player has seen.

    Such states are slow to find, so there may be fewer than search has playouts.
    """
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
    return loads or [copier.of(partial(history.state_of, world, copier.generators, stop)) for world in worlds]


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
        """Prepare to sample states for one move's search. Each function in `loads` returns a state.

        `alternates` caches a single boolean for the whole episode: whether simultaneous moves can be searched
        as if the players took turns.
        """
        self._source, self._loads, self._seat = loads[0], itertools.cycle(loads), state.player
        self._generators, self._random, self._start = copier.generators, random, copier.generators.position()
        self._may_be_moot, self._alternates = state.is_simultaneous and not search.replays, alternates
        self._has_worlds = search.proposals is not None
        self._resamples = not self._has_worlds and can_resample(state)
        self._as_bytes, self.hides_moves = game.spaces.as_bytes, search.hides_moves

    def __call__(self) -> Any:
        if self._resamples:
            state = resampled(self._source, self._seat, self._generators.numpy)
        else:
            state = next(self._loads)()
            state.forget_choices(self._seat)
        return _Alternating(state, self._random) if any(self._alternates) else state

    def sight(self, state: State) -> object:
        seen = state.observation(state.player)
        return seen if seen is None else self._as_bytes(seen)

    def has_chance(self) -> bool:
        return self._has_worlds or self._generators.position() != self._start

    def is_moot(self, actions: Sequence[int]) -> bool:
        """Return whether all actions lead to the same state, as when the game ignores this player's move."""
        if not self._may_be_moot:
            return False
        seeds = [self._random.getrandbits(31) for _ in range(_MOOT_TRIALS)]
        if all(self._are_alike(seed, [(action, seed) for action in actions]) for seed in seeds):
            return True
        if not self._alternates:
            tried = [(actions[choice % len(actions)], choice) for choice in range(_OTHERS_CHOICES)]
            pairs = [[(own, choice), (own, choice + _OTHERS_CHOICES)] for own, choice in tried]
            self._alternates.append(all(self._are_alike(seeds[0], pair) for pair in pairs))
        return False

    def _are_alike(self, seed: int, rounds: list[tuple[int, int]]) -> bool:
        """Return whether all `rounds` lead to the same state.

        Each is a pair: this player's action, and a seed for the other players' random actions.
        """
        first = self._after(seed, *rounds[0])
        return all(self._after(seed, *other) == first for other in rounds[1:])

    def _after(self, seed: int, action: int, choice: int) -> bytes:
        self._generators.seed(seed)
        state = self._source()
        state.forget_choices(self._seat)
        _play_round(state, action, Random(choice))
        return Frozen((state.env, state.totals), self._generators).content


def _play_round(match: Match, action: int, random: Random) -> None:
    """Play one round of simultaneous moves: `action` for the player to move, and random ones for the rest."""
    match.apply(action)
    while match.is_choosing:
        match.apply(random.choice(match.legal_actions()))


class _Alternating:
    """Presents a simultaneous-move game to tree search as if the players took turns.

    In each round, search chooses one player's action, and the others act at random.
    """

    is_simultaneous = False

    def __init__(self, match: Match, random: Random) -> None:
        self._match, self._random = match, random
        self.player, self.best_return = match.player, match.best_return
        self.legal_actions, self.returns = match.legal_actions, match.returns
        self.observation = match.observation

    def apply(self, action: int) -> None:
        match = self._match
        _play_round(match, action, self._random)
        if match.player != OVER:
            match.forget_choices((self.player + 1) % match.seats)
        self.player = match.player
