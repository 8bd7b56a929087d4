"""The copies of a game that an agent trains on, kept free of state from earlier episodes."""

import zlib
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from balance import usercode
from balance.game.protocol import Game, UserCode
from balance.isolation.leftovers.state import State
from balance.isolation.memory_guard import GUARD
from balance.isolation.snapshot import SNAPSHOT
from balance.params import Values
from balance.seeds import seed_globals
from balance.workspace import current

_EPISODES, _STEPS, _COMPARED_STEPS = 6, 300, 50
ALLOWED_FAILURES = 20  # episodes of a training, and one more for every ten that end well


class Copies:
    """The env instances of one training. Each is reused, unless a test shows that state survives a reset.

    There are `count` of them: as many as `wanted`, or one if instances of the game share state.
    """

    def __init__(self, game: Game, changes: Values, wanted: int) -> None:
        self._game, self._changes = game, changes
        self.failures_left = float(ALLOWED_FAILURES)  # for all copies together
        try:
            with GUARD:
                self._share_state, self._keep_state = (
                    (False, False) if game.starts_afresh and wanted == 1 else _leftover_state(game, changes)
                )
        except usercode.FAILURES:  # the copies were not shown to be safe
            self._share_state = self._keep_state = True
        self.count = 1 if self._share_state else wanted
        self._stacks = [ExitStack() for _ in range(self.count)]
        self._envs: dict[int, Any] = {}
        self._outdated: set[int] = set()
        self._modules: State | None = None

    def ready(self, number: int, seed: int, on_closing: Callable[[], None]) -> Any:
        """Return env instance `number`, ready for an episode with this seed; remade if it may hold old state.

        `on_closing` is called when a newly made env is closed.
        """
        if GUARD.is_over:  # any of them may hold the memory
            self.close()
            self._game.restore(seed)
            GUARD.recover()
        current.reset()
        # State that only a skilled player changes may first show long after the trial.
        has_changed = self._modules and (self._modules.changed(may_defer=True) or SNAPSHOT.has_written)
        if has_changed or self._share_state or not self._envs:
            self._close(number)
            self._game.restore(seed)
            self._outdated, self._modules = set(self._envs), None
        if self._keep_state or number in self._outdated:
            self._close(number)
        if number not in self._envs:
            self._envs[number] = self._stacks[number].enter_context(self._game.make(self._changes))
            self._stacks[number].callback(on_closing)
        if self._modules is None and not self._share_state and isinstance(self._game, UserCode):
            self._modules = SNAPSHOT.watch_from_now()
        return self._envs[number]

    def close(self) -> None:
        """Close every env instance."""
        for number in reversed(list(self._envs)):
            self._close(number)

    def _close(self, number: int) -> None:
        self._envs.pop(number, None)
        self._outdated.discard(number)
        self._stacks[number].close()


def _leftover_state(game: Game, changes: Values) -> tuple[bool, bool]:
    """Return whether copies of the game share state, and whether one keeps state through a reset."""

    def play(env: Any, seed: int, steps: int = _COMPARED_STEPS, company: Any = None) -> int:
        seed_globals(seed)
        env.action_space.seed(seed)
        episode = game.begin(env, seed, steps)
        checksum, actions = 0, [env.action_space.sample() for _ in range(steps)]
        while episode.is_running:
            if company is not None:
                other = game.begin(company, 1, 1)
                if other.is_running:
                    other.step(other.or_first_legal(actions[0]))
            seed_globals(episode.steps)
            outcome = repr((episode.score, episode.reward)).encode()
            checksum = zlib.crc32(game.spaces.as_bytes(episode.observation) + outcome, checksum)
            episode.step(episode.or_first_legal(actions[episode.steps]))
        return zlib.crc32(repr((episode.score, episode.reward)).encode(), checksum)

    game.restore(0)
    with game.make(changes) as env:
        fresh = play(env, 0)
        for seed in range(1, _EPISODES):
            play(env, seed, _STEPS)
        used = play(env, 0)
    if game.restore(0):
        return True, True
    with game.make(changes) as env, game.make(changes) as other:
        accompanied = play(env, 0, company=other)
    # A game that never repeats itself differs in both ways, and shows nothing about its copies.
    return game.restore(0) or (used == fresh != accompanied), used != fresh
