"""Finding the names of a user's game's actions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

from balance import usercode
from balance.errors import InputError
from balance.spaces import Spaces

_FEWEST_NAMES = 2


def declared_names(env: Any, spaces: Spaces, in_spec: Sequence[str], title: str) -> tuple[str, ...]:
    """Return the actions' names from the game's TOML file (`in_spec`) or else the env; empty if none."""
    if not spaces.is_one_choice:
        return ()
    (start,), (count,) = spaces.action[0].starts, spaces.action[0].counts
    if in_spec and len(in_spec) != count:
        raise InputError(
            f"action_names has {len(in_spec)} names, and {title} has {count} actions. Name each."
        )
    game = usercode.unwrapped(env)
    given: Any
    for given in (in_spec, *(getattr(game, name, None) for name in ("action_names", "get_action_meanings"))):
        with suppress(*usercode.FAILURES):  # then they go by their numbers
            given = given() if callable(given) and not isinstance(given, type) else given
            names = [given[start + at] for at in range(count)] if isinstance(given, dict) else list(given)
            if len(names) == count:
                return tuple(str(name.name if isinstance(name, Enum) else name).strip() for name in names)
    return ()


def names_from_counters(counters: Mapping[str, int]) -> dict[int, str]:
    """Guess the actions' names from `info` keys that count their uses, such as "jab" from `played_jab`.

    `counters` maps each key to the action that it counts.
    """
    families: defaultdict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for key, action in counters.items():
        for prefix, name, suffix in _splits(key):
            families[prefix, suffix].setdefault(action, name)
    # Of the families that name as many actions, the longest shared part leaves the shortest names.
    best = max(families, key=lambda part: (len(families[part]), len("".join(part))), default=None)
    return families[best] if best and len(families[best]) >= _FEWEST_NAMES else {}


def _splits(key: str) -> Iterator[tuple[str, str, str]]:
    """Yield each way to read a key as (prefix, name, suffix), where the prefix or the suffix is empty."""
    for at, mark in enumerate(key[1:-1], 1):
        if mark in "_./ ":
            yield key[: at + 1], key[at + 1 :], ""
            yield "", key[:at], key[at:]
