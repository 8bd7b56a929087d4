"""From what a player wants to do to what the game receives. Both paths and training run these rules.

A player decides each step one reaction time before the game plays it. `planned` counts the steps decided
and `played` those that the game has taken; the presses between the two wait in a ring. Actions are whole
numbers here, and any other kind travels under a ticket.
"""

import math
from collections.abc import Sequence

import numpy as np

from balance import rng
from balance.jit import Record, inlined, kernel
from balance.params import Values
from balance.players import limits
from balance.schema import CONTROLS

TAP, HOLD, STEER = range(len(CONTROLS))
IDLE, NOTHING_YET = 0, -1
RING = 128  # a press that finds this many waiting is not made
_GLANCES_PER_REACTION = 3
_JITTER_MEMORY = 0.15  # seconds; presses closer than this are early or late together, so a tap stays a tap
_LAG, _JITTER, _LAPSE, _NOISE, _FANCY = range(rng.PLAYER, rng.PLAYER + 5)

_LIMITS = [(name, "f8") for name in ("reaction", "jitter", "spacing", "lapse_rate", "lapse", "noise")]
LIMITS_DTYPE = np.dtype([*_LIMITS, ("controls", "i8"), ("attempt", "i8")])
DTYPE = np.dtype(
    [
        *LIMITS_DTYPE.descr,
        *((name, "i8") for name in ("seed", "planned", "played", "lag", "next_glance", "lapses")),
        *((name, "f8") for name in ("clock", "lapse_from", "last_press", "press_before")),
        *((name, "f8") for name in ("last_change", "drift", "lag_share")),
        *((name, "i8") for name in ("intent", "held", "first", "count")),
        ("due", "i8", (RING,)),  # the step that a press is meant for
        ("lands", "i8", (RING,)),  # and the one that it falls on
        ("action", "i8", (RING,)),
    ]
)


def pack(cells: Sequence[Values], controls: str) -> np.ndarray:
    """The limits of each cell, in seconds."""
    rows = []
    for cell in cells:
        reaction, jitter, rate, lapses, lapse, noise = limits.of_player(cell).values()
        spacing = 0.0 if rate >= limits.UNLIMITED_RATE else 1 / rate
        seconds = (reaction / 1000, jitter / 1000, spacing, lapses / 60, lapse / 1000, noise / 1000)
        rows.append((*seconds, CONTROLS.index(controls), cell.get(limits.ATTEMPT, 0)))
    return np.array(rows, LIMITS_DTYPE)


@inlined
def begin(h: Record, given: Record, seed: int) -> None:
    h.reaction, h.jitter, h.spacing, h.controls = given.reaction, given.jitter, given.spacing, given.controls
    h.lapse_rate, h.lapse, h.noise = given.lapse_rate, given.lapse, given.noise
    h.seed = seed + (given.attempt << 32)
    h.planned = h.played = h.lag = h.next_glance = h.lapses = h.first = h.count = 0
    h.clock = h.drift = 0.0
    h.last_press = h.press_before = h.last_change = -math.inf
    h.intent = h.held = NOTHING_YET if h.controls == STEER else IDLE
    h.lag_share = rng.uniform(h.seed % rng.OPPONENT, _LAG, 0)  # both sides', so that they decide in step
    h.lapse_from = _time_to_lapse(h)


@inlined
def _time_to_lapse(h: Record) -> float:
    return -math.log(1 - rng.uniform(h.seed, _LAPSE, h.lapses)) / h.lapse_rate if h.lapse_rate else math.inf


@inlined
def glance_is_due(h: Record) -> bool:
    return bool(h.planned >= h.next_glance)


@inlined
def glance(h: Record, step_seconds: float) -> float:
    """Look at the game. Returns the steps of travel by which moving things are misplaced this time."""
    # Rounded up in some episodes and down in the rest, so that scores follow the reaction time smoothly.
    h.lag = int(h.reaction / step_seconds + h.lag_share)
    h.next_glance = h.planned + max((h.lag + 1) // _GLANCES_PER_REACTION, 1)
    return rng.normal(h.seed, _NOISE, h.planned) * h.noise / step_seconds if h.noise else 0.0


@inlined
def forecast_seed(h: Record) -> int:
    """What a forecast draws from, in place of the seed that holds the true future."""
    return -1 - rng.below(h.seed, _FANCY, 0, 2**31)


@inlined
def foresee(h: Record, step: int, press: int, held: int) -> tuple[int, int]:
    """The action that the player expects at a step between `played` and `planned`, and the next press.

    Start from `h.first` and `h.held`. The player knows what was meant, not how early or late it will be.
    """
    if press < h.count and h.due[press % RING] <= step:
        return h.action[press % RING], press + 1
    return IDLE if h.controls == TAP else held, press


@inlined
def decide(h: Record, wish: int, step_seconds: float) -> int:
    """Plan the next step. Returns what the player now means to do in it: the wish, if hands can."""
    while h.clock >= h.lapse_from + h.lapse:
        h.lapses += 1
        h.lapse_from += h.lapse + _time_to_lapse(h)
    before = IDLE if h.controls == TAP else h.intent
    action = wish
    if wish != before and before != NOTHING_YET:
        # With no key to let go of, two fingers take turns, so it is the press before last that counts.
        last = h.press_before if h.controls == STEER else h.last_press
        if h.clock >= h.lapse_from or h.count - h.first == RING:
            action = before
        elif h.clock + step_seconds / 2 < last + h.spacing:
            action = before if h.controls == STEER else IDLE
    if action != before:
        _press(h, action, step_seconds, before == NOTHING_YET)
    h.intent = action
    h.planned += 1
    h.clock += step_seconds
    return action


@inlined
def _press(h: Record, action: int, step_seconds: float, starts_game: bool) -> None:
    if h.controls == STEER or action != IDLE:
        # A press that waited its turn counts from when its turn came, or the rate would move in whole steps.
        turn = (h.press_before if h.controls == STEER else h.last_press) + h.spacing
        h.press_before, h.last_press = h.last_press, turn if h.clock - step_seconds / 2 < turn else h.clock
    late = 0
    if h.jitter and not starts_game:
        kept = math.exp((h.last_change - h.clock) / _JITTER_MEMORY)
        h.drift = kept * h.drift + math.sqrt(1 - kept**2) * rng.normal(h.seed, _JITTER, h.count)
        h.last_change = h.clock
        late = round(h.drift * h.jitter / step_seconds)
    at = h.count % RING
    h.due[at], h.lands[at], h.action[at] = h.planned, h.planned + late, action
    h.count += 1


@inlined
def move_is_due(h: Record) -> bool:
    return bool(h.planned - h.played > h.lag)


@inlined
def move(h: Record) -> int:
    """What the game receives in its next step. Presses keep their order, and each lasts a step at least."""
    if h.first < h.count and h.lands[h.first % RING] <= h.played:
        h.held = h.action[h.first % RING]
        h.first += 1
    elif h.controls == TAP:
        h.held = IDLE
    h.played += 1
    return int(h.held)


class MotorModel:
    """The same rules for one episode, from Python."""

    def __init__(self, cell: Values, controls: str, seed: int) -> None:
        # Numba is slow to work out the type of a record array on every call, so it travels as bytes.
        self._bytes = np.zeros(DTYPE.itemsize, np.uint8)
        self._record = self._bytes.view(DTYPE)[0]
        _begin(self._bytes, pack([cell], controls).view(np.uint8), seed)
        self.glance_is_due, self.move_is_due, self.held = True, False, NOTHING_YET

    def glance(self, step_seconds: float) -> tuple[float, np.ndarray]:
        """The misplacement, and the actions expected from the game's next step up to the one to decide."""
        expected = np.empty(self._record["planned"] - self._record["played"], np.int64)
        return _glance(self._bytes, step_seconds, expected), expected

    def decide(self, wish: int, step_seconds: float) -> int:
        action, self.glance_is_due, self.move_is_due = _decide(self._bytes, wish, step_seconds)
        return action

    def move(self) -> int:
        self.held, self.move_is_due = _move(self._bytes)
        return self.held


@kernel
def _begin(memory: np.ndarray, given: np.ndarray, seed: int) -> None:
    begin(memory.view(DTYPE)[0], given.view(LIMITS_DTYPE)[0], seed)


@kernel
def _glance(memory: np.ndarray, step_seconds: float, expected: np.ndarray) -> float:
    h = memory.view(DTYPE)[0]
    action, press = h.held, h.first
    for step in range(len(expected)):
        action, press = foresee(h, h.played + step, press, action)
        expected[step] = action
    return glance(h, step_seconds)


@kernel
def _decide(memory: np.ndarray, wish: int, step_seconds: float) -> tuple[int, bool, bool]:
    h = memory.view(DTYPE)[0]
    return decide(h, wish, step_seconds), glance_is_due(h), move_is_due(h)


@kernel
def _move(memory: np.ndarray) -> tuple[int, bool]:
    h = memory.view(DTYPE)[0]
    return move(h), move_is_due(h)
