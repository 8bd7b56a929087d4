"""Module constants as parameters: where one lives, who holds a copy, and what was worked out from it."""

import ast
import functools
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from balance import usercode


@functools.cache
def _import_time_nodes(path: str | None) -> tuple[ast.AST, ...]:
    """All that runs when a file is imported, which is all but the bodies of its functions."""
    try:
        waiting, nodes = [ast.parse(Path(path or "").read_bytes())], []
    except (OSError, SyntaxError, ValueError):
        return ()
    while waiting:
        nodes.append(node := waiting.pop())
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            waiting.append(node.args)  # type: ignore[arg-type]
        elif not (isinstance(node, ast.If) and "__main__" in ast.dump(node.test)):
            waiting.extend(ast.iter_child_nodes(node))  # type: ignore[arg-type]
    return tuple(nodes)


def _family(module: ModuleType) -> list[ModuleType]:
    package = module.__name__.partition(".")[0]
    same_package = [other for name, other in list(sys.modules.items()) if name.partition(".")[0] == package]
    return list({other: None for other in (module, *same_package, *usercode.users_modules()) if other})


def copies(module: ModuleType, name: str) -> list[tuple[ModuleType, str]]:
    """The constant, and each name that `from ... import` bound to it. An equal value elsewhere is no copy."""
    found, family = [(module, name)], _family(module)
    for origin, known_as in found:
        for other in family:
            nodes = _import_time_nodes(vars(other).get("__file__"))
            for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
                source = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), other.__package__
                )
                for alias in node.names if source == origin.__name__ else ():
                    local = alias.asname or known_as
                    is_copy = alias.name in (known_as, "*") and vars(other).get(local, ...) is getattr(
                        origin, known_as
                    )
                    if is_copy and not _assigns(nodes, local) and (other, local) not in found:
                        found.append((other, local))
    return found


def _assigns(nodes: tuple[ast.AST, ...], name: str) -> bool:
    statements = (
        node for node in getattr(nodes[0], "body", ()) if isinstance(node, ast.Assign | ast.AnnAssign)
    )
    parts = (part for statement in statements for part in ast.walk(statement))
    return any(
        isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store) and part.id == name for part in parts
    )


def uses_on_import(module: ModuleType, dotted: str) -> Iterator[str]:
    """Where it is read outside any function's body: in other constants, class bodies and defaults."""
    name = dotted.rpartition(".")[2]
    local_names = dict(copies(module, name)) if name == dotted else {}
    for other in _family(module):
        for node in _import_time_nodes(vars(other).get("__file__")):
            by_name = isinstance(node, ast.Name) and node.id == local_names.get(other)
            by_attribute = isinstance(node, ast.Attribute) and node.attr == name
            if (by_name or by_attribute) and isinstance(node.ctx, ast.Load):  # type: ignore[attr-defined]
                yield f"{Path(str(other.__file__)).name}, line {node.lineno}"  # type: ignore[attr-defined]


def timers_set_on_import() -> Iterator[str]:
    for module in usercode.users_modules():
        for node in _import_time_nodes(module.__file__):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("time.set_timer"):
                yield f"{Path(str(module.__file__)).name}, line {node.lineno}"
