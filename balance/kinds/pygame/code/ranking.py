"""Listing all of a script's numbers, each with a weight for how likely it is to affect difficulty."""

import ast
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from balance.hosts.numbers import LISTED, UNLISTED, Coverage, Number
from balance.kinds.pygame.code.flow import Flow
from balance.kinds.pygame.code.in_force import Overrides
from balance.kinds.pygame.code.inline import inline_numbers
from balance.kinds.pygame.code.naming import uniquely_named
from balance.kinds.pygame.code.numbers import Found
from balance.kinds.pygame.code.program import Program
from balance.kinds.pygame.code.settings import settings_in
from balance.kinds.pygame.code.vocabulary import words_of
from balance.kinds.pygame.code.weights import Weights
from balance.kinds.pygame.runtime.rewrite import place_of
from balance.kinds.pygame.runtime.source import Source

_OF_A_SIBLING = 0.75  # the weight that a number loses for each likelier one of its variable or table
_OF_A_COUSIN = 0.25  # and for each, past the second, whose name ends alike, as in ORC_HEALTH and ELF_HEALTH


def ranked_numbers(
    sources: list[Source], in_files: Iterable[Number], coverage: Coverage, constants: Mapping[str, Any]
) -> list[Number]:
    """Return the script's numbers, uniquely named, with those likeliest to affect difficulty first.

    `constants` has the run-time value of each module constant, under a key such as `game.py:SPEED`.
    """
    flow = Flow(Program(sources))
    settings = list(_with_values(settings_in(sources), constants))
    replaced = Overrides(flow, coverage).among(settings)
    named = uniquely_named(settings, coverage, replaced)
    inline = inline_numbers(flow, settings, {each.number.name for each in named})
    weights = Weights(flow, coverage)
    inline = list(filter(weights.may_matter, inline))
    joined = {node for each in inline for node in each.nodes}
    listed, hidden = [(weights.of_code(each), _family(flow, each)) for each in inline], []
    for each in named:
        if each.is_alias or each.node in replaced or joined.issuperset(each.nodes):
            hidden.append(each)
        else:
            listed.append((weights.of_code(each), _family(flow, each)))
    taken = {each.number.name for each in (*named, *inline)}
    in_files = weights.of_files([number for number in in_files if number.name not in taken])
    numbers = _spread([*listed, *((number, number.name.rpartition(".")[2]) for number in in_files)])
    for each in hidden:
        reason = _reason(flow, each, replaced, numbers) if each.node in replaced else ""
        numbers.append(replace(each.number, weight=UNLISTED, overridden=reason))
    return numbers


def _with_values(settings: Iterable[Found], constants: Mapping[str, Any]) -> Iterator[Found]:
    for each in settings:
        number = each.number
        value: Any = constants.get(f"{number.file}:{number.name}") if number.is_derived else number.value
        if type(value) in (int, float, bool) and abs(value) < math.inf:
            yield each._replace(number=replace(number, value=value))


def _reason(flow: Flow, dead: Found, replaced: Mapping[ast.expr, ast.expr], numbers: list[Number]) -> str:
    """Return the message that the number `dead` is overridden, and which numbers to sweep instead."""
    winner = replaced[dead.node]
    for _ in replaced:
        winner = replaced.get(winner, winner)
    label, parts = flow.program.source_of(winner).label, list(ast.walk(winner))
    places = {place_of(label, part) for part in parts if isinstance(part, ast.expr)}
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    usable = [
        number.name
        for number in numbers
        if not places.isdisjoint(number.places) or (number.name in names and number.is_listed)
    ]
    advice = f"Sweep {' or '.join(usable[:3])} instead" if usable else "Sweep a number that sets that value"
    where, other = f"{dead.number.file}, line {dead.number.line}", f"{label}, line {winner.lineno}"
    return f"{dead.number.name} ({where}) is not in force: the game uses the value at {other}. {advice}."


def _family(flow: Flow, found: Found) -> object:
    """Return a key that related numbers share: the list or dict that they are in, or else their variable."""
    use = found.use or flow.uses.of(found.node)
    return tuple(use.subject) if use.items or found.use else found.variable


def _spread(numbers: list[tuple[Number, object]]) -> list[Number]:
    """Sort (number, family) pairs by weight, penalising repeats so that no one family fills the top."""
    seen: Counter[object] = Counter()
    ends: Counter[str] = Counter()
    spread = []
    for number, family in sorted(numbers, key=lambda pair: _order(pair[0])):
        last_word = words_of(number.name).rpartition(" ")[2]
        loss = _OF_A_SIBLING * min(seen[family], 4) + _OF_A_COUSIN * min(max(ends[last_word] - 2, 0), 4)
        weight = max(number.weight - loss, min(number.weight, LISTED))
        seen[family] += 1
        ends[last_word] += 1
        spread.append(replace(number, weight=round(weight, 3)))
    return sorted(spread, key=_order)


def _order(number: Number) -> tuple[float, str, int]:
    return -number.weight, number.file, number.line
