"""Finding a pair of parameters, such as deck_1 and deck_2, that set each player's character or deck."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import EnumMeta
from typing import Any

from balance.kinds.gym.parameters import Binding
from balance.params import Param

_MOST = 8
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_SIDES = {
    *(("0", "1"), ("1", "2"), ("a", "b"), ("one", "two"), ("first", "second"), ("left", "right")),
    *(("white", "black"), ("red", "blue"), ("home", "away"), ("attacker", "defender")),
    *itertools.product(("me", "my", "own", "player", "hero"), ("foe", "enemy", "opponent", "opp", "their")),
}


def matchup(
    params: Mapping[str, Param], bindings: Mapping[str, Binding], holders: Sequence[Any]
) -> dict[str, tuple[str, ...]]:
    """Find two parameters, such as deck_1 and deck_2, that set each player's character class or deck.

    Returns a dict from both names to the possible choices, or {}. The choices are looked for among the
    attributes of `holders`, which are the game's Python class and modules.
    """
    texts = [name for name, p in params.items() if p.kind == "str" and bindings[name].place == "argument"]
    for first, second in itertools.permutations(texts, 2):
        words = [[word.lower() for word in _WORD.findall(name)] for name in (first, second)]
        differing = [pair for pair in itertools.zip_longest(*words) if pair[0] != pair[1]]
        if len(differing) == 1 and differing[0] in _SIDES:
            usual = list(dict.fromkeys(str(params[name].default) for name in (first, second)))
            lists = [names for names in _lists_of_names(holders) if {*usual} <= {*names}]
            shortest = min(lists, key=len, default=usual)
            if len(classes := tuple(shortest[:_MOST])) > 1:
                return {first: classes, second: classes}
    return {}


def _lists_of_names(holders: Sequence[Any]) -> Iterator[list[str]]:
    for value in (value for holder in holders for value in list(getattr(holder, "__dict__", {}).values())):
        names = list(value.__members__) if isinstance(value, EnumMeta) else value
        is_listing = isinstance(names, dict | list | tuple | set) and len(names) > 1
        if is_listing and all(isinstance(name, str) for name in names):
            yield sorted(names) if isinstance(names, set) else list(names)
