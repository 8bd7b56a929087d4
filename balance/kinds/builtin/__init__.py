"""The games of `balance.builtin`, whose rules are compiled."""

from functools import cache
from typing import TYPE_CHECKING

from balance import builtin
from balance.kinds import Kind

if TYPE_CHECKING:
    from balance.builtin.definition import Definition
    from balance.kinds.builtin.game import BuiltinGame


@cache
def _from_definition(definition: "Definition") -> "BuiltinGame":
    from balance.kinds.builtin.game import BuiltinGame  # late, since a user's game may never need Numba

    return BuiltinGame.from_definition(definition)


def load(name: str) -> "BuiltinGame":
    """Return the built-in game called `name`, in any letter case."""
    return _from_definition(builtin.load(name))


KIND = Kind(lambda name, _: load(name), builtin.names)
