"""Giving a script's named numbers unique names. Of several with one name, the one in effect keeps it."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from balance.hosts.numbers import Coverage, Number
from balance.kinds.pygame.code.numbers import Found
from balance.kinds.pygame.code.settings import DEFAULT_SUFFIX


def uniquely_named(settings: list[Found], coverage: Coverage, replaced: Container[ast.expr]) -> list[Found]:
    """Merge the settings that give a variable the same value, and return them under unique names.

    `replaced` has the nodes of values that the game overrides. A setting that gets the plain variable name
    only because another is overridden is also returned under its longer name, as an alias.
    """
    named = {each.number.name: each for each in _named(settings, coverage, replaced)}
    longer = [
        each._replace(is_alias=True)
        for each in _named(settings, coverage, ())
        if each.number.name not in named
    ]
    return [*named.values(), *longer]


def _named(settings: list[Found], coverage: Coverage, replaced: Container[ast.expr]) -> Iterator[Found]:
    by_name: dict[str, list[Found]] = defaultdict(list)
    for each in settings:
        by_name[each.number.name].append(each)
    taken = set()
    for namesakes in by_name.values():
        namesakes.sort(key=lambda each: _precedence(each.number, coverage), reverse=True)
        merged = [_led_by_a_live_copy(each, namesakes, coverage, replaced) for each in _merged(namesakes)]
        main = merged[0]
        if main.node in replaced:  # an equal copy in another file takes over its name
            equal = (each for each in merged if each.number.value == main.number.value)
            main = next((each for each in equal if each.node not in replaced), main)
        merged.sort(key=lambda each: each is not main)
        live = [each for each in merged if each.node not in replaced]
        for each in merged:
            free = (name for name in _possible_names(each.number) if name not in taken)
            name = next(name for name in free if each is main or name not in by_name)
            taken.add(name)
            rank = live.index(each) if each in live else 0
            yield each._replace(number=replace(each.number, name=name), variable=each.number.name, rank=rank)


def _precedence(number: Number, coverage: Coverage) -> tuple[bool, bool, int, int]:
    """Return a sort key for an assignment, highest for the one likeliest to be in effect when play begins."""
    is_in_effect = bool(number.value) and coverage.has_run(number.block)
    is_default = number.long_name.endswith(DEFAULT_SUFFIX)
    return is_in_effect, not is_default, coverage.started.get(number.block, -1), -number.line


def _merged(settings: list[Found]) -> list[Found]:
    """Merge the assignments that give a variable the same value, as on starting and on restarting."""
    by_value: dict[Any, Found] = {}
    for each in settings:
        number = each.number
        key = number.value, number.file if "." not in number.name else ""
        if first := by_value.get(key):
            both = replace(first.number, places=(*first.number.places, *number.places))
            by_value[key] = first._replace(number=both, nodes=(*first.nodes, each.node))
        else:
            by_value[key] = each
    return list(by_value.values())


def _led_by_a_live_copy(
    merged: Found, namesakes: list[Found], coverage: Coverage, replaced: Container[ast.expr]
) -> Found:
    """Return `merged`, a group of equal assignments, with one that takes effect as its main `node`.

    It is unchanged unless its main assignment is overridden (in `replaced`) and another, which ran, is not.
    """
    for each in namesakes if merged.node in replaced else ():
        if each.node in merged.nodes and each.node not in replaced and coverage.has_run(each.number.block):
            where = {name: getattr(each.number, name) for name in ("file", "line", "block")}
            return merged._replace(number=replace(merged.number, **where), node=each.node)
    return merged


def _possible_names(number: Number) -> Iterator[str]:
    yield from (number.name, number.long_name, f"{PurePosixPath(number.file).stem}.{number.long_name}")
    yield from (f"{number.long_name}.{count}" for count in itertools.count(2))
