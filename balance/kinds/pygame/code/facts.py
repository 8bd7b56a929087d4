"""Summarising each block of statements in a Python file: what it tests, calls and changes.

The summaries are `BlockFacts`, which are not specific to Python.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

from balance.hosts.code import BlockFacts, Change
from balance.kinds.pygame.runtime.source import Block, Function, Source, assignments
from balance.stand_ins.pygame_input import KEY_CODES

_FIRST_NAME_OF = {code: name for name, code in reversed(KEY_CODES.items())}
_KEY = re.compile(r"(?:\bK_|\bkeyboard\.|\bkeys\.)(\w+)")
_INPUT = re.compile(
    r"\bK_\w|KEY(DOWN|UP)|MOUSE|\bQUIT\b|JOY|VIDEO|WINDOW[A-Z]|\.(key|button|unicode)\b|\bkey(s|board)?\b"
    r"|(?i:pressed|mouse|click|button|btn)"
)
_EXITS = {"exit", "quit", "_exit"}
_WAITS = {"flip", "wait", "delay", "sleep", "tick"}
_WAITING_PATHS = ("display.update", "event.get", "event.poll")
_OPPOSITES: dict[type, type] = {ast.Eq: ast.NotEq, ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.Is: ast.IsNot}
_OPPOSITES |= {opposite: operator for operator, opposite in _OPPOSITES.items()}
_SIGNS: dict[type, int] = {ast.Add: 1, ast.Sub: -1}
_COMMENT = re.compile(r"#([^'\"]*)$|^\s*#(.*)")


def key_names(words: Iterable[str]) -> set[str]:
    """Return the standard name of each key among `words`, dropping the words that name no pygame key."""
    return {_FIRST_NAME_OF[KEY_CODES[word]] for word in words if word in KEY_CODES}


def facts_of(source: Source) -> dict[str, BlockFacts]:
    """Return a summary of each block of statements in a file, keyed by the block's `file:line:column`."""
    facts = {name: _facts(source, block) for name, block in source.blocks.items()}
    for name, block in source.blocks.items():
        loop = block.parent.statements[-1] if block.parent and block.parent.owner is block.owner else None
        if (
            isinstance(loop, ast.While)
            and not facts[name].holds
            and (body := source.name_at(loop.body[0])) in facts
        ):
            holds = tuple(_true_tests(loop.test, False))
            if not isinstance(loop.test, ast.Constant):
                facts[name] = facts[name]._replace(
                    parent=body, holds=holds, reads=facts[body].reads, ends_loop=True, can_be_forced=True
                )
    return facts


def _facts(source: Source, block: Block) -> BlockFacts:
    simple = [statement for statement in block.statements if not hasattr(statement, "body")]
    simple = [statement for statement in simple if not isinstance(statement, ast.Match)]
    nodes = [node for statement in simple for node in ast.walk(statement)]
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    calls = frozenset(map(_last_name, called))
    first_line = block.statements[0].lineno
    return BlockFacts(
        file=source.label,
        line=first_line,
        statements=len(block.statements),
        lines=(getattr(block.owner, "end_lineno", 0) or 0) - first_line,
        parent=block.parent.name if block.parent else None,
        function=_called_as(block),
        code=tuple(map(ast.unparse, simple)),
        comments=" ".join(_comments(source, block, simple)),
        strings=tuple(n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)),
        names=tuple(name for statement in simple for name in _affirmed_names(statement)),
        changes=tuple(change for statement in simple for change in _changes(statement)),
        calls=calls,
        leaves=any(isinstance(statement, ast.Return | ast.Break) for statement in simple),
        exits=bool(calls & _EXITS) or any(_last_name(node) in ("SystemExit", "QUIT") for node in nodes),
        waits=any(map(_waits, called)),
        **_condition(block),
    )


def _waits(called: ast.expr) -> bool:
    path = ast.unparse(called)
    return (_last_name(called) in _WAITS and "transform" not in path) or path.endswith(_WAITING_PATHS)


def _called_as(block: Block) -> str:
    """Return the name by which the function around `block` is called: for `__init__`, the class's name."""
    names = [definition.name for definition in block.scope]
    if not block.scope or not isinstance(block.scope[-1], Function):
        return ""
    return names[-2] if names[-1] == "__init__" and len(names) > 1 else names[-1]


def _condition(block: Block) -> dict[str, Any]:
    """Return the fields of `BlockFacts` that tell of a block's condition, if it begins a branch or loop."""
    owner, first = block.owner, block.statements[0]
    if isinstance(owner, ast.match_case) and first is owner.body[0]:
        pattern = ast.unparse(owner.pattern)
        return {"header": f"case {pattern}", "holds": (pattern,), **_input_in(pattern)}
    if not isinstance(owner, ast.If | ast.While) or first not in (owner.body[0], *owner.orelse[:1]):
        return {}
    is_else, is_loop, test = first is not owner.body[0], isinstance(owner, ast.While), ast.unparse(owner.test)
    return {
        "header": "" if is_else else f"{'while' if is_loop else 'if'} {test}",
        "holds": tuple(_true_tests(owner.test, not is_else)),
        "reads": frozenset(filter(None, map(_last_name, _paths(owner.test)))),
        "is_loop": is_loop,
        "can_be_forced": not is_loop,
        **({} if is_else else _input_in(test)),
    }


def _input_in(test: str) -> dict[str, Any]:
    """Return the fields of `BlockFacts` that say which input a condition tests."""
    keys = key_names(word.lower() for word in _KEY.findall(test))
    if re.search(r"\.unicode|key\.name|\bord\(", test):
        keys |= key_names(word.lower() for word in re.findall(r"'(\w+)'", test))
    return {"handles_input": bool(_INPUT.search(test)), "keys": frozenset(keys)}


def _true_tests(test: ast.expr, outcome: bool) -> Iterator[str]:
    """Yield the simplest tests that must all be true for `test` to have this outcome."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            yield from _true_tests(inner, not outcome)
        case ast.BoolOp(operator, parts) if isinstance(operator, ast.And) == outcome:
            for part in parts:
                yield from _true_tests(part, outcome)
        case ast.Compare(left, [ast.Eq() | ast.Is()], [ast.Constant(bool() as flag)]):
            yield from _true_tests(left, outcome == flag)
        case ast.Compare(left, [operator], others) if not outcome and type(operator) in _OPPOSITES:
            yield ast.unparse(ast.Compare(left, [_OPPOSITES[type(operator)]()], others))
        case _:
            yield ast.unparse(test if outcome else ast.UnaryOp(ast.Not(), test))


def _paths(node: ast.AST) -> Iterator[ast.AST]:
    """Yield each complete variable reference in an expression: `player.rect.x`, but not its part `player`."""
    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        yield node
    elif isinstance(node, ast.keyword) and not _is_false(node.value):
        yield ast.Name(node.arg or "")
    if not isinstance(node, ast.Name | ast.Attribute):
        for child in ast.iter_child_nodes(node):
            yield from _paths(child)


def _last_name(node: ast.AST) -> str:
    """Return the last name in a path, such as `lives` for `player.lives` or `state['lives']`."""
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", None)
        named = _last_name(node.slice)
        if isinstance(key, str):
            return key
        return named if named.isupper() and len(named) > 1 else _last_name(node.value)
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _is_false(value: ast.AST) -> bool:
    return isinstance(value, ast.Constant) and not value.value


def _affirmed_names(statement: ast.stmt) -> Iterator[str]:
    """Yield the names in a statement, except those that could be mistaken for a sign of a win or loss.

    So it skips a variable that is being set to false, and `win` where that seems to mean the window.
    """
    pairs = list(assignments(statement))
    parts = [part for pair in pairs if not _is_false(pair[1]) for part in pair] if pairs else [statement]
    for part in parts:
        calls = [node for node in ast.walk(part) if isinstance(node, ast.Call)]
        passed = {id(argument) for call in calls for argument in call.args}
        receivers = [call.func.value for call in calls if isinstance(call.func, ast.Attribute)]
        for path in (*_paths(part), *receivers):
            is_constant = isinstance(path, ast.Attribute) and path.attr.isupper() and path not in receivers
            may_be_window = (id(path) in passed or path in receivers) and not is_constant
            if (name := _last_name(path)) and not (may_be_window and name.casefold() == "win"):
                yield name


def _changes(statement: ast.stmt) -> Iterator[Change]:
    if isinstance(statement, ast.AugAssign):
        yield _step(_last_name(statement.target), statement.op, statement.value)
    for target, value in assignments(statement):
        name = _last_name(target)
        for inner in _without_limit(value):
            if isinstance(inner, ast.BinOp) and _last_name(inner.left) == name:
                yield _step(name, inner.op, inner.right)
                break
        else:
            yield Change(name, 0, ast.unparse(value), _is_constant(value))


def _without_limit(value: ast.expr) -> list[ast.expr]:
    """Return the arguments of a call of `min` or `max`, or else only the expression itself."""
    if isinstance(value, ast.Call) and _last_name(value.func) in ("min", "max"):
        return value.args
    return [value]


def _step(name: str, operator: ast.operator, amount: ast.expr) -> Change:
    sign = _SIGNS.get(type(operator), 0) * (-1 if isinstance(amount, ast.UnaryOp) else 1)
    return Change(name, sign, ast.unparse(amount), bool(sign) and _is_constant(amount))


def _is_constant(value: ast.expr) -> bool:
    if isinstance(value, ast.UnaryOp) and not isinstance(value.op, ast.Not):
        return _is_constant(value.operand)
    is_member = isinstance(value, ast.Attribute) and _last_name(value.value)[:1].isupper()
    return isinstance(value, ast.Constant) or _last_name(value).isupper() or is_member


def _comments(source: Source, block: Block, simple: list[ast.stmt]) -> Iterator[str]:
    """Yield the comments on a block's own statements and on its condition, and just above them."""
    numbers = {statement.lineno for statement in simple}
    if isinstance(block.owner, ast.If) and block.statements[0] is block.owner.body[0]:
        numbers.add(block.owner.lineno)
    above = {n - 1 for n in numbers if n > 1 and source.lines[n - 2].lstrip().startswith("#")}
    for number in sorted(numbers | above):
        if found := _COMMENT.search(source.lines[number - 1]):
            yield found[1] or found[2] or ""
