"""The motor model: how a chosen action reaches the game late, mistimed or not at all.

A player chooses each action one reaction time before the game plays it. Meanwhile, key presses wait in a ring
buffer. Actions must be integers. `m` is one player's state, a record of `DTYPE`.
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
_LOOKS_PER_REACTION = 3
_JITTER_MEMORY = 0.15  # seconds; presses closer than this are early or late together, so a tap stays a tap
_MISSED_SECONDS = 1.0
_LAG, _JITTER, _LAPSE, _NOISE, _FORECAST, _MISS = range(rng.PLAYER, rng.PLAYER + 6)

_LIMITS = "reaction", "jitter", "spacing", "lapse_rate", "lapse", "noise", "decision", "miss_rate"
LIMITS_DTYPE = np.dtype(
    [*((name, "f8") for name in _LIMITS), ("controls", "i8"), ("attempt", "i8"), ("frames", "i8")]
)
DTYPE = np.dtype(
    [
        *LIMITS_DTYPE.descr,
        *((name, "i8") for name in ("seed", "planned", "played", "lag", "next_look", "lapses")),
        *((name, "f8") for name in ("clock", "lapse_from", "last_press", "press_before")),
        *((name, "f8") for name in ("last_change", "drift", "lag_share", "decided_at")),
        *((name, "i8") for name in ("intent", "held", "first", "count", "frames_late")),
        ("due", "i8", (RING,)),  # the step that a press is meant for
        ("lands", "i8", (RING,)),  # and the frame that it falls on
        ("action", "i8", (RING,)),
    ]
)


def pack(cells: Sequence[Values], controls: str, frames: int = 1) -> np.ndarray:
    """Return a structured array of reflex limits, with one record for each dict in `cells`.

    Times are converted to seconds. A press may land on any of the `frames` of a step.
    """
    rows = []
    for cell in cells:
        reaction, jitter, rate, lapses, lapse, noise = limits.of_player(cell).values()
        spacing = 0.0 if rate >= limits.UNLIMITED_RATE else 1 / rate
        seconds = (reaction / 1000, jitter / 1000, spacing, lapses / 60, lapse / 1000, noise / 1000)
        decision, miss_rate = limits.of_thinking(cell).values()
        others = decision / 1000, miss_rate, CONTROLS.index(controls), cell.get(limits.ATTEMPT, 0), frames
        rows.append((*seconds, *others))
    return np.array(rows, LIMITS_DTYPE)


@inlined
def begin(m: Record, limit: Record, seed: int) -> None:
    """Reset the player's state `m` for a new episode, with these reflex limits and no key press pending."""
    m.reaction, m.jitter, m.spacing = limit.reaction, limit.jitter, limit.spacing
    m.lapse_rate, m.lapse, m.noise, m.controls = limit.lapse_rate, limit.lapse, limit.noise, limit.controls
    m.decision, m.miss_rate, m.decided_at = limit.decision, limit.miss_rate, math.inf
    m.frames, m.frames_late = limit.frames, 0
    m.seed = seed + (limit.attempt << 32)
    m.planned = m.played = m.lag = m.next_look = m.lapses = m.first = m.count = 0
    m.clock = m.drift = 0.0
    m.last_press = m.press_before = m.last_change = -math.inf
    m.intent = m.held = NOTHING_YET if m.controls == STEER else IDLE
    m.lag_share = rng.uniform(m.seed % rng.OPPONENT, _LAG, 0)  # both sides', so that they decide in step
    m.lapse_from = _time_to_lapse(m)


@inlined
def _time_to_lapse(m: Record) -> float:
    return -math.log(1 - rng.uniform(m.seed, _LAPSE, m.lapses)) / m.lapse_rate if m.lapse_rate else math.inf


@inlined
def glance_is_due(m: Record) -> bool:
    """Return whether the player must look at the game again before the next decision."""
    return bool(m.planned >= m.next_look)


@inlined
def glance(m: Record, step_seconds: float) -> float:
    """Schedule the player's next look at the game, and return the perception error of this look.

    The error is how far moving things are misplaced, measured in steps of their travel.
    """
    # Rounded up in some episodes and down in the rest, so that scores follow the reaction time smoothly.
    # A step of several frames has already delayed the sight of anything new, by half of the later ones.
    m.lag = int(max(m.reaction / step_seconds - (1 - 1 / m.frames) / 2, 0.0) + m.lag_share)
    m.next_look = m.planned + max((m.lag + 1) // _LOOKS_PER_REACTION, 1)
    return rng.normal(m.seed, _NOISE, m.planned) * m.noise / step_seconds if m.noise else 0.0


@inlined
def forecast_seed(m: Record) -> int:
    """Return a seed for the player's prediction of the game, since the real one would reveal the future."""
    return -1 - rng.below(m.seed, _FORECAST, 0, 2**31)


@inlined
def expected_action(m: Record, step: int, press: int, held: int) -> tuple[int, int]:
    """Return the action that the player expects the game to receive at a future `step`.

    Also returns the value of `press` for the next call. Call it for each step in turn, starting with
    `press=m.first` and `held=m.held`.
    """
    if press < m.count and m.due[press % RING] <= step:
        return m.action[press % RING], press + 1
    return IDLE if m.controls == TAP else held, press


@inlined
def decide(m: Record, chosen: int, step_seconds: float) -> int:
    """Queue and return the player's next action: `chosen`, unless inattention or press rate prevents it."""
    while m.clock >= m.lapse_from + m.lapse:
        m.lapses += 1
        m.lapse_from += m.lapse + _time_to_lapse(m)
    before = IDLE if m.controls == TAP else m.intent
    if m.decision or m.miss_rate:
        chosen = _after_thought(m, chosen, before, step_seconds)
    action = chosen
    if chosen != before and before != NOTHING_YET:
        # With no key to let go of, two fingers take turns, so it is the press before last that counts.
        last = m.press_before if m.controls == STEER else m.last_press
        if m.clock >= m.lapse_from or m.count - m.first == RING:
            action = before
        elif m.clock + step_seconds / 2 < last + m.spacing:
            action = before if m.controls == STEER else IDLE
    if action != before:
        _press(m, action, step_seconds, before == NOTHING_YET)
    m.intent = action
    m.planned += 1
    m.clock += step_seconds
    return action


@inlined
def _after_thought(m: Record, chosen: int, before: int, step_seconds: float) -> int:
    """Return `chosen` once a new press has been wanted for long enough. Letting go takes no thought."""
    if chosen == before or before == NOTHING_YET or (chosen == IDLE and m.controls != STEER):
        m.decided_at = math.inf
        return chosen
    if m.decided_at == math.inf:
        is_missed = rng.uniform(m.seed, _MISS, m.planned) < m.miss_rate
        m.decided_at = m.clock + m.decision + (_MISSED_SECONDS if is_missed else 0.0)
    if m.clock + step_seconds / 2 < m.decided_at:
        return before if m.controls == STEER else IDLE
    m.decided_at = math.inf
    return chosen


@inlined
def _press(m: Record, action: int, step_seconds: float, starts_game: bool) -> None:
    if m.controls == STEER or action != IDLE:
        # A press that waited its turn counts from when its turn came, or the rate would move in whole steps.
        turn = (m.press_before if m.controls == STEER else m.last_press) + m.spacing
        m.press_before, m.last_press = m.last_press, turn if m.clock - step_seconds / 2 < turn else m.clock
    late = 0
    if m.jitter and not starts_game:
        kept = math.exp((m.last_change - m.clock) / _JITTER_MEMORY)
        m.drift = kept * m.drift + math.sqrt(1 - kept**2) * rng.normal(m.seed, _JITTER, m.count)
        m.last_change = m.clock
        # Deciding only once in several frames is itself an error of timing, and counts towards the jitter.
        variance = (m.jitter / step_seconds) ** 2 - (1 - 1 / m.frames**2) / 12
        late = round(m.drift * math.sqrt(max(variance, 0.0)) * m.frames)
    at = m.count % RING
    m.due[at], m.lands[at], m.action[at] = m.planned, m.planned * m.frames + late, action
    m.count += 1


@inlined
def move_is_due(m: Record) -> bool:
    """Return whether the game must take a step before the player chooses another action."""
    return bool(m.planned - m.played > m.lag)


@inlined
def move(m: Record) -> int:
    """Return the action that reaches the game next. Key presses keep their order, and last a step or more."""
    m.frames_late = 0
    if m.first < m.count and m.lands[m.first % RING] < (m.played + 1) * m.frames:
        m.held = m.action[m.first % RING]
        m.frames_late = max(m.lands[m.first % RING] - m.played * m.frames, 0)
        m.first += 1
    elif m.controls == TAP:
        m.held = IDLE
    m.played += 1
    return int(m.held)


class MotorModel:
    """Delays and mistimes one episode's actions as a person would, for callers in plain Python."""

    def __init__(self, cell: Values, controls: str, seed: int, frames: int = 1) -> None:
        # Numba is slow to work out the type of a record array on every call, so it travels as bytes.
        self._bytes = np.zeros(DTYPE.itemsize, np.uint8)
        self._record = self._bytes.view(DTYPE)[0]
        _begin(self._bytes, pack([cell], controls, frames).view(np.uint8), seed)
        self.glance_is_due, self.move_is_due, self.held = True, False, NOTHING_YET
        self.frames_late = 0  # of the latest move, for which the one before is still held

    def glance(self, step_seconds: float) -> tuple[float, np.ndarray]:
        """Have the player look at the game. Returns their perception error, and their queued actions.

        The error is how far moving things are misplaced, measured in steps of their travel.
        """
        expected = np.empty(self._record["planned"] - self._record["played"], np.int64)
        return _glance(self._bytes, step_seconds, expected), expected

    def decide(self, chosen: int, step_seconds: float) -> int:
        """Queue the next action, and return it: `chosen`, unless inattention or press rate prevents it."""
        action, self.glance_is_due, self.move_is_due = _decide(self._bytes, chosen, step_seconds)
        return action

    def move(self) -> int:
        """Return the action for the game's next step."""
        self.held, self.move_is_due, self.frames_late = _move(self._bytes)
        return self.held


@kernel
def _begin(memory: np.ndarray, limit: np.ndarray, seed: int) -> None:
    begin(memory.view(DTYPE)[0], limit.view(LIMITS_DTYPE)[0], seed)


@kernel
def _glance(memory: np.ndarray, step_seconds: float, expected: np.ndarray) -> float:
    m = memory.view(DTYPE)[0]
    action, press = m.held, m.first
    for step in range(len(expected)):
        action, press = expected_action(m, m.played + step, press, action)
        expected[step] = action
    return glance(m, step_seconds)


@kernel
def _decide(memory: np.ndarray, chosen: int, step_seconds: float) -> tuple[int, bool, bool]:
    m = memory.view(DTYPE)[0]
    return decide(m, chosen, step_seconds), glance_is_due(m), move_is_due(m)


@kernel
def _move(memory: np.ndarray) -> tuple[int, bool, int]:
    m = memory.view(DTYPE)[0]
    return move(m), move_is_due(m), m.frames_late
