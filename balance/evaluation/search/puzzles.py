"""Exploring the positions of a puzzle: a one-player game with no chance and no hidden information."""

import heapq
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from balance.agents.policy import Seat
from balance.agents.solver.attempts import attempt
from balance.agents.solver.positions import LOST, OPEN, WON, Positions
from balance.evaluation.search.copies import Frozen, saved_in_place
from balance.evaluation.search.generators import keeping_globals
from balance.game.episode import Episode, Solo
from balance.game.protocol import Game
from balance.params import Values

MOST_POSITIONS = 30_000  # whose moves are all tried
_GREED = 3  # moves that a usual reward is worth, in choosing where to look next
_MOST_KEPT_MOVES = 3_000_000
_explored: dict[object, Positions] = {}


@cache
def compile_attempts() -> None:
    """Compile the puzzle solver's Numba code now, so that compiling is not mistaken for a hung step."""
    none, one = np.zeros(0, np.int64), np.zeros(1, np.int64)
    attempt(Positions(one, one + WON, one, none, none, np.zeros(0), True), 1, 0.0, 1, 0)


def key_of(game: Game, observation: Any) -> int:
    """Return a hash of an observation, which identifies a position within this process."""
    return hash(game.spaces.as_bytes(observation))


def explorer(game: Game, values: Values) -> Callable[[Seat], Positions]:
    """Return a function that builds the graph of all positions of a new episode, caching recent graphs."""

    def positions_of(seat: Seat) -> Positions:
        episode = seat.state().episode
        rules = game.workspace, game.fingerprint, game.endings.score, episode.max_steps
        key = rules, repr(values), key_of(game, episode.observation)
        if key not in _explored:
            while sum(len(kept.target) for kept in _explored.values()) > _MOST_KEPT_MOVES:
                del _explored[next(iter(_explored))]
            with keeping_globals():
                _explored[key] = explore(game, episode, seat.ban[1])
        return _explored[key]

    return positions_of


def saved(episode: Episode) -> Callable[[], Episode]:
    """Return a function that gives the episode as it is now, by the game's own save method or by pickling."""
    return saved_in_place(episode) or Frozen(episode, None)


def explore(game: Game, episode: Episode, banned: frozenset[int] = frozenset()) -> Positions:
    """Return a puzzle's positions, found by trying every move, best reward first. `episode` is unchanged."""
    start, first_action = saved(episode), int(episode.env.action_space.start)
    numbers = {(key_of(game, episode.observation), OPEN): 0}
    waiting, moves, unit = [(0.0, 0, start)], list[tuple[int, int, int, float]](), np.inf
    for _ in range(MOST_POSITIONS):
        if not waiting:
            break
        _, source, load = heapq.heappop(waiting)
        legal = Solo(load()).legal_actions()
        for action in [action for action in legal if action not in banned] or legal:
            trial = load()
            before = trial.reward
            trial.step(first_action + action)
            status = WON if trial.is_won else OPEN if trial.is_running else LOST
            if status == LOST and not trial.terminated and source:
                continue  # out of time, which a shorter way here may not be
            gain, known = trial.reward - before, len(numbers)
            unit = min(unit, abs(gain) or unit)
            target = numbers.setdefault((key_of(game, trial.observation), status), known)
            moves.append((source, action, target, gain))
            if target == known and status == OPEN:
                heapq.heappush(waiting, (trial.steps - _GREED * trial.reward / unit, target, saved(trial)))
    start()
    table = np.array(moves)
    source_of, action_of, target_of, gains = table[np.argsort(table[:, 0], kind="stable")].T
    return Positions(
        keys=np.array([key for key, _ in numbers], np.int64),
        status=np.array([status for _, status in numbers], np.int64),
        first=np.searchsorted(source_of, np.arange(len(numbers) + 1)),
        action=action_of.astype(np.int64),
        target=target_of.astype(np.int64),
        gain=gains / (np.median(np.abs(gains[gains != 0])) if gains.any() else 1),
        is_whole=not waiting,
    )
