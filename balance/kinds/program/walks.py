"""Short runs of random play in an external game program, to learn about the game and to check it."""

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from balance.isolation.child import heartbeat
from balance.kinds.program.session import Session

SEEDS = (0, 1, 2, 2**32 - 1)
_STEPS, _BEFORE_SAVING = 40, 2


def walk(session: Session, choices: int, steps: int = _STEPS) -> Iterator[dict[str, Any]]:
    """Play on at random, and yield each state. The actions depend only on the seed `choices` and the step."""
    described = session.described
    for _ in range(steps):
        if session.state.get("over"):
            return
        random, ranges = Random(choices * 1_000_003 + len(session.actions)), described.action_ranges
        heartbeat.count += 1
        if ranges:
            yield session.step(list(map(random.uniform, ranges.low, ranges.high)))
        else:
            yield session.step(random.choice(session.state.get("legal") or range(len(described.actions))))


def trace(session: Session, choices: int = 0, steps: int = _STEPS) -> list[dict[str, Any]]:
    """Play on at random, and return the states as plain values that can be compared."""
    return [plain(state) for state in walk(session, choices, steps)]


def plain(state: dict[str, Any]) -> dict[str, Any]:
    """Return a state with lists in place of arrays."""
    return {key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in state.items()}


def episode(session: Session, seed: int, steps: int = _STEPS) -> list[dict[str, Any]]:
    """Reset with `seed`, play at random, and return the states. The actions are the same for every seed."""
    return [plain(session.reset(seed)), *trace(session, 0, steps)]


def follows_seed(session: Session) -> bool:
    """Return whether different seeds give different episodes."""
    first, *others = (episode(session, seed) for seed in SEEDS)
    return any(other != first for other in others)


def reseeds_on_restore(session: Session) -> bool:
    """Return whether restoring a state with different seeds changes the saved state or what follows."""
    for seed in SEEDS:
        episode(session, seed, _BEFORE_SAVING)
        saved, futures = session.saved(), []
        for new_seed in SEEDS:
            session.restore(saved, new_seed, session.state.get("seat") or 1)
            futures.append((session.saved()[0], trace(session, 0, 5 * _STEPS)))
        if any(future != futures[0] for future in futures):
            return True
    return False
