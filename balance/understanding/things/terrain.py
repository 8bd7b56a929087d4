"""Finding the things that make up a level: walls, and crowds that are used up, such as dots or bricks."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from balance.hosts.frame import Thing
from balance.understanding.rules import PICKINGS, WALLS

_CROWD = 7  # things at once, which is more than the nearest few that an agent is told of
_RIGID_SHARE = 0.6  # of the things, that must move as one
_MOST_PAIRS, _MOST_SHIFTS, _MOST_VOTERS = 40, 8, 12
_INNER = 0.4  # of the avatar's size: the part of it that no wall lets in
_TOUCHING = 0.3  # of the avatar's size; a picture is often smaller than the box that collides
_ENTERED_SHARE = 0.25  # of the frames with a touch
_CRASH_FRAMES = 3  # at the end of a game, in which the avatar may be inside a wall
_VAST_SHARE = 0.1  # of the window; so large a crowd is a wall, though no recorded frame shows a touch
_ALIKE = 1.5  # pixels


def boxes_of(things: Sequence[Thing]) -> np.ndarray:
    """Return a row for each thing: its centre's x and y, and half its width and height."""
    boxes = np.array([thing.box for thing in things], float).reshape(-1, 4)
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, abs(boxes[:, 2:]) / 2])


def common_shift(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the move, across and down, that takes most boxes of `before` to `after`, and their share."""
    if not (len(before) and len(after)):
        return np.zeros(2), 0.0
    voters, middle = after[:: -(-len(after) // _MOST_VOTERS)], after[len(after) // 2]
    moves = middle[:2] - before[(abs(before[:, 2:] - middle[2:]) < _ALIKE).all(axis=1), :2]
    moves = np.vstack([np.zeros(2), moves[np.argsort(abs(moves).sum(axis=1))[:_MOST_SHIFTS]]])
    misses = abs(voters[None, :, None] - np.pad(moves, ((0, 0), (0, 2)))[:, None, None] - before).max(axis=-1)
    shares = (misses.min(axis=-1) < _ALIKE / 2).mean(axis=1)
    return moves[shares.argmax()], float(shares.max())


@dataclass
class Sightings:
    """The boxes of one kind of thing, and of the avatar, in each recorded frame of some games."""

    games: list[list[tuple[np.ndarray, np.ndarray]]]  # the avatar's have no row where it was not drawn
    size: tuple[int, int]  # of the window

    def layer(self, is_top_down: bool) -> int | None:
        """Return the layer of the agent's map that these things belong on; None if they are no part of it."""
        is_crowd = bool(np.median([len(boxes) for game in self.games for boxes, _ in game]) >= _CROWD)
        if not (is_crowd or is_top_down) or not self.is_rigid(may_scroll=is_crowd):
            return None
        if self._is_used_up():
            return PICKINGS if is_crowd else None
        if (blocks := self.blocks()) is not None:
            return WALLS if blocks else None
        areas = [4 * boxes[:, 2] @ boxes[:, 3] for game in self.games for boxes, _ in game]
        return WALLS if is_crowd and np.median(areas) > _VAST_SHARE * np.prod(self.size) else None

    def _pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        pairs = (pair for game in self.games for pair in itertools.pairwise(boxes for boxes, _ in game))
        return [(before, after) for before, after in pairs if len(before) and len(after)]

    def blocks(self) -> bool | None:
        """Return whether these things keep the avatar out; None if it never touched one."""
        touches = list(self._touches())
        return bool(np.mean(touches) <= _ENTERED_SHARE) if touches else None

    def is_rigid(self, may_scroll: bool) -> bool:
        """Return whether the things keep their places, in the window or else among one another."""
        pairs = self._pairs()
        shifts = [common_shift(*pair) for pair in pairs[:: max(len(pairs) // _MOST_PAIRS, 1)]]
        if not may_scroll:
            return bool(shifts) and all(share == 1 and not move.any() for move, share in shifts)
        return bool(shifts) and bool(np.median([share for _, share in shifts]) >= _RIGID_SHARE)

    def _is_used_up(self) -> bool:
        """Return whether one of the things ever vanished, well within the window, while the rest stayed."""
        for before, after in (pair for pair in self._pairs() if len(pair[1]) < len(pair[0])):
            moved = before[:, :2] + common_shift(before, after)[0]
            is_inside = ((moved > 3 * before[:, 2:]) & (moved < self.size - 3 * before[:, 2:])).all(axis=1)
            are_apart = abs(moved[:, None] - after[:, :2]).max(axis=-1) > _ALIKE
            if (is_inside & are_apart.all(axis=1)).any() and not are_apart.all(axis=0).any():
                return True
        return False

    def _touches(self) -> Iterator[bool]:
        """Yield, for each frame in which the avatar touched one of the things, whether it went into one."""
        for game in self.games:
            for (_, before), (boxes, avatar) in itertools.pairwise(game[:-_CRASH_FRAMES]):
                if not (len(boxes) and len(avatar)):
                    continue
                centre, half = avatar[0, :2], avatar[0, 2:]
                step = centre - before[0, :2] if len(before) else np.zeros(2)
                step *= (abs(step) <= 2 * half + 1).all()  # further is a gap in the recording
                if (
                    (abs(boxes[:, :2] - centre) <= boxes[:, 2:] + (1 + 2 * _TOUCHING) * half)
                    .all(axis=1)
                    .any()
                ):
                    apart = abs(boxes[:, :2] - centre + step / 2) - boxes[:, 2:] - abs(step) / 2
                    yield bool((apart < _INNER * half).all(axis=1).any())
