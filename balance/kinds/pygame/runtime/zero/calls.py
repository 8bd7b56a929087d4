"""Identifying each thing that Pygame Zero draws by the call in the game's own code that asked for it."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

from balance.kinds.pygame.runtime.source import Function, Source
from balance.stand_ins import routing

CANVAS, SOURCE_AT = "the canvas", "the game's source in a file"  # in a run's table
_METHODS = re.compile(r"draw|blit|text(box)?|line|(filled_)?(rect|circle|polygon)")
_UNKNOWN = "||draw|1"


class Placed:
    """The base class of `Actor`, so that code which lists a game's variables can recognise an actor."""

    x: Any
    y: Any


class _Call(NamedTuple):
    first_line: int
    last_line: int
    column: int
    site: str


_sites: dict[tuple[int, int], tuple[str, bool, CodeType]] = {}  # holding the code keeps its id in use


def canvas() -> Any:
    """Return the `Canvas` of the playthrough under way."""
    return routing.current.table[CANVAS]


def caller(wants_owner: bool = False) -> tuple[str, Any]:
    """Return an identifier for the drawing call that the game's code is making, and that code's `self`.

    The second is None unless `wants_owner` is true and the call is in a method.
    """
    frame: Any = sys._getframe(2)
    while frame and "_balance_hit" not in frame.f_builtins:
        frame = frame.f_back
    if frame is None:
        return _UNKNOWN, None
    code = frame.f_code
    if (known := _sites.get(key := (id(code), frame.f_lasti))) is None:
        source = routing.current.table[SOURCE_AT](code.co_filename)
        line, _, column, _ = list(code.co_positions())[frame.f_lasti // 2]
        site = _site_at(source, line or 0, column) if source else _UNKNOWN
        known = _sites[key] = site, code.co_varnames[:1] == ("self",), code
    return known[0], frame.f_locals.get("self") if wants_owner and known[1] else None


def _site_at(source: Source, line: int, column: int | None) -> str:
    calls = [call for call in _calls_in(source) if call.first_line <= line <= call.last_line]
    exact = (call for call in calls if (call.first_line, call.column) == (line, column))
    return next(exact, calls[-1]).site if calls else f"{source.label}||draw|0"


@cache
def _calls_in(source: Source) -> list[_Call]:
    """Return a file's drawing calls, each with an identifier of the form `file|function|what|occurrence`."""
    counts, calls = Counter[str](), []
    for node, scope, what in _drawing(source.tree, (), {}):
        counts[site := f"{source.label}|{'.'.join(scope)}|{what}"] += 1
        calls.append(_Call(node.lineno, node.end_lineno or 0, node.col_offset, f"{site}|{counts[site]}"))
    return calls


def _drawing(node: ast.AST, scope: tuple[str, ...], loops: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    """Yield (call, names of enclosing definitions, description) for each drawing call within a node."""
    if isinstance(node, Function | ast.ClassDef):
        scope = (*scope, node.name)
    elif isinstance(node, ast.For) and isinstance(node.target, ast.Name):
        loops = loops | {node.target.id: _words_for(node.iter, {})}
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        method = node.func.attr
        if _METHODS.fullmatch(method):
            subjects = [node.func.value] if method == "draw" else node.args[:1]
            words = "".join(_words_for(subject, loops) for subject in subjects)[:40].replace("|", "")
            yield node, scope, f"{method.removeprefix('filled_')} {words}".strip()
    for child in ast.iter_child_nodes(node):
        yield from _drawing(child, scope, loops)


def _words_for(subject: ast.expr, loops: dict[str, str]) -> str:
    root = next((node.id for node in ast.walk(subject) if isinstance(node, ast.Name)), "")
    if isinstance(subject, ast.Constant):
        return str(subject.value)
    is_a_name = isinstance(subject, ast.Name | ast.Attribute | ast.Subscript)
    return loops.get(root) or (ast.unparse(subject) if is_a_name else "")


@cache
def owner_of_image(name: str) -> Any:
    """Return a dummy object whose class is named after an image: `ship` for `fleet/ship_left2`.

    Drawn things are grouped by their owner's class, so this groups them by image. Only the first word counts,
    since the rest is usually the pose.
    """
    word = re.search(r"[^\W\d_]+", re.split(r"[/\\]", name)[-1])
    return _owner_named(word[0].lower()) if word else None


@cache
def _owner_named(word: str) -> Any:
    return type(word, (), {})()
