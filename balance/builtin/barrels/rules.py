"""The platformer's rules, with towers as the levels and a hero who cannot jump from floor to floor."""

from dataclasses import replace

from balance.builtin import levels
from balance.builtin.platformer import rules, world

_FORMAT = replace(world.FORMAT, folder=world.TOWERS, others=(world.FORMAT.folder,))
_NORMAL = {"jump_strength": 11.5, "run_speed": 4.0, "time_limit": 45.0}
PARAMS = (
    levels.param("towers", _FORMAT),
    *(replace(param, default=_NORMAL.get(param.name, param.default)) for param in rules.PARAMS[1:]),
)
