"""Dodge Asteroids as a Gymnasium environment, written from the rules of Nils Heinrich's experiment.

The ship falls through a corridor of rocks. In a drift it cannot steer, and is pushed sideways. Lengths are
in tiles. A step is three frames, in which the ship falls one tile, and may move one sideways.
"""

import math

import gymnasium
import numpy as np

LEFTMOST, RIGHTMOST, LENGTH = 1, 38, 300  # for the ship's top left corner
SIZE, START, SIGHT = 2, (19, 15), 30
FRAMES, FORGIVEN_FRAMES = 3, 6
MOST_ROCKS, MOST_DRIFTS = 16, 4  # in sight
SIDEWAYS = (0, -1, 1)
MARGIN = 4  # the tiles that the ship moves in 200 ms
NEARNESS = [math.exp(-0.5 * (apart / MARGIN) ** 2) / (2.5 * MARGIN) for apart in range(RIGHTMOST)]
FIRST = (
    "rock 18 40; drift 60 15 1; rock 12 66; rock 30 70; rock 8 120; drift 150 15 -1; rock 20 158; rock 9 240"
)


def read(layout: str) -> tuple[list[list[int]], list[list[int]]]:
    """The rocks as [x, y] and the drifts as [y, length, push], from the top down."""
    things: dict[str, list[list[int]]] = {"rock": [], "drift": []}
    for kind, *numbers in filter(None, map(str.split, layout.split(";"))):
        if (kind, len(numbers)) not in (("rock", 2), ("drift", 3)):
            raise ValueError("a layout is a list such as 'rock X Y; drift Y LENGTH PUSH'")
        things[kind].append(list(map(int, numbers)))
    return sorted(things["rock"], key=lambda rock: rock[1]), sorted(things["drift"])


def safe_entries(drift: list[int], rocks: list[list[int]]) -> list[int]:
    """The places from which a drift carries the ship through unharmed."""
    top, length, push = drift[0] - SIZE, drift[1] + SIZE, drift[2]
    in_line = [x - push * (y - top) for x, y in rocks if top <= y <= top + length]
    places = [x for x in range(LEFTMOST, RIGHTMOST + 1) if LEFTMOST <= x + push * length <= RIGHTMOST]
    return [x for x in places if all(abs(x - rock) >= SIZE for rock in in_line)]


def room_at(place: int, entries: list[int]) -> float:
    """The share of the places round this one that are safe, with the nearer counting for more."""
    return sum(NEARNESS[abs(place - entry)] for entry in entries)


def in_sight(things: list[list[int]], rows: int, columns: int) -> np.ndarray:
    table = np.zeros((rows, columns), np.float32)
    if things:
        table[: len(things)] = things[:rows]
    return table


class Asteroids(gymnasium.Env):
    """Reach the end of the corridor. The actions are none, left and right."""

    step_seconds = FRAMES / 60
    observation_space = gymnasium.spaces.Dict(
        ship=gymnasium.spaces.Box(-LENGTH, 2 * LENGTH, (2,)),  # x and y
        rocks=gymnasium.spaces.Box(0, 2 * LENGTH, (MOST_ROCKS, 2)),  # unused rows are 0
        drifts=gymnasium.spaces.Box(-1, 2 * LENGTH, (MOST_DRIFTS, 3)),
    )

    def __init__(self, layout: str = FIRST) -> None:
        self.action_space, self._layout = gymnasium.spaces.Discrete(3), layout

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self._rocks, self._drifts = read(self._layout)
        self._pushes = {y: push for top, size, push in self._drifts for y in range(top - SIZE, top + size)}
        self._changes = {y + at for _, y in self._rocks for at in (-SIGHT, SIZE)}
        self._changes |= {y for top, size, _ in self._drifts for y in (top - SIGHT, top + size)}
        (self._x, self._y), self._touching = START, 0
        self._look()
        ways = [safe_entries(drift, self._rocks) or [LEFTMOST] for drift in self._drifts]
        facts = {
            "ways_in": sum(math.log(len(entries)) for entries in ways),
            "room": sum(math.log(max(room_at(place, entries) for place in entries)) for entries in ways),
        }
        return self._observation(), facts

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        x, y = self._x, self._y
        sideways = self._pushes.get(y) or SIDEWAYS[action]
        near = [rock for rock in self._seen if abs(rock[1] - y) <= SIZE and abs(rock[0] - x) <= SIZE]
        has_crashed = False
        for frame in range(1, FRAMES + 1) if near or self._touching or not LEFTMOST < x < RIGHTMOST else ():
            across, down = x + sideways * frame / FRAMES, y + frame / FRAMES
            hits_rock = any(abs(rock[0] - across) < SIZE and abs(rock[1] - down) < SIZE for rock in near)
            self._touching = self._touching + 1 if hits_rock or not LEFTMOST <= across <= RIGHTMOST else 0
            has_crashed |= self._touching > FORGIVEN_FRAMES
        self._x, self._y = x + sideways, y + 1
        if self._y in self._changes:
            self._look()
        is_won = self._y >= LENGTH and not has_crashed
        return self._observation(), 1.0, has_crashed or is_won, False, {"is_success": is_won}

    def _look(self) -> None:
        y = self._y
        self._seen = [rock for rock in self._rocks if y - SIZE < rock[1] <= y + SIGHT]
        drifts = [drift for drift in self._drifts if drift[0] - SIGHT <= y < drift[0] + drift[1]]
        self._view = {
            "rocks": in_sight(self._seen, MOST_ROCKS, 2),
            "drifts": in_sight(drifts, MOST_DRIFTS, 3),
        }

    def _observation(self) -> dict:
        return {"ship": np.array([self._x, self._y], np.float32), **self._view}
