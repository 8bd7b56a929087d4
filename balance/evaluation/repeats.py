"""Detecting when every seed plays the very same game, so that the episodes count as only one sample.

Games that differ by seed are independent samples, even where a small game makes many of them coincide.
"""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from random import Random

import numpy as np

from balance import usercode
from balance.agents.search.state import OVER
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.episode import Episode
from balance.isolation import child
from balance.params import Values
from balance.players import skill
from balance.seeds import validation_seeds
from balance.spaces import Spaces

_SEEDS = 16  # two equally likely games pass for one less than 1 time in 30,000
_LINES, _MOST_MOVES = 3, 300  # of fixed moves, on which chance has to show
_Trace = Callable[[Episode, Spaces], int | None]


def is_one_game(setup: Setup, cell: Values, records: np.ndarray) -> bool:
    """Return whether every seed plays the very same game, at the parameter values in `cell`.

    All `records` must have the same score, length and ending, and test episodes must match move for move.
    """
    may_slip = any(skill.of_seat(cell, number)[1] for number in range(2))
    if may_slip or any(agent.sampled or agent.kind == "random" for agent in setup.agents):
        return False  # however seldom that shows
    endings = records[np.isfinite(records["score"])][["score", "steps", "cause"]].tolist()
    return len(set(endings)) == 1 and _is_same_on_all_seeds(setup, cell, _as_played)


def is_determined(setup: Setup, cell: Values) -> bool:
    """Return whether the players move one at a time, and the same moves always give the same game."""
    return _is_same_on_all_seeds(setup, cell, _with_fixed_moves)


def _is_same_on_all_seeds(setup: Setup, cell: Values, trace: _Trace) -> bool:
    try:
        return all(list(general.stream(setup, _compare, cell, trace)))
    except child.Lost:  # where the others did not, so the games differ
        return False


def _compare(simulator: Simulator, cell: Values, trace: _Trace) -> Iterator[bool]:
    traces = set()
    for seed in validation_seeds(_SEEDS):
        # A game that fails is no sample, and so says nothing of those that count.
        with contextlib.suppress(*usercode.FAILURES), simulator.episode(cell, seed) as episode:
            traces.add(trace(episode, simulator.setup.game.spaces))
        if len(traces) > 1 or None in traces:
            break
    yield len(traces) == 1 and None not in traces


def _as_played(episode: Episode, spaces: Spaces) -> int:
    """Play, and return a checksum of all that the agent saw and did, and of any opponents' moves."""
    checksum = zlib.crc32(spaces.as_bytes(episode.observation))
    for action in episode.play():
        step = repr((np.ravel(action).tolist(), episode.reward, episode.score)).encode()
        checksum = zlib.crc32(spaces.as_bytes(episode.observation) + step, checksum)
    return zlib.crc32(repr((episode.moves, episode.score)).encode(), checksum)


def _with_fixed_moves(episode: Episode, spaces: Spaces) -> int | None:
    checksum, choose = 0, Random(0).choice
    for _ in range(_LINES):
        match = episode.env.first_state(episode.seed)
        if match.is_simultaneous:
            return None
        for _ in range(_MOST_MOVES):
            if match.player == OVER:
                break
            seen = spaces.as_bytes(match.observation(match.player))
            checksum = zlib.crc32(seen + repr(match.player).encode(), checksum)
            match.apply(choose(match.legal_actions()))
        checksum = zlib.crc32(repr(list(match.totals)).encode(), checksum)
    return checksum
