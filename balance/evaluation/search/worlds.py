"""Possible worlds: the ways an episode may have gone, given all that one player has done and seen in it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np

from balance import usercode
from balance.agents.search.state import OVER
from balance.errors import InputError
from balance.evaluation.search import tape as tapes
from balance.evaluation.search.generators import Generators, keeping_globals
from balance.evaluation.search.tape import Address, Draw, Tape, Taping
from balance.game.protocol import Game
from balance.isolation.child import heartbeat
from balance.params import Values
from balance.seeds import seed_globals

MOVE = "move"  # the call of a draw that is another player's choice
_MOST_MOVES_OF_OTHERS = 1000  # in a row


def view(game: Game, state: Any, seat: int) -> object:
    """Return all that player `seat` can see of a state, as a value that can be compared and hashed."""
    legal = tuple(state.legal_actions()) if state.player == seat else ()
    seen = state.observation(seat)
    return state.player, legal, seen if seen is None else game.spaces.as_bytes(seen), state.totals[seat]


class DoesNotRepeat(InputError):
    """The same seed and moves gave a different episode, so the game cannot be replayed."""

    def __init__(self, game: Game) -> None:
        super().__init__(f"{game.name} does not repeat itself, so search cannot replay it")


class World(NamedTuple):
    """A seed and a set of random draws, which together with the player's own moves decide an episode."""

    seed: int
    draws: Mapping[Address, Draw]

    def differences(self, other: "World") -> set[str]:
        """Return the kinds of random draw, such as "order" for a shuffle, on which two episodes differ."""
        shared = ((draw, other.draws[at]) for at, draw in self.draws.items() if at in other.draws)
        return {ours.kind for ours, theirs in shared if not np.array_equal(ours.value, theirs.value)}


class Opener:
    """Starts episodes of a game for search. Each call makes a new env, and closes the one before."""

    def __init__(self, game: Game, values: Values, max_steps: int) -> None:
        self.game, self._values, self._max_steps, self._stack = game, values, max_steps, ExitStack()
        self._taping: Taping | None = None
        self.close = self._stack.close

    def __call__(self, seed: int) -> Any:
        """Return the first state of a new episode with this seed, before anyone has moved."""
        self.close()
        seed_globals(seed)
        return self._stack.enter_context(self.opened(seed))

    @contextmanager
    def opened(self, seed: int) -> Iterator[Any]:
        """Yield the first state of a new env, which stays open in the block even if others are made."""
        with self.game.make(self._values) as env:
            yield self.game.first_state(env, seed, self._max_steps)

    def replayed(self, seed: int, moves: Sequence[int], seen: object) -> Any:
        """Replay `moves` from `seed`, and return the resulting state.

        Raises DoesNotRepeat unless the player to move then sees exactly `seen`.
        """
        state = self(seed)
        for move in moves:
            if state.player != OVER:
                state.apply(move)
        if state.player == OVER or view(self.game, state, state.player) != seen:
            raise DoesNotRepeat(self.game)
        return state

    @contextmanager
    def leaving_alone(self, state: Any) -> Iterator[None]:
        """Let a `with` block play copies of the game without disturbing the real game's randomness."""
        space = getattr(state.env, "action_space", None)  # all envs of a class may share its generator
        members = {} if callable(space) else getattr(space, "__dict__", {})
        kept = dict(members)
        try:
            with keeping_globals(), closing(self):
                yield
        finally:
            members.update(kept)

    def taping(self) -> Taping:
        """Return a context manager within which the game's random draws can be recorded and replayed."""
        if self._taping is None:
            self._taping = Taping(type(usercode.unwrapped(self(0).env)).__module__.partition(".")[0])
        return self._taping


class History:
    """What one player has done and seen so far in an episode. Making one replays that episode."""

    def __init__(self, opener: Opener, seat: int, seed: int, moves: Sequence[int]) -> None:
        self._opener, self.seat, self.views, self._own = opener, seat, list[object](), list[int]()
        self.game, self.steps = opener.game, 0  # in all its replays, and one more for each
        tape, others, taping = Tape({}, {}, {}, None), 0, opener.taping()
        with taping, tapes.playing(tape):
            state = opener(seed)
            for move in moves:
                if state.player == OVER:
                    raise DoesNotRepeat(opener.game)
                if state.player == seat:
                    self.views.append(view(opener.game, state, seat))
                    self._own.append(move)
                    tape.go_to(len(self._own), others := 0)
                else:
                    tape.go_to(len(self._own), others := others + 1)
                    tape.take(MOVE, partial(_chosen, state, move), "whole")
                state.apply(move)
                heartbeat.count += 1
            self.views.append(view(opener.game, state, seat))
        self.truth = World(seed, tape.made)

    def replay(self, seed: int, tape: Tape, random: Random, stop: Address | None = None) -> Any:
        """Replay the player's moves with the random draws on `tape`, and return the resulting state.

        Returns None if the player's observations differ from the real episode's. If `stop` identifies another
        player's move, the replay ends just before that move.
        """
        with self._opener.taping(), tapes.playing(tape):
            try:
                return self._play(seed, tape, random.choice, stop)
            except usercode.FAILURES:  # the true episode did not fail, so this is not it
                return None

    def _play(self, seed: int, tape: Tape, choose: Callable[..., int], stop: Address | None) -> Any:
        self.steps += 1
        heartbeat.count += 1
        state, game, seat = self._opener(seed), self.game, self.seat
        for done, seen in enumerate(self.views):
            if done:
                tape.go_to(done, 0)
                state.apply(self._own[done - 1])
                self.steps += 1
            for others in range(1, _MOST_MOVES_OF_OTHERS):
                if state.player in (seat, OVER):
                    break
                if stop == (done, others, 0):
                    return state
                tape.go_to(done, others)
                legal = state.legal_actions()
                move, _ = tape.take(MOVE, partial(_chosen, state, choose(legal)), "whole")
                if move not in legal:
                    return None
                state.apply(move)
                self.steps += 1
                heartbeat.count += 1
            if state.player != seat or view(game, state, seat) != seen:
                return None
        return state

    def state_of(self, world: World, generators: Generators, stop: Address | None = None) -> Any:
        """Return the state that the player's moves lead to, given the seed and random draws in `world`."""
        state = self.replay(world.seed, Tape(world.draws, {}, {}, generators), generators.python, stop)
        if state is None:
            raise DoesNotRepeat(self.game)
        return state


def _chosen(state: Any, move: int) -> tuple[int, int]:
    """Return (action, player): the form in which another player's move is recorded as a random draw."""
    return move, state.player
