"""Evaluating a spec's short expressions, such as `lives == 0 or text("You crashed")`, on a frame."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from balance.errors import InputError, shorten
from balance.hosts.frame import Frame, Text
from balance.hosts.text_numbers import number_in

UNREADABLE = (LookupError, AttributeError, NameError, TypeError, ValueError)  # as when it does not exist yet
_OPERANDS = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Call, ast.Tuple)
_OPERATIONS = (ast.Compare, ast.BoolOp, ast.BinOp, ast.UnaryOp)
_OPERATORS = (ast.cmpop, ast.boolop, ast.operator, ast.unaryop)
_SYNTAX = (ast.Expression, ast.Load, *_OPERANDS, *_OPERATIONS, *_OPERATORS)


def _shows(texts: Sequence[Text], words: str) -> bool:
    return words.casefold() in " ".join(text[0] for text in texts).casefold()


def _number(texts: Sequence[Text], label: str) -> float | None:
    return number_in([text[0] for text in texts], label)


_READ_TEXTS: dict[str, Any] = {"text": _shows, "number": _number}
_FUNCTIONS = _READ_TEXTS | {
    function.__name__: function for function in (len, abs, min, max, sum, any, all, int, round, bool)
}


def value(expression: str, frame: Frame) -> Any:
    """Evaluate an expression such as `lives == 0` on a frame's variables and texts; None if that fails."""
    read = compiled(expression)
    try:
        return read(frame.variables, frame.texts)
    except UNREADABLE:
        return None


def why_unreadable(expression: str, frame: Frame) -> str:
    """Return the error from evaluating an expression such as `lives == 0` on a frame; empty if none."""
    read = compiled(expression)
    try:
        read(frame.variables, frame.texts)
    except UNREADABLE as error:
        return f"{error} is not defined" if isinstance(error, KeyError) else str(error)
    return ""


@cache
def compiled(expression: str) -> Callable[[Mapping[str, Any], Sequence[Text]], Any]:
    """Compile an expression such as `lives == 0` to a function of a frame's variables and on-screen texts.

    Raises InputError if it is not a Python expression, or could do more than read those.
    """
    example = 'Write it as in Python, such as `player.coins` or `lives == 0 or text("You crashed")`.'
    try:
        tree = ast.parse(expression.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise InputError(f"'{shorten(expression)}' is not an expression. {example}") from None
    if not all(map(_is_allowed, ast.walk(tree))):
        raise InputError(f"'{shorten(expression)}' does more than read the game's variables. {example}")
    body = ast.unparse(_LookUpPaths().visit(tree))
    return eval(f"lambda variables, texts: {body}", {"__builtins__": {}, **_FUNCTIONS})


class _LookUpPaths(ast.NodeTransformer):
    """Rewrites each path, such as `player.lives`, as `variables["player.lives"]`."""

    def visit(self, node: ast.AST) -> Any:
        if _is_path(node) or _is_length_of_path(node):
            return ast.Subscript(ast.Name("variables"), ast.Constant(ast.unparse(node)))
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return self.generic_visit(node)
        node.args, node.keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        if node.func.id in _READ_TEXTS:
            node.args.insert(0, ast.Name("texts"))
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
    return isinstance(node, _SYNTAX) and not name.startswith("__")
