"""Attacks as frame data. Each is a chain of casts, which branches on whether a cast hit."""

from typing import NamedTuple

import numpy as np

from balance.jit import Record, rule


class Cast(NamedTuple):
    """One phase of an attack: how long it lasts, its hitbox and knockback, and which phase follows."""

    frames: int
    on_miss: str = "done"
    on_hit: str = "done"
    damage: float = 0.0  # a cast with none has no hitbox
    reach: float = 0.0  # of the hitbox, forwards from the fighter's middle, in m
    low: float = 0.3  # and its bottom and top, above the feet
    high: float = 1.4
    push: float = 0.0  # speed of the knockback, in m/s
    growth: float = 0.0  # and its rise with each point of damage that the victim has
    angle: float = 0.0  # in degrees above level
    lunge: float = 0.0  # the attacker's own speed, forwards and upwards
    leap: float = 0.0


CASTS = {
    "done": Cast(0),
    "jab_windup": Cast(3, "jab"),
    "jab": Cast(3, "jab_missed", "cross_windup", damage=4, reach=1.4, push=2.0, angle=15),
    "jab_missed": Cast(9),
    "cross_windup": Cast(3, "cross", lunge=2.0),
    "cross": Cast(3, "jab_missed", "landed", damage=6, reach=1.6, push=5.0, growth=0.06, angle=35),
    "landed": Cast(4),
    "smash_windup": Cast(10, "smash"),
    "smash": Cast(
        4, "smash_missed", "landed", damage=17, reach=1.8, push=7.0, growth=0.15, angle=35, lunge=7.0
    ),
    "smash_missed": Cast(18),
    "kick_windup": Cast(4, "kick"),
    "kick": Cast(5, "jab_missed", "landed", damage=8, reach=1.4, low=-0.4, push=5.0, growth=0.1, angle=25),
    "uppercut_windup": Cast(5, "uppercut"),
    "uppercut": Cast(
        7, "uppercut_missed", "landed", damage=12, reach=1.0, high=2.3, push=7, growth=0.13, angle=70, leap=9
    ),
    "uppercut_missed": Cast(14),
    "taunt": Cast(24),
}
NAMES = tuple(CASTS)
JAB, SMASH, KICK, UPPERCUT, TAUNT = map(
    NAMES.index, ("jab_windup", "smash_windup", "kick_windup", "uppercut_windup", "taunt")
)
_ROWS = [(c.frames, NAMES.index(c.on_miss), NAMES.index(c.on_hit), *c[3:]) for c in CASTS.values()]
_FIELDS = [(name, "i8" if at < 3 else "f8") for at, name in enumerate(Cast._fields)]
_TABLE = np.array(_ROWS, _FIELDS).view(np.recarray)


@rule
def cast(number: int) -> Record:
    """Return the numbered cast as a record, in which `on_miss` and `on_hit` are numbers too."""
    return _TABLE[number]
