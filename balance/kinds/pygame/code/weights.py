"""Weighing how likely a number is to affect difficulty: by what it flows into, its name, and whether it ran.

A weight is a sum of points. The first term is the number's bearing: how strongly it affects gameplay, from 0
for a colour to 3 for a speed.
"""

import ast
from collections import Counter
from dataclasses import replace

from balance.hosts.numbers import LISTED, UNLISTED, Coverage, Number
from balance.kinds.pygame.code import vocabulary as words
from balance.kinds.pygame.code.flow import WEAK, Flow
from balance.kinds.pygame.code.numbers import Found
from balance.kinds.pygame.code.program import ANY_OBJECT
from balance.kinds.pygame.code.uses import Purpose, Use, is_position
from balance.kinds.pygame.runtime import settings_files

_SMOOTH_FRAME_RATE = 24  # a lower one is the pace of the game, as in Snake
_MOST_COPIES = 12  # of a number in the code, or of a key in a file; more are the cells of a shape or a map
_OF_RULES = (Purpose.MOTION, Purpose.TIMING, Purpose.CHANCE)
_Points = list[tuple[float, object]]  # each amount, with whether it applies


class Weights:
    """Gives each number in a script a weight for how likely it is to affect difficulty."""

    def __init__(self, flow: Flow, coverage: Coverage) -> None:
        self._flow, self._program, self._coverage = flow, flow.program, coverage

    def may_matter(self, found: Found) -> bool:
        """Return whether a number is in code that can run, and affects more than how the game looks."""
        return self._bearing(found) > 0 and not all(map(self._is_unreachable, found.nodes))

    def of_code(self, found: Found) -> Number:
        """Return a number from the Python source, with a `weight` for its likely effect on difficulty."""
        number, flow, bearing = found.number, self._flow, self._bearing(found)
        use = found.use or flow.uses.of(found.node)
        name = found.variable or ".".join([*use.subject, *use.items])
        own, scope = _last_word(name), self._program.block_of(found.node).scope
        classes = [each.name for each in scope if isinstance(each, ast.ClassDef)]
        context = " ".join([number.name, name, *classes])
        function = " ".join(each.name for each in scope if not isinstance(each, ast.ClassDef))
        stored_in = use.into if use.purpose is Purpose.STORED else []
        reads = [read for variable in stored_in for read in flow.reads(variable)]
        onward = flow.reached(stored_in, depth=2) or [use]
        purposes = {each.purpose for each in onward if flow.bearing(each)}
        is_of_rules = words.is_of_rules(own) and purposes != {Purpose.PACE}
        is_of_rules = is_of_rules or (found.use is not None and use.purpose in _OF_RULES)
        points = _points_of_words(own, context, bearing, is_of_rules)
        points += [
            (5, self._sets_pace(number.value, [found.node, *reads])),
            (-1, purposes == {Purpose.PACE}),
            (-2, function in words.LOOKS and context not in words.LOOKS),
            (1, bearing > WEAK and function in words.OPPONENTS and context not in words.OPPONENTS),
            (0.5, found.is_pair),
            (-1, not any(map(self._has_run, found.nodes))),
        ]
        if found.use:
            points += _points_of_inline(number, use, own)
        else:
            is_constant = own.isupper() or (not scope and len(found.nodes) == 1 and not found.rank)
            points += _points_of_named(found, own, bearing, is_constant)
            points.append((-1, reads and not any(map(self._has_run, reads))))
        weight = _total(points)
        if bearing > WEAK and context not in words.LOOKS and context not in words.LAYOUT:
            weight = max(weight, LISTED)
        if not number.value or type(number.value) is bool:  # a switch, or where a count starts
            weight = LISTED if own.isupper() and bearing and context not in words.LOOKS else UNLISTED
        is_data = len(found.nodes) > _MOST_COPIES and not is_of_rules
        is_bookkeeping = found.use and _is_bookkeeping(number, use, own)
        if is_data or is_bookkeeping or _is_in_enum(scope) or all(map(self._is_unreachable, found.nodes)):
            weight = UNLISTED
        shows_at_once = abs(number.value) >= 1 and any(map(self._is_steady_step, [found.node, *reads]))
        shows_at_once = shows_at_once and use.operation not in ("factor", "divisor")
        is_reached = any(map(self._has_run, found.nodes)) and (not reads or any(map(self._has_run, reads)))
        return replace(number, weight=weight, is_reached=is_reached, shows_at_once=shows_at_once)

    def of_files(self, numbers: list[Number]) -> list[Number]:
        """Return numbers from settings files, each with a `weight` for its likely effect on difficulty.

        A number is matched to the code that reads it by its innermost key.
        """
        keys = [settings_files.parts_of(number.places[0])[1][-1] for number in numbers]
        copies, weighed = Counter(keys), []
        for number, key in zip(numbers, keys, strict=True):
            variable, is_of_rules = (ANY_OBJECT, key), words.is_of_rules(number.name)
            is_read = any(self._flow.reads(variable))
            bearing = self._flow.bearing(Use(into=[variable])) if is_read else WEAK
            points = _points_of_words(key, number.name, bearing, is_of_rules)
            weight = _total([*points, (1.5, True), (-2, number.name in words.LAYOUT), (-2, not bearing)])
            is_data = not is_of_rules and (copies[key] > _MOST_COPIES or is_position(key))
            if not number.value or type(number.value) is bool:
                weight = min(weight, LISTED)
            weighed.append(replace(number, weight=UNLISTED if is_data else weight))
        return weighed

    def _bearing(self, found: Found) -> float:
        return max(self._flow.bearing(self._flow.uses.of(node)) for node in found.nodes)

    def _has_run(self, node: ast.AST) -> bool:
        return self._coverage.has_run(self._program.block_of(node).name)

    def _is_steady(self, node: ast.AST) -> bool:
        return self._program.block_of(node).name in self._coverage.steady

    def _is_steady_step(self, node: ast.AST) -> bool:
        """Return whether a value is added to a position in every frame, with nothing to scale or limit it."""
        use = self._flow.uses.of(node)
        is_plain = use.role == "step" and use.operation not in ("factor", "divisor")
        return use.purpose is Purpose.MOTION and is_plain and self._is_steady(node)

    def _is_unreachable(self, node: ast.AST) -> bool:
        """Return whether a node is in a function or class that nothing mentions, and that never ran."""
        for each in self._program.block_of(node).scope:
            is_hook = each.name.startswith(("__", "on_")) or each.name == "update" or each.decorator_list
            if not (is_hook or self._program.mentions.get(each.name)):
                methods = [inner for inner in each.body if isinstance(inner, ast.FunctionDef)]
                bodies = methods if isinstance(each, ast.ClassDef) else [each]
                statements = [inner for body in bodies for inner in body.body]
                if not any(self._has_run(inner) for inner in statements if self._program.is_run(inner)):
                    return True
        return False

    def _sets_pace(self, value: float, nodes: list[ast.AST]) -> bool:
        """Return whether one of `nodes` is a frame rate, or a wait, so slow that it is the game's speed."""
        for node in filter(self._is_steady, nodes):
            if (use := self._flow.uses.of(node)).purpose is Purpose.PACE:
                seconds = (
                    1 / (value or 1) if use.subject != ["wait"] else value if value < 1 else value / 1000
                )
                return seconds > 1 / _SMOOTH_FRAME_RATE
        return False


def _total(points: _Points) -> float:
    return sum(amount for amount, applies in points if applies)


def _is_in_enum(scope: tuple[ast.AST, ...]) -> bool:
    return any("Enum" in ast.unparse(base) for each in scope[-1:] for base in getattr(each, "bases", ()))


def _last_word(name: str) -> str:
    """Return the part of a dotted name that says what it is: `velocity.y` of `ship.velocity.y`."""
    parts = name.split(".")
    return ".".join(parts[-2:] if len(parts[-1]) == 1 or parts[-1].isdigit() else parts[-1:])


def _points_of_words(own: str, context: str, bearing: float, is_of_rules: bool) -> _Points:
    """Return (points, whether they apply) pairs for a number's weight, mostly from the words in its names.

    `own` is the number's name, `context` the names around it, and `bearing` how strongly it affects gameplay.
    """
    return [
        (bearing, True),
        (2, is_of_rules),
        (1, not is_of_rules and own in words.AMOUNTS),
        (1, bearing > WEAK and context in words.OPPONENTS),
        (0.5, bearing > WEAK and context in words.PLAYER),
        (-1, own in words.ANGLES),
        (-4, context in words.LOOKS),
    ]


def _points_of_named(found: Found, own: str, bearing: float, is_constant: bool) -> _Points:
    return [
        (1.5 if is_constant else 0.5, True),
        (-2, found.number.is_derived),
        (-0.5, found.rank),
        (-2, found.variable in words.LAYOUT or own in words.LAYOUT),
        (-2.5, is_position(own) and not own.isupper()),
        (-1.5, own in words.SIZES and bearing < WEAK),
        (1.5, own in words.SIZES and 0 < bearing <= WEAK and (own in words.PLAYER or own in words.OPPONENTS)),
        (-2, abs(found.number.value) == 1 and own in words.STATES),
        (
            -3.5,
            not bearing,
        ),  # a speed or a rate still stays listed, since it may act in a way that is not followed
    ]


def _points_of_inline(number: Number, use: Use, own: str) -> _Points:
    is_place = use.purpose in (Purpose.PLACE, Purpose.UNKNOWN)
    is_spacing = use.purpose is Purpose.PLACE and use.is_drawn and use.operand is not None
    is_spacing = is_spacing and use.role in ("min", "max")
    return [
        (1, use.role == "interval"),
        (2, is_spacing),
        (-0.5, abs(number.value) == 1),
        (-0.5, is_place),
        (-1.5, is_place and not use.is_drawn and use.role not in ("plus", "minus", "width", "height")),
        (-1, not is_place and use.role in ("factor", "divisor", "plus", "minus", "margin")),
        (-1.5, use.role == "limit" and use.purpose is not Purpose.TIMING),
        (-0.5, use.role in ("min", "max") and not use.is_drawn),
        (-2, own in words.LAYOUT),
    ]


def _is_bookkeeping(number: Number, use: Use, own: str) -> bool:
    """Return whether an unnamed number only counts by one, or tells one case from another."""
    is_equality = use.comparison is not None and isinstance(
        use.comparison.ops[0], ast.Eq | ast.NotEq | ast.In
    )
    if is_equality and use.role in ("limit", "chance"):
        return abs(number.value) < 10
    is_speed = use.purpose is Purpose.MOTION or own in words.MOTION
    is_amount = (is_speed and use.role != "limit") or (
        words.is_of_rules(own) and use.role in ("", "base", "min", "item")
    )
    return abs(number.value) == 1 and not is_amount
