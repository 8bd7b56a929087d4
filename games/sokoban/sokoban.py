"""Sokoban as a Gymnasium environment. An action is one push; walking to the box is taken for granted.

A set of squares is a whole number with a bit for each, so that a move takes microseconds.
"""

import gymnasium
import numpy as np

WIDTH, HEIGHT = 40, 30
SQUARES = WIDTH * HEIGHT
STEPS = (1, -1, WIDTH, -WIDTH)  # right, left, down, up
FIRST = "#######|#  .  #|# $$  #|#.@ # #|#     #|#######"


def shifted(squares: int, step: int) -> int:
    return squares << step if step > 0 else squares >> -step


def spread(squares: int, free: int) -> int:
    """All that can be walked to from these squares."""
    while True:
        more = (squares | squares << 1 | squares >> 1 | squares << WIDTH | squares >> WIDTH) & free
        if more == squares:
            return squares
        squares = more


def walk(start: int, end: int, free: int) -> int:
    """The steps from one square to another that can be reached."""
    steps = 0
    while not start & end:
        start, steps = (start | start << 1 | start >> 1 | start << WIDTH | start >> WIDTH) & free, steps + 1
    return steps


def planes(*sets: int) -> np.ndarray:
    packed = b"".join([squares.to_bytes(SQUARES // 8, "little") for squares in sets])
    return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")


def read(layout: str) -> tuple[int, int, int, int]:
    """The walls, goals, boxes and player of a layout."""
    rows = layout.split("|")
    if len(rows) > HEIGHT or max(map(len, rows)) >= WIDTH:
        raise ValueError(f"a layout may be {WIDTH - 1} squares wide and {HEIGHT} high")
    if unknown := set(layout) - set("#@+$*. -_|"):
        raise ValueError(f"a layout is drawn with #@+$*. and spaces, not {min(unknown)}")
    if "#" in rows[0] and set(rows[0]) <= set("# -_"):
        rows[0] = ""  # which becomes all wall: a spreadsheet's cell loses the indent of its first row
    marks = "".join(row.ljust(WIDTH, "#") for row in rows).ljust(SQUARES, "#")
    walls, goals, boxes, player = (
        int("".join(["01"[mark in kind] for mark in reversed(marks)]), 2) for kind in ("#", ".*+", "$*", "@+")
    )
    if player.bit_count() != 1 or not 0 < goals.bit_count() == boxes.bit_count():
        raise ValueError("a layout needs one player, and as many boxes as goals")
    return walls, goals, boxes, player


class Sokoban(gymnasium.Env):
    """Push every box onto a goal. The game is lost once a box can no longer reach any."""

    observation_space = gymnasium.spaces.MultiBinary((4, HEIGHT, WIDTH))  # floor, goals, boxes, reach

    def __init__(self, layout: str = FIRST) -> None:
        self.action_space = gymnasium.spaces.Discrete(len(STEPS) * SQUARES)  # a direction, and a box's square
        self._layout = layout

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        walls, self._goals, boxes, player = read(self._layout)
        self._floor = spread(player, (1 << SQUARES) - 1 & ~walls)
        self._pushes_to_goal = self._distances()
        self._move_to(boxes, spread(player, self._floor & ~boxes))
        self._player, self._moves = player, 0
        facts = {"boxes": boxes.bit_count(), "floor": self._floor.bit_count()}
        return planes(self._floor, self._goals, self._boxes, self._reach).reshape(4, HEIGHT, WIDTH), facts

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        direction, square = divmod(int(action), SQUARES)
        reward, is_stuck = 0, False
        if self._pushable[direction] >> square & 1:
            target = square + STEPS[direction]
            self._moves += walk(self._player, 1 << square - STEPS[direction], self._reach) + 1
            self._player = 1 << square
            boxes = self._boxes ^ 1 << square ^ 1 << target
            is_stuck = target not in self._pushes_to_goal
            self._move_to(boxes, 0 if is_stuck else spread(1 << square, self._floor & ~boxes))
            reward = 0 if is_stuck else self._pushes_to_goal[square] - self._pushes_to_goal[target]
            reward += (self._goals >> target & 1) - (self._goals >> square & 1)
        is_won = self._boxes == self._goals
        seen = planes(self._floor, self._goals, self._boxes, self._reach).reshape(4, HEIGHT, WIDTH)
        info = {"is_success": is_won, "moves": self._moves}
        return seen, float(reward), is_won or not any(self._pushable), False, info

    def action_masks(self) -> np.ndarray:
        return planes(*self._pushable).view(bool)

    def clone_state(self) -> tuple:
        return self._boxes, self._reach, self._pushable, self._player, self._moves

    def restore_state(self, state: tuple) -> None:
        self._boxes, self._reach, self._pushable, self._player, self._moves = state

    def _move_to(self, boxes: int, reach: int) -> None:
        free = self._floor & ~boxes
        self._boxes, self._reach = boxes, reach
        self._pushable = (
            boxes & reach << 1 & free >> 1,
            boxes & reach >> 1 & free << 1,
            boxes & reach << WIDTH & free >> WIDTH,
            boxes & reach >> WIDTH & free << WIDTH,
        )

    def _distances(self) -> dict[int, int]:
        """The pushes that take a lone box to the nearest goal, from each square where any do."""
        distances, seen, ring, pushes = {}, 0, self._goals, 0
        while ring:
            seen, left, pulled = seen | ring, ring, 0
            while left:
                distances[square := left.bit_length() - 1] = pushes
                left ^= 1 << square
            for step in STEPS:
                pulled |= shifted(ring, -step) & self._floor & shifted(self._floor, step)
            ring, pushes = pulled & ~seen, pushes + 1
        return distances
