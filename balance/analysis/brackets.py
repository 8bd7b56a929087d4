"""Who meets whom in a tournament. Entrants are numbered from 0, the top seed."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

WINNERS, LOSERS, FINAL = "Winners' bracket", "Losers' bracket", "Final"

Pair = tuple[int, int]
Decide = Callable[[list[Pair]], list[int]]  # plays a round, and gives each pair's winner
Slot = int | None  # None is a bye


class Bout(NamedTuple):
    """One meeting in a bracket, and who won it."""

    part: str
    round: int
    first: int
    second: int
    winner: int


def round_robin(count: int) -> list[Pair]:
    """Return every pair of entrants once."""
    return list(itertools.combinations(range(count), 2))


def double_elimination(count: int, decide: Decide) -> list[Bout]:
    """Run a double-elimination tournament and return its matches in order. Top seeds get the byes.

    `decide` plays one round's pairs and returns the winner of each.
    """
    bouts: list[Bout] = []

    def play(part: str, slots: list[Slot]) -> tuple[list[Slot], list[Slot]]:
        """Play a round in which neighbouring slots meet, and return the winners and the losers."""
        sides = list(zip(slots[::2], slots[1::2], strict=True))
        pairs = [(a, b) for a, b in sides if a is not None and b is not None]
        number = 1 + max((bout.round for bout in bouts if bout.part == part), default=0)
        won = dict(zip(pairs, decide(pairs) if pairs else [], strict=True))
        bouts.extend(Bout(part, number, *pair, winner) for pair, winner in won.items())
        winners = [b if a is None else a if b is None else won[a, b] for a, b in sides]
        return winners, [b if winner == a else a for (a, b), winner in zip(sides, winners, strict=True)]

    seeds = [0]
    while len(seeds) < count:
        seeds = [entrant for seed in seeds for entrant in (seed, 2 * len(seeds) - 1 - seed)]
    upper, lower = play(WINNERS, [seed if seed < count else None for seed in seeds])
    for turn in range(len(upper).bit_length() - 1):  # each turn halves `upper`, until one is left
        lower = play(LOSERS, lower)[0]
        upper, dropped = play(WINNERS, upper)
        # Those who drop cross over by turns, which puts off a second meeting with the same opponent.
        crossed = dropped if turn % 2 else dropped[::-1]
        lower = play(LOSERS, [slot for pair in zip(crossed, lower, strict=True) for slot in pair])[0]
    if play(FINAL, upper + lower)[0] != upper:  # the first loss of the one who had none
        play(FINAL, upper + lower)
    return bouts


def standings(bouts: list[Bout]) -> list[int]:
    """Return the entrants by place: the champion, then the others from the last to go out."""
    losers = [bout.first + bout.second - bout.winner for bout in reversed(bouts)]
    return list(dict.fromkeys([bouts[-1].winner, *losers]))
