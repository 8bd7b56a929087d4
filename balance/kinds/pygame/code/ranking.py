"""Giving each of a script's numbers a unique name, and a weight for how likely it is to affect difficulty."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from balance.hosts.code import Coverage, Number
from balance.kinds.pygame.code.settings import DEFAULT_SUFFIX, settings_in
from balance.kinds.pygame.runtime.source import Block, Source

# Parts of names that may bear on difficulty.
_OF_DIFFICULTY = re.compile(
    "speed|vel|acc|grav|gap|rate|freq|interval|delay|cool|reload|spawn|odds|chance|prob|lives|health|hp|damage"
    "|jump|flap|thrust|fuel|ammo|friction|max|min|num|count|limit|time|size|radius|width|height|power|force"
)
# Those of them that nearly always do.
_SURELY_OF_DIFFICULTY = re.compile(
    "speed|vel|acc|grav|gap|rate|freq|interval|spawn|odds|chance|lives|health|jump|flap"
)
# Parts of names for looks, sound and layout.
_OF_LOOKS = re.compile(
    r"colou?r|font|text|volume|sound|music|note|alpha|margin|padding|border|anim|img|image|icon|idx|index"
    r"|rot(?!ate)|screen|window|display|canvas|win_?(width|height)|^(width|height|[xywh]|[a-z]?[xy]\d?|i|j)$"
    r"|(^|_)[xy]?pos|grass|star(?!t)|particle|explosion|cloud|background|menu|button|title|hud"
)
_OF_A_SETTING = 1.5  # the weight of being a constant, or in a settings file


def ranked_numbers(
    sources: list[Source], in_files: Iterable[Number], coverage: Coverage, constants: Mapping[str, Any]
) -> list[Number]:
    """Return the script's named numbers, uniquely named, with those likeliest to affect difficulty first.

    `constants` has the run-time value of each module constant, under a key such as `game.py:SPEED`.
    """
    by_name = _settings_by_name(sources, constants)
    used = _used_names(sources, coverage)
    numbers: dict[str, Number] = {}
    for settings in by_name.values():
        settings.sort(key=lambda number: _precedence(number, coverage), reverse=True)
        for rank, number in enumerate(_merged(settings)):
            is_main = rank == 0  # a variable's other values get longer names
            free = (name for name in _possible_names(number, len(settings)) if name not in numbers)
            name = next(name for name in free if is_main or name not in by_name)
            weight = _weight(number, is_main, coverage.has_run(number.block), used)
            numbers[name] = replace(number, name=name, weight=weight)
    for number in in_files:
        weight = _weight(number, True, True, used) + _OF_A_SETTING
        numbers.setdefault(number.name, replace(number, weight=weight))
    return sorted(numbers.values(), key=lambda number: (-number.weight, number.file, number.line))


def _settings_by_name(sources: list[Source], constants: Mapping[str, Any]) -> dict[str, list[Number]]:
    by_name = defaultdict(list)
    for number in settings_in(sources):
        value: Any = constants.get(f"{number.file}:{number.name}") if number.is_derived else number.value
        if type(value) in (int, float, bool) and abs(value) < math.inf:
            by_name[number.name].append(replace(number, value=value))
    return by_name


def _used_names(sources: list[Source], coverage: Coverage) -> set[Any]:
    """Return the names, attributes and literals that the script reads during play or in set-up functions."""
    used = set()
    for block in (block for source in sources for block in source.blocks.values()):
        if block.name in coverage.played or (block.name in coverage.started and block.scope):
            for node in _own_nodes(block):
                if isinstance(node, ast.Constant):
                    used.add(node.value)
                elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                    used.add(node.id if isinstance(node, ast.Name) else node.attr)
    return used


def _own_nodes(block: Block) -> Iterator[ast.AST]:
    """Yield the AST nodes within a run of statements, skipping nested bodies such as that of an `if`."""
    for statement in block.statements:
        for child in ast.iter_child_nodes(statement):
            if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
                yield from ast.walk(child)


def _precedence(number: Number, coverage: Coverage) -> tuple[bool, bool, int, int]:
    """Return a sort key for an assignment, highest for the one likeliest to be in effect when play begins."""
    is_in_effect = bool(number.value) and coverage.has_run(number.block)
    is_default = number.long_name.endswith(DEFAULT_SUFFIX)
    return is_in_effect, not is_default, coverage.started.get(number.block, -1), -number.line


def _merged(settings: list[Number]) -> list[Number]:
    """Merge the assignments that give a variable the same value, as on starting and on restarting."""
    by_value: dict[Any, Number] = {}
    for number in settings:
        key = number.value, number.file if "." not in number.name else ""
        first = by_value.setdefault(key, replace(number, places=()))
        by_value[key] = replace(first, places=(*first.places, *number.places))
    return list(by_value.values())


def _possible_names(number: Number, namesakes: int) -> list[str]:
    module = PurePosixPath(number.file).stem
    numbered = [f"{number.long_name}.{count}" for count in range(2, namesakes + 3)]
    return [number.name, number.long_name, f"{module}.{number.long_name}", *numbered]


def _weight(number: Number, is_main: bool, has_run: bool, used: set[Any]) -> float:
    last = number.name.rpartition(".")[2]
    word, owner = last.casefold(), number.name.casefold().partition(".")[0]
    points = [
        (_OF_A_SETTING, last.isupper()),
        (2, _OF_DIFFICULTY.search(word)),
        (1, _SURELY_OF_DIFFICULTY.search(word)),
        (0.5, last in used),
        (-2, number.is_derived),
        (-2, not is_main),
        (-3, not has_run),
        (-3, _OF_LOOKS.search(word) or _OF_LOOKS.search(owner)),
        (-5, not number.value or type(number.value) is bool),
    ]
    return 1.0 + sum(amount for amount, applies in points if applies)
