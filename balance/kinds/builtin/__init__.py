"""The games of `balance.builtin`, whose rules are compiled."""

from functools import cache

from balance import builtin
from balance.kinds import Kind
from balance.kinds.builtin.game import BuiltinGame

_from_definition = cache(BuiltinGame.from_definition)


def load(name: str) -> BuiltinGame:
    """The built-in game of that name, in any letter case."""
    return _from_definition(builtin.load(name))


KIND = Kind(lambda name, _: load(name), builtin.names)
