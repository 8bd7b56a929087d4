"""Pygame Zero's names for keys and mouse buttons. They take milliseconds to build, so runs share them."""

from enum import IntEnum
from typing import Any

from balance.stand_ins.pygame_input import pygame


def _constants(prefix: str) -> dict[str, int]:
    """Return pygame's constants with this prefix, which is removed unless a digit follows, as in `K_1`."""
    names = (name for name in vars(pygame.locals) if name.startswith(prefix))
    return {
        (name if name[len(prefix)].isdigit() else name.removeprefix(prefix)).upper(): getattr(pygame, name)
        for name in names
    }


mouse = IntEnum("mouse", ["LEFT", "MIDDLE", "RIGHT", "WHEEL_UP", "WHEEL_DOWN"])
keys: Any = IntEnum("keys", _constants("K_"))  # type: ignore[misc]
keymods: Any = IntEnum("keymods", _constants("KMOD_"))  # type: ignore[misc]
