"""Evaluating the numbers in a script's syntax trees, and locating one that the user's TOML spec describes."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from balance.errors import InputError, shorten
from balance.hosts.numbers import Number
from balance.hosts.spec import ParamSpec
from balance.kinds.pygame.code.uses import Use
from balance.kinds.pygame.runtime.rewrite import place_of
from balance.kinds.pygame.runtime.source import Source

_OPERATORS = (ast.USub, ast.UAdd, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv)
_ARITHMETIC = (ast.Constant, ast.UnaryOp, ast.BinOp, *_OPERATORS)


class Found(NamedTuple):
    """A tunable number found in a script, with the AST nodes at which it is written."""

    number: Number
    node: ast.expr  # the main one
    nodes: tuple[ast.expr, ...]
    use: Use | None = None  # if the source does not name it
    is_pair: bool = False  # it acts both ways, as -5 and 5 do
    variable: str = ""  # that it sets, if the source names it
    rank: int = 0  # among that variable's values; 0 for the one that play starts with
    is_alias: bool = False  # another name for one that is listed


def literal_value(node: ast.expr) -> Any:
    """Return the value of an AST node that is a number or arithmetic on numbers, like `2 * 30`; else None."""
    parts = list(ast.walk(node))
    values = [part.value for part in parts if isinstance(part, ast.Constant)]
    if not all(isinstance(part, _ARITHMETIC) for part in parts):
        return None
    if not all(type(value) in (int, float, bool) for value in values):
        return None
    try:
        return eval(compile(ast.Expression(node), "", "eval"))
    except ArithmeticError:
        return None


def located(name: str, declared: ParamSpec, sources: list[Source]) -> Number:
    """Find the number in the source that has the value, line, code text and file given in `declared`.

    `declared` is the entry for the parameter `name` in the user's TOML spec. Raises InputError if no number
    fits, or several do.
    """
    found = [number for source in sources for number in _matches(name, declared, source)]
    if not found:
        raise InputError(
            f"The number of the parameter {name} is not in the game's source. "
            "Check its `number`, `code`, `line` and `file`."
        )
    if len({(number.file, number.line, number.value) for number in found}) == 1:  # as in randint(-5, 5)
        return replace(found[0], places=tuple(number.places[0] for number in found))
    places = shorten("; ".join(f"{n.value} in {n.file}, line {n.line}" for n in found), 200)
    raise InputError(
        f"The parameter {name} could be any of {len(found)} numbers: {places}. "
        "Add `number`, `code`, `line` or `file`."
    )


def _matches(name: str, declared: ParamSpec, source: Source) -> Iterator[Number]:
    if declared.file and not f"/{source.label}".endswith("/" + declared.file.replace("\\", "/")):
        return
    code = _without_spaces(declared.code or "")
    is_negative = (declared.number or 0) < 0
    nodes = list(ast.walk(source.tree))
    negations = {n.operand: n for n in nodes if isinstance(n, ast.UnaryOp) and isinstance(n.op, ast.USub)}
    for node in nodes:
        if not (isinstance(node, ast.Constant) and type(node.value) in (int, float)):
            continue
        line = _without_spaces(source.lines[node.lineno - 1])
        if declared.line not in (None, node.lineno) or code not in line:
            continue
        signed = negations.get(node, node) if is_negative else node
        value = literal_value(signed)
        if declared.number in (None, value):
            yield Number(name, value, (place_of(source.label, signed),), source.label, node.lineno)


def _without_spaces(text: str) -> str:
    return "".join(text.split())
