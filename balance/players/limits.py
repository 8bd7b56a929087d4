"""A simulated player's reflex limits, such as `player.reaction_ms`.

They are kept beside the game's parameters in a `cell`: the dict of values that an episode is played with.
"""

from collections.abc import Mapping
from typing import TypeVar

from balance.params import Param, Value, Values, parse_value
from balance.players import planning, skill
from balance.schema import GameInfo

PREFIX = "player."
ATTEMPT = "player.attempt"  # not a limit: it reseeds the player's errors, to try the same level again
UNLIMITED_RATE = 1000.0

# The defaults are the perfect player's.
LIMITS = (
    Param("player.reaction_ms", 0.0, 0, 2000, "ms", "time from seeing a thing to acting on it"),
    Param("player.jitter_ms", 0.0, 0, 500, "ms", "standard deviation of the timing of a press"),
    Param("player.inputs_per_second", UNLIMITED_RATE, 0.5, UNLIMITED_RATE, "1/s", "fastest run of presses"),
    Param("player.lapses_per_minute", 0.0, 0, 600, "1/min", "moments of inattention, with no presses"),
    Param("player.lapse_ms", 300.0, 0, 10_000, "ms", "length of a lapse"),
    Param(
        "player.noise_ms", 0.0, 0, 500, "ms", "a moving thing is misplaced by its travel in about this time"
    ),
)
PERFECT: dict[str, float] = {limit.name: float(limit.default or 0) for limit in LIMITS}
# Limits on thinking in real time, which no preset has and `calibrate` does not fit.
THINKING = (
    Param("player.decision_ms", 0.0, 0, 60_000, "ms", "time to make up the mind, with no anticipation"),
    Param("player.miss_rate", 0.0, 0, 1, "", "share of chances that go unnoticed for a second"),
)
UNLIMITED = PERFECT | {limit.name: 0.0 for limit in THINKING}  # all that the motor model applies
NAMES = UNLIMITED.keys() | skill.NAMES | planning.NAMES

Item = TypeVar("Item")


def of_game(cell: Mapping[str, Item]) -> dict[str, Item]:
    """Return only the game's parameters from a dict that also has player limits, such as reaction time."""
    return {name: value for name, value in cell.items() if name not in NAMES and name != ATTEMPT}


def of_player(cell: Values) -> dict[str, float]:
    """Return each reflex limit, such as reaction time, from `cell`, defaulting to perfect reflexes."""
    return {name: float(cell.get(name, value)) for name, value in PERFECT.items()}


def of_thinking(cell: Values) -> dict[str, float]:
    """Return each limit on thinking in real time from `cell`, or 0 if it is not set."""
    return {limit.name: float(cell.get(limit.name, 0)) for limit in THINKING}


def is_limited(cell: Values) -> bool:
    """Return whether the values in `cell` give the player less than perfect reflexes or decisions."""
    return any(cell.get(name, value) != value for name, value in UNLIMITED.items())


def param(game: GameInfo, name: str) -> Param:
    """Look up `name` among the game's parameters and the player's limits."""
    rare = [limit for limit in (*THINKING, *planning.PARAMS) if limit.name == name.strip().casefold()]
    return game.param(name, (*LIMITS, *rare, *skill.params_of(game, name)))


def checked(game: GameInfo, values: Mapping[str, object]) -> dict[str, Value]:
    """Convert and bounds-check a user's values for game parameters and player limits, keyed by exact name."""
    pairs = [(param(game, name), value) for name, value in values.items()]
    return {known.name: parse_value(known, value, game.presets) for known, value in pairs}
