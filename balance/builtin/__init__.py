"""The built-in games. Each subfolder is one game, found by its name."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from balance.errors import pick

if TYPE_CHECKING:
    from balance.builtin.definition import Definition


@cache
def names() -> tuple[str, ...]:
    """Return the built-in games' names, sorted."""
    return tuple(sorted(rules.parent.name for rules in Path(__file__).parent.glob("*/rules.py")))


def load(name: str) -> "Definition":
    """Return the definition of the built-in game called `name`, in any letter case."""
    return import_module(f"{__name__}.{pick('game', name, names())}").GAME
