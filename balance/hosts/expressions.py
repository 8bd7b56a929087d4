"""Evaluating a spec's short expressions, such as `lives == 0 or text("You crashed")`, on a frame."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from balance.errors import InputError, shorten
from balance.hosts.frame import Frame
from balance.hosts.text_numbers import number_in

# What reading an expression may raise, as when a variable does not exist yet.
UNREADABLE = (LookupError, AttributeError, NameError, TypeError, ValueError, ArithmeticError)
_OPERANDS = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Call, ast.Tuple)
_OPERATIONS = (ast.Compare, ast.BoolOp, ast.BinOp, ast.UnaryOp)
_OPERATORS = (ast.cmpop, ast.boolop, ast.operator, ast.unaryop)
_SYNTAX = (ast.Expression, ast.Load, *_OPERANDS, *_OPERATIONS, *_OPERATORS)


def _shows(frame: Frame, words: str) -> bool:
    return words.casefold() in " ".join(frame.strings).casefold()


def _number(frame: Frame, label: str) -> float | None:
    return number_in(frame.strings, label)


def _ran(frame: Frame, *blocks: str) -> bool:
    return not frame.blocks.isdisjoint(blocks)


_READ_FRAME: dict[str, Any] = {"text": _shows, "number": _number, "ran": _ran}
_FUNCTIONS = _READ_FRAME | {
    function.__name__: function for function in (len, abs, min, max, sum, any, all, int, round, bool)
}


def value(expression: str, frame: Frame) -> Any:
    """Evaluate an expression such as `lives == 0` on a frame's variables and texts; None if that fails."""
    read = compiled(expression)
    try:
        return read(frame)
    except UNREADABLE:
        return None


def why_unreadable(expression: str, frame: Frame) -> str:
    """Return the error from evaluating an expression such as `lives == 0` on a frame; empty if none."""
    read = compiled(expression)
    try:
        read(frame)
    except UNREADABLE as error:
        return f"{error} is not defined" if isinstance(error, KeyError) else str(error)
    return ""


@cache
def compiled(expression: str) -> Callable[[Frame], Any]:
    """Compile an expression such as `lives == 0` to a function of a frame.

    Raises InputError if it is not a Python expression, or could do more than read the frame.
    """
    example = 'Write it as in Python, such as `player.coins` or `lives == 0 or text("You crashed")`.'
    try:
        tree = ast.parse(expression.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise InputError(f"'{shorten(expression)}' is not an expression. {example}") from None
    if not all(map(_is_allowed, ast.walk(tree))):
        raise InputError(f"'{shorten(expression)}' does more than read the game's variables. {example}")
    body = ast.unparse(_LookUpPaths().visit(tree))
    return eval(f"lambda frame: {body}", {"__builtins__": {}, **_FUNCTIONS})


def code_named_in(expression: str) -> list[str]:
    """Return the code that each `ran("...")` of an expression names."""
    return [str(argument.value) for argument in _arguments_of_ran(ast.parse(expression.strip(), mode="eval"))]


def with_blocks(expression: str, blocks: Mapping[str, Sequence[str]]) -> str:
    """Return an expression in which each `ran("...")` names the `blocks` that have its code."""
    tree = ast.parse(expression.strip(), mode="eval")
    for call in _calls_of_ran(tree):
        named = (argument.value for argument in _arguments_of_ran(call))
        call.args = [ast.Constant(block) for code in named for block in blocks[str(code)]]
    return ast.unparse(tree)


def _calls_of_ran(tree: ast.AST) -> list[ast.Call]:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if getattr(call.func, "id", "") == "ran"]


def _arguments_of_ran(tree: ast.AST) -> list[ast.Constant]:
    return [part for call in _calls_of_ran(tree) for part in call.args if isinstance(part, ast.Constant)]


class _LookUpPaths(ast.NodeTransformer):
    """Rewrites each path, such as `player.lives`, as `frame.variables["player.lives"]`."""

    def visit(self, node: ast.AST) -> Any:
        if _is_path(node) or _is_length_of_path(node):
            return ast.Subscript(
                ast.Attribute(ast.Name("frame"), "variables"), ast.Constant(ast.unparse(node))
            )
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return self.generic_visit(node)
        node.args, node.keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        if node.func.id in _READ_FRAME:
            node.args.insert(0, ast.Name("frame"))
        return node


def _is_path(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(inner) | ast.Subscript(inner, ast.Constant()) | ast.Call(inner, [], []):
            return _is_path(inner)
    return isinstance(node, ast.Name)


def _is_length_of_path(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name("len"), [inner], []):
            return _is_path(inner)
    return False


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and (node.args or node.keywords):
        return isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS
    name = getattr(node, "attr", None) or getattr(node, "id", "")
    is_a_function = isinstance(node, ast.Name) and name == "__init__"  # whose locals may be read
    return isinstance(node, _SYNTAX) and (is_a_function or not name.startswith("__"))
