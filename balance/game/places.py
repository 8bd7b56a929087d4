"""A place is one number for a small part of a stage. By it, training tells new ground from old."""

import numpy as np

NOWHERE = 0  # in a game that has no places
_STAGE_BIT, _MOST_STAGES = 44, 2**18


def place_of(stages_gained: float, coordinates: tuple[float, ...] = ()) -> int:
    """Return the place for some coordinates. They must be rounded, since only equal ones share a place."""
    stage = min(int(stages_gained), _MOST_STAGES) + 1
    return stage << _STAGE_BIT | hash(coordinates) % (1 << _STAGE_BIT)


def stage_of(places: np.ndarray) -> np.ndarray:
    """Return a number for each place that is higher for a later stage."""
    return places >> _STAGE_BIT
