"""A model of a person's attempt at a puzzle: a short, noisy look ahead, restarts, and giving up."""

import heapq
import math

import numpy as np

from balance import rng
from balance.agents.solver.positions import LOST, WON, Positions
from balance.jit import allocating_kernel

_NOISE, _SLIPS = rng.PLAYER + 10, rng.PLAYER + 11


def attempt(
    positions: Positions, budget: int, slip_rate: float, patience: int, seed: int
) -> tuple[list[int], int]:
    """Simulate a person's attempt at a puzzle. Return the moves of their last try, and their effort.

    Effort is the number of positions that they considered. They consider `budget` before each move, restart
    when stuck, and give up after `patience` in all. They notice a move that loses at once, but not one that
    only makes the puzzle unsolvable.
    """
    arrays = positions.status, positions.first, positions.target, positions.gain
    line, effort = _attempt(*arrays, int(budget), float(slip_rate), int(patience), int(seed))
    return line.tolist(), effort


@allocating_kernel
def _attempt(
    status: np.ndarray,
    first: np.ndarray,
    target: np.ndarray,
    gain: np.ndarray,
    budget: int,
    slip_rate: float,
    patience: int,
    seed: int,
) -> tuple[np.ndarray, int]:
    count = len(status)
    visits, outlook, line = np.zeros(count), np.zeros(count), np.empty(count, np.int64)
    entered, seen, via = np.full(count, -1), np.full(count, -1), np.empty(count, np.int64)
    here = length = effort = starts = draws = 0
    while effort < patience and status[here] != WON:
        entered[here], outlook[here], look = starts, 0.0, effort
        visits[here] += 1
        ahead = [(0.0, here)]
        for _ in range(budget):
            if not ahead or status[ahead[0][1]] == WON:
                break
            position = heapq.heappop(ahead)[1]
            effort += 1
            for move in range(first[position], first[position + 1]):
                there = target[move]
                if status[there] == LOST or entered[there] == starts or seen[there] == look:
                    continue
                seen[there], via[there] = look, move if position == here else via[position]
                outlook[there], draws = outlook[position] + gain[move], draws + 1
                noise = -math.log(-math.log(rng.uniform(seed, _NOISE, draws) + 1e-300))
                appeal = outlook[there] + noise - math.log1p(visits[there])
                heapq.heappush(ahead, (-math.inf if status[there] == WON else -appeal, there))
        move = via[ahead[0][1]] if ahead else -1
        if ahead and rng.uniform(seed, _SLIPS, 2 * look) < slip_rate:
            move = first[here] + rng.below(seed, _SLIPS, 2 * look + 1, first[here + 1] - first[here])
        if move < 0 or status[target[move]] == LOST or length == count:
            here, length, starts = 0, 0, starts + 1
        else:
            line[length], here, length = move, target[move], length + 1
    return line[:length], effort
