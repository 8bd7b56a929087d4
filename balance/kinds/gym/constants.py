"""Source analysis for sweeping a constant or attribute: its imported copies, and reads before it is set."""

import ast
import importlib.util
import inspect
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from balance import usercode
from balance.usercode import scopes


def _related_modules(module: ModuleType) -> list[ModuleType]:
    package = module.__name__.partition(".")[0]
    same_package = [other for name, other in list(sys.modules.items()) if name.partition(".")[0] == package]
    return list({other: None for other in (module, *same_package, *usercode.users_modules()) if other})


def copies(module: ModuleType, name: str) -> list[tuple[ModuleType, str]]:
    """Return (module, name) for a constant, and for each copy of it that `from ... import` has made."""
    names, related = [(module, name)], _related_modules(module)
    for origin, known_as in names:
        for other in related:
            nodes = usercode.import_time_nodes(vars(other).get("__file__"))
            for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
                relative = "." * node.level + (node.module or "")
                is_from_origin = importlib.util.resolve_name(relative, other.__package__) == origin.__name__
                is_from_origin = is_from_origin and not scopes.has_namesake(other, origin.__name__)
                for alias in node.names if is_from_origin else ():
                    local = alias.asname or known_as
                    is_same = vars(other).get(local, ...) is getattr(origin, known_as)
                    is_copy = alias.name in (known_as, "*") and is_same and not _assigns(nodes, local)
                    if is_copy and (other, local) not in names:
                        names.append((other, local))
    return names


def _assigns(nodes: tuple[ast.AST, ...], name: str) -> bool:
    body = getattr(nodes[0], "body", ())
    parts = (part for node in body if isinstance(node, ast.Assign | ast.AnnAssign) for part in ast.walk(node))
    return name in (part.id for part in parts if isinstance(part, ast.Name) and type(part.ctx) is ast.Store)


def uses_on_import(module: ModuleType, dotted: str) -> Iterator[str]:
    """Yield each place, such as "game.py, line 12", where a constant is read at import time."""
    name = dotted.rpartition(".")[2]
    local_names = dict(copies(module, name)) if name == dotted else {}
    for other in _related_modules(module):
        for node in usercode.import_time_nodes(vars(other).get("__file__")):
            by_name = isinstance(node, ast.Name) and node.id == local_names.get(other)
            by_attribute = isinstance(node, ast.Attribute) and node.attr == name
            if (by_name or by_attribute) and isinstance(node.ctx, ast.Load):  # type: ignore[attr-defined]
                yield f"{Path(str(other.__file__)).name}, line {node.lineno}"  # type: ignore[attr-defined]


def reads_when_made(cls: type) -> dict[str, str]:
    """Return, for each attribute that `cls.__init__` reads, the "file, line" of the first read.

    Methods that it calls on `self` are searched too, except `reset`.
    """
    places: dict[str, str] = {}
    methods = ["__init__"]
    for method in methods:
        for function in filter(inspect.isfunction, (vars(base).get(method) for base in cls.__mro__)):
            try:
                lines, first_line = inspect.getsourcelines(function)
                tree = ast.parse(textwrap.dedent("".join(lines)))
            except (OSError, SyntaxError):  # it has no source of its own
                continue
            for node in ast.walk(tree):
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                    file = Path(function.__code__.co_filename).name
                    places.setdefault(node.attr, f"{file}, line {first_line + node.lineno - 1}")
                    if ast.unparse(node.value) == "self" and node.attr not in (*methods, "reset"):
                        methods.append(node.attr)
    return places
