"""Finding and naming the numbers that a script leaves unnamed, as in `x -= 6` or `set_timer(event, 200)`.

A name says what the number acts on, and how: `Ship.x.step`. It holds no line number and no value.
"""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from balance.errors import shorten
from balance.hosts.numbers import Number
from balance.kinds.pygame.code import vocabulary as words
from balance.kinds.pygame.code.flow import Flow
from balance.kinds.pygame.code.numbers import Found, literal_value
from balance.kinds.pygame.code.program import Program, path_of
from balance.kinds.pygame.code.uses import Purpose, Use, main_path, targets_in
from balance.kinds.pygame.runtime.rewrite import last_name, place_of
from balance.kinds.pygame.runtime.source import Function

MAGNITUDE = "magnitude"  # the role of a variable's pair of values, such as -5 and 5
_MOST_ITEMS = 12  # of a list of numbers; more is a map, or a shape
_AXIS = re.compile(r"(?<![a-z])[xy](?![a-z])|(?<=[a-z])[XY](?![a-z])|(?<=\b[dv])[xy]\b")
_SAYS_LITTLE = re.compile(r"\w{1,2}|rect|pos|position|vel|velocity|speed|count|value|result|size")
_OF_ANY_TEST = {"self", "event", "key", "keys", "type", "pygame", "pg", "pressed", "len", "abs", "random"}
_Table = ast.List | ast.Tuple | ast.Set
_TURNS = (90, 180, 360)
_UNITS = (180, 360, 1000)  # that convert angles and times


class _Literal(NamedTuple):
    node: ast.expr  # with its sign
    value: Any
    use: Use
    name: str


def inline_numbers(flow: Flow, named: list[Found], names_taken: set[str]) -> list[Found]:
    """Find the unnamed literals that may affect gameplay, as in `x -= 6`, and give each a unique name.

    Literals that do the same to the same variable become one number, whatever their signs. The numbers in
    `named` are skipped, unless they are part of such a group, as `v = -5` is with `v = 5`.
    """
    program = flow.program
    joined = _joined(flow, named)
    taken = {part for found in named if found.node not in joined for part in ast.walk(found.node)}
    groups: dict[Any, list[_Literal]] = defaultdict(list)
    for node, value in _literals(program):
        use = joined.get(node) or flow.uses.of(node)
        if (
            node not in taken
            and _may_be_tuned(program, node, value, use)
            and (name := _name(program, node, use))
        ):
            size = literal_value(_without_sign(node))
            groups[name, size, program.source_of(node)].append(_Literal(node, value, use, name))
    merged = _merged_across_axes(list(groups.values()))
    names = _unique_names(program, merged, names_taken)
    return [_found(program, group, name) for group, name in zip(merged, names, strict=True)]


def _literals(program: Program) -> Iterator[tuple[ast.expr, Any]]:
    """Yield each number in the source with its value. `-5` and `2 * 30` are each one."""
    seen = set()
    for node in program.nodes:
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            whole, value = node, node.value
            for outer in program.ancestors(node):
                if not isinstance(outer, ast.UnaryOp | ast.BinOp) or (larger := literal_value(outer)) is None:
                    break
                whole, value = outer, larger  # type: ignore[assignment]
            if whole not in seen:
                seen.add(whole)
                yield whole, value


def _joined(flow: Flow, named: list[Found]) -> dict[ast.AST, Use]:
    """Find the named numbers that must change together with another literal, and map each to a shared use.

    Examples are `v = -5` with `v = 5`, and the two nines in `if v > 9: v = 9`.
    """
    program, joined = flow.program, {}
    assigned = [
        each for each in named if isinstance(program.parents[each.node], ast.Assign) and each.number.value
    ]
    values = {(each.number.name, each.number.value) for each in assigned}
    for number, node, *_ in assigned:
        statement, use = program.parents[node], flow.uses.of(node)
        match program.parents[statement]:
            case ast.If(ast.Compare(left, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE()], [limit])) if (
                path_of(left) == use.subject and literal_value(limit) == number.value
            ):
                joined[node] = flow.uses.of(limit)
            case _ if (number.name, -number.value) in values and not number.is_derived:
                joined[node] = replace(use, role=MAGNITUDE)
    return joined  # type: ignore[return-value]


def _may_be_tuned(program: Program, node: ast.expr, value: Any, use: Use) -> bool:
    """Return whether a literal may be a tunable setting, unlike an index or the 2 in `width / 2`."""
    if not 0 < abs(value) < float("inf") or use.role in ("index", "power"):
        return False
    if use.purpose in (Purpose.LOOKS, Purpose.SIZE):
        return False
    is_of_geometry = use.purpose is Purpose.PLACE or ".".join(main_path(use.operand or node)) in words.SIZES
    is_conversion = value in (1, -1, *_UNITS) or (value == 2 and is_of_geometry)
    if use.operation in ("divisor", "factor") and not use.is_drawn and is_conversion:
        return False
    if abs(value) in _TURNS and ".".join(use.subject) in words.ANGLES:
        return False
    outers = list(program.ancestors(node))
    if any(isinstance(outer, ast.pattern | ast.JoinedStr | ast.Slice) for outer in outers):
        return False
    around = itertools.takewhile(lambda outer: isinstance(outer, _Table | ast.BinOp | ast.UnaryOp), outers)
    tables = [outer for outer in around if isinstance(outer, _Table)]
    return not (tables and _is_data(tables[-1], use))


def _is_data(table: _Table, use: Use) -> bool:
    """Return whether a list of numbers is a map, a shape or a colour, and so no list of settings."""
    numbers: list[Any] = [part.value for part in ast.walk(table) if isinstance(part, ast.Constant)]
    if words.is_of_rules(".".join(use.subject[-1:])):
        return len(numbers) > _MOST_ITEMS**2
    items = table.elts
    is_colour = len(items) == len(numbers) == 3 and all(type(n) is int and 0 <= n <= 255 for n in numbers)
    is_nested = len(items) > 1 and all(isinstance(item, ast.List | ast.Tuple) for item in items)
    return len(numbers) > _MOST_ITEMS or is_nested or (is_colour and use.role == "" and max(numbers) > 60)


def _name(program: Program, node: ast.expr, use: Use) -> str:
    """Return a name for a literal, such as `Ship.x.step`, not yet unique; empty if nothing suggests one."""
    parts = list(use.subject or path_of(use.operand or node))
    scope, cls = program.block_of(node).scope, program.class_of(node)
    if not parts:
        return ""
    if cls and parts[0] in ("self", "cls"):
        parts[0] = cls.name
    elif use.is_local and scope and (cls or _SAYS_LITTLE.fullmatch(parts[0]) or not use.role):
        is_global = not cls and not program.is_local(parts[0], scope[-1])
        parts[:0] = [] if is_global or parts[0] in program.classes else [(cls or scope[-1]).name]
    row = [literal_value(item) for item in getattr(program.parents[node], "elts", ())]
    is_uniform = sum(map(bool, row)) > 1 and None not in row and len({abs(each) for each in row if each}) == 1
    parts += use.items[:-1] if is_uniform else use.items  # as in `choice([-5, 5])`
    if (
        parts[-1] in ("0", "1")
        and len(parts) > 1
        and words.is_vector(parts[-2])
        and len(use.items) < 2
        and len(row) <= 2
    ):
        parts[-1] = "xy"[int(parts[-1])]
    parts = [part for at, part in enumerate(parts) if part != "rect" or at in (0, len(parts) - 1)]
    role = "" if use.role.isdigit() else use.role
    return re.sub(r"[^\w.]", "_", ".".join(filter(None, [*parts, role])))


def _is_pair(group: list[_Literal]) -> bool:
    """Return whether some literals act both ways, as in `x -= 5` and `x += 5`."""
    return len({(literal.value < 0, literal.use.is_subtracted) for literal in group}) > 1


def _merged_across_axes(groups: list[list[_Literal]]) -> list[list[_Literal]]:
    """Merge the group of literals for `x += 5` and `x -= 5` with the matching group for `y`."""
    merged: dict[Any, list[_Literal]] = {}
    for at, group in enumerate(groups):
        plain = re.sub(r"_?\._?", ".", _AXIS.sub("", group[0].name)).replace("..", ".").strip("._")
        key = (
            (plain, literal_value(_without_sign(group[0].node)))
            if _is_pair(group) and plain != group[0].name
            else at
        )
        if key in merged and merged[key][0].name != group[0].name:
            name = plain if "." in plain else f"xy.{plain}"
            merged[key] = [literal._replace(name=name) for literal in (*merged[key], *group)]
        else:
            merged[at if key in merged else key] = group
    return list(merged.values())


def _unique_names(program: Program, groups: list[list[_Literal]], taken: set[str]) -> list[str]:
    """Return a unique name for each group of literals. When names clash, all of them get a suffix."""
    names = [group[0].name for group in groups]
    qualifiers: list[Callable[[Program, ast.AST], str]] = [_function, _guard, _target, _condition, _module]
    for qualifier in qualifiers:
        for indexes in _clashes(names, taken):
            endings = [qualifier(program, groups[at][0].node) for at in indexes]
            if len(set(endings)) > 1 or names[indexes[0]] in taken:
                for at, ending in zip(indexes, endings, strict=True):
                    names[at] += f".{ending}" if ending and ending not in names[at].split(".") else ""
    while clashes := _clashes(names, taken):
        for indexes in clashes:
            for count, at in enumerate(indexes, 1):
                names[at] += f".{count}"
    return names


def _clashes(names: list[str], taken: set[str]) -> list[list[int]]:
    by_name: Mapping[str, list[int]] = defaultdict(list)
    for at, name in enumerate(names):
        by_name[name].append(at)
    return [indexes for name, indexes in by_name.items() if len(indexes) > 1 or name in taken]


def _function(program: Program, node: ast.AST) -> str:
    functions = [each.name for each in program.block_of(node).scope if isinstance(each, Function)]
    return functions[-1].strip("_") if functions else ""


def _target(program: Program, node: ast.AST) -> str:
    """Return the name of what a node's statement makes, sets or calls. For an `if`, its body counts."""
    statement = program.statement_of(node)
    body = statement.body if isinstance(statement, ast.If) else [statement]
    called = (last_name(part.func) for each in body for part in ast.walk(each) if isinstance(part, ast.Call))
    made = [name for name in called if name in program.classes]
    return (made or ["".join(map(last_name, list(targets_in(body))[-1:]))])[0]


def _module(program: Program, node: ast.AST) -> str:
    return re.sub(r"\W", "_", program.source_of(node).path.stem)


def _guard(program: Program, node: ast.AST) -> str:
    """Return words for the condition under which a node's statement runs; empty if the node is in a test."""
    return "" if isinstance(program.statement_of(node), ast.If) else _condition(program, node)


def _condition(program: Program, node: ast.AST) -> str:
    """Return a word or two from the test of the nearest `if` whose body holds a node, such as `left`."""
    inner = node
    for outer in program.ancestors(node):
        if isinstance(outer, ast.If) and inner is not outer.test:
            test = outer.test.values[0] if isinstance(outer.test, ast.BoolOp) else outer.test
            is_case = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)
            said = [word for word in _words_in(test, is_case) if word not in _OF_ANY_TEST]
            is_else = inner in outer.orelse
            return "else" if is_else else re.sub(r"\W", "", "_".join(said[:2]))[:30]
        inner = outer
    return ""


def _words_in(node: ast.AST, with_values: bool) -> Iterator[str]:
    if name := last_name(node):
        yield name.removeprefix("K_").lower()
    elif isinstance(node, ast.Constant) and (with_values or isinstance(node.value, str)):
        yield from [] if isinstance(node.value, bool) else [str(node.value)]
    else:
        for child in ast.iter_child_nodes(node):
            yield from _words_in(child, with_values)


def _found(program: Program, group: list[_Literal], name: str) -> Found:
    """Return one tunable number for a group of literals. If their signs differ, each keeps its own sign."""
    first, source = group[0], program.source_of(group[0].node)
    value, nodes = first.value, [literal.node for literal in group]
    if any(literal.value != value for literal in group):
        nodes = list(map(_without_sign, nodes))
        value = literal_value(nodes[0])
    line = first.node.lineno
    number = Number(
        name,
        value,
        tuple(place_of(program.source_of(node).label, node) for node in nodes),
        source.label,
        line,
        program.block_of(first.node).name,
        code=shorten(source.lines[line - 1].partition("#")[0], 60),
    )
    return Found(number, first.node, tuple(literal.node for literal in group), first.use, _is_pair(group))


def _without_sign(node: ast.expr) -> ast.expr:
    return node.operand if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) else node
