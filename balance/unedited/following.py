"""Telling a person's recorded input as the agent's actions, so that training can learn from their game."""

import itertools
import math
from collections.abc import Sequence

from balance.hosts import keys
from balance.hosts.frame import Input, Position
from balance.understanding.recorded import Replaying
from balance.understanding.rules import Rules

_STILL_PIXELS = 1  # a frame, up to which a hand on the mouse is at rest


def next_action(session: Replaying, rules: Rules) -> int | None:
    """Return the action most like what the person did in the coming step; None if they are not followed."""
    if not (session.is_following and session.to_come):
        return None
    frames = list(itertools.islice(session.to_come, rules.frames_per_step))
    return nearest_action(rules, frames, session.last_held, session.run.frame.pointer)


def nearest_action(rules: Rules, frames: Sequence[Input], before: frozenset[str], pointer: Position) -> int:
    """Return the action most like these frames' input. `before` was held, and the mouse was at `pointer`."""
    down = frozenset().union(*(frame.held for frame in frames))
    # Where an action is a whole tap or click, a key that is still down is no second one.
    held = {rules.aliases.get(key, key) for key in (down if rules.needs_timing else down - before)}
    end = next((frame.position for frame in reversed(frames) if frame.position), pointer)
    moved = [
        0 if abs(to - at) <= _STILL_PIXELS * len(frames) else math.copysign(1, to - at)
        for at, to in zip(pointer, end, strict=True)
    ]

    def unlikeness(action: keys.Action) -> float:
        away = math.dist(action.position, end) / math.hypot(*rules.size) if action.position else 0.0
        return 2 * len(held ^ action.held) + math.dist(action.direction, moved) / 2 + away

    actions = list(map(keys.action, rules.actions))
    return actions.index(min(actions, key=unlikeness))
