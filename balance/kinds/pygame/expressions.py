"""Compiling the short expressions that read a script's variables."""

import ast
from collections.abc import Callable
from functools import cache
from typing import Any

from balance.errors import InputError, shorten

FUNCTIONS = {
    function.__name__: function for function in (len, abs, min, max, sum, any, all, int, round, bool)
}
HELPER_PREFIX = "__"  # given to our functions, so that a game's own `text` or `max` does not hide them
_HELPERS = (*FUNCTIONS, "text", "number")
_OPERANDS = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Call, ast.Tuple)
_OPERATIONS = (ast.Compare, ast.BoolOp, ast.BinOp, ast.UnaryOp)
_OPERATORS = (ast.cmpop, ast.boolop, ast.operator, ast.unaryop)
_SYNTAX = (ast.Expression, ast.Load, *_OPERANDS, *_OPERATIONS, *_OPERATORS)


@cache
def compiled(expression: str) -> Callable[[Any], Any]:
    """Return an expression as a function of a table of its names. Raises InputError if it is not allowed."""
    example = 'Write it as in Python, such as `player.coins` or `lives == 0 or text("You crashed")`.'
    try:
        tree = ast.parse(expression.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise InputError(f"'{shorten(expression)}' is not an expression. {example}") from None
    if not all(map(_is_allowed, ast.walk(tree))):
        raise InputError(f"'{shorten(expression)}' does more than read the game's variables. {example}")
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args and isinstance(node.func, ast.Name):
            node.func.id = HELPER_PREFIX + node.func.id
    return eval(f"lambda names: {ast.unparse(_LookUpNames().visit(tree))}", {"__builtins__": {}})


class _LookUpNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Subscript:
        return ast.Subscript(ast.Name("names"), ast.Constant(node.id))


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and (node.args or node.keywords):
        return isinstance(node.func, ast.Name) and node.func.id in _HELPERS
    name = getattr(node, "attr", None) or getattr(node, "id", "")
    return isinstance(node, _SYNTAX) and not name.startswith("__")
