"""Importing and inspecting the Python code that the user names, such as `bot.py:act`."""

import ast
import hashlib
import importlib.util
import itertools
import re
import sys
import traceback
from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from balance.errors import InputError, pick, shorten
from balance.places import is_users as is_users
from balance.usercode import scopes, sources
from balance.usercode.scopes import Scope
from balance.workspace import current, inside

FAILURES = (Exception, SystemExit)  # the user's code may raise anything, or call sys.exit


class ImportFailed(InputError):
    """A user's file could not be imported. The argument is the reason, to which `str` adds advice."""

    def __str__(self) -> str:
        return f"{self.args[0]}. Fix the file."


def split(reference: str) -> tuple[str, str]:
    """Split a reference such as `bot.py:act` at its last colon, into the file or module and the name."""
    place, _, name = reference.strip().rpartition(":")
    if not place or not name.replace(".", "_").isidentifier():
        example = reference if reference.lower().endswith(".py") else "file.py"
        raise InputError(f"'{reference}' does not name a class or function. Write {example}:NAME.")
    return place, name


def label(reference: str) -> str:
    """Return a short name for a reference, such as `bot.act` for `folder/bot.py:act`."""
    place, name = split(reference)
    return f"{Path(place).stem if place.lower().endswith('.py') else place}.{name}"


def anchored(reference: str) -> tuple[str, Path]:
    """Split a reference such as `folder/bot.py:act` into `bot.py:act` and the folder's absolute path."""
    place, name = split(reference)
    if not place.lower().endswith(".py"):
        return reference, Path.cwd()
    path = Path(place).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    return f"{path.name}:{name}", path.resolve().parent


def find(reference: str, root: Path) -> Any:
    """Import and return what `file.py:name` or `package.module:name` names. A file is sought from `root`."""
    place, name = split(reference)
    module = module_of(reference, root)
    try:
        return attrgetter(name)(module)
    except AttributeError:
        homes = {key: getattr(item, "__module__", None) for key, item in vars(module).items()}
        defined = [key for key, home in homes.items() if home == module.__name__]
        return getattr(module, pick(f"name in {place}", name, defined))


@cache
def _find_with_scope(reference: str, root: Path) -> tuple[Any, Scope]:
    return find(reference, root), getattr(module_of(reference, root).__loader__, "scope", None) or scopes.GAME


def find_once(reference: str, root: Path) -> Any:
    """Import and cache what a reference such as `bot.py:act` names, ready to be called.

    `sys.path` and `sys.modules` are switched to those of the bot or game that it belongs to.
    """
    scopes.return_to_game()
    found, scope = _find_with_scope(reference, root)
    scopes.activate(scope)
    return found


forget_found = _find_with_scope.cache_clear


def module_of(reference: str, root: Path) -> ModuleType:
    """Import and return the module that a reference such as `file.py:name` points into."""
    place = split(reference)[0]
    return import_file(root / place) if place.lower().endswith(".py") else import_module(place, root)


def set_apart(reference: str, root: Path) -> None:
    """Keep the modules in a bot's folder apart from the game's. Call this once the game is imported."""
    place = reference.rpartition(":")[0]
    if place.lower().endswith(".py") and (root / place).is_file():
        scopes.set_apart(_import_name(inside(root / place).resolve())[0])


def import_module(name: str, root: Path) -> ModuleType:
    """Import and return the module of that name, searching `root` after the rest of `sys.path`."""
    scopes.add_game_folder(inside(root), first=False)
    return _import_in(scopes.GAME, name)


def _import_in(scope: Scope, name: str) -> ModuleType:
    try:
        return scopes.import_in(scope, name)
    except FAILURES as error:
        raise InputError(f"Importing {name} failed with {explain(error)}. Install it, or fix it.") from error


def _import_name(path: Path) -> tuple[Path, str]:
    """Return the folder to import a file from, and its dotted name there, so that relative imports work."""
    packages = list(itertools.takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    if packages and re.search(rb"^\s*from\s+\.", path.read_bytes(), re.MULTILINE):
        return packages[-1].parent, ".".join([*(folder.name for folder in reversed(packages)), path.stem])
    return path.parent, path.stem


def import_file(path: Path, afresh: bool = False, scope: Scope | None = None) -> ModuleType:
    """Import and return the module in `path`. It can import its siblings, as if run from its folder.

    With `afresh`, the module gets a private name, so a sibling that imports the file gets a separate one.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.suffix.lower() != ".py":
        raise InputError(f"{path} is not a Python file. Give one that ends in .py.")
    path = inside(path).resolve()
    folder, name = (path.parent, path.stem) if afresh else _import_name(path)
    scope = scope or scopes.of_folder(folder)
    if folder != path.parent:
        if scope is scopes.GAME:
            scopes.add_game_folder(path.parent, first=False)
        return _import_in(scope, name)
    with scopes.within(scope):
        held = getattr(sys.modules.get(name), "__file__", None) or ""
        is_pythons = name in sys.stdlib_module_names
        if afresh or is_pythons or (name in sys.modules and Path(held).resolve() != path):
            name += "_" + hashlib.sha256(bytes(path)).hexdigest()[:12]
        sys.audit(sources.IMPORTED, str(path))
        return sys.modules.get(name) or run_file(path, name, scope)


def run_file(path: Path, name: str, scope: Scope) -> ModuleType:
    """Run a file as a new module `name`, and return the module.

    `scope` is the game's or bot's set of modules to add it to, and must be active.
    """
    spec = importlib.util.spec_from_file_location(name, path, loader=scopes.Loader(name, str(path), scope))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    scope.names[name] = None
    try:
        spec.loader.exec_module(module)
    except FAILURES as error:
        sys.modules.pop(name, None)
        raise ImportFailed(f"Importing {path.name} failed with {explain(error)}") from error
    return module


def users_modules() -> list[ModuleType]:
    """Return the loaded modules that are the user's own: the game's, and those of any bots."""
    scopes.return_to_game()
    modules = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
    return [module for module in modules if is_users(vars(module).get("__file__"))]


def package_modules(modules: list[ModuleType]) -> list[ModuleType]:
    """Return every loaded module in the same packages as `modules`, except Gymnasium's and balance's."""
    packages = {module.__name__.partition(".")[0] for module in modules} - {"gymnasium", "balance"}
    return [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]


@cache
def import_time_nodes(path: str | None) -> tuple[ast.AST, ...]:
    """Return the AST nodes that run when a file is imported: not function bodies or the main block."""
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


def get_at(holder: Any, dotted: str) -> Any:
    """Return the value at a dotted name within `holder`, following attributes and dict keys."""
    for key in dotted.split(".") if dotted else ():
        holder = holder[key] if isinstance(holder, Mapping) else getattr(holder, key)
    return holder


def unwrapped(env: Any) -> Any:
    """Return the env beneath all its wrappers. An attribute set on a wrapper would not reach the game."""
    return getattr(env, "unwrapped", env)


def place_in(calls: Iterable[tuple[FrameType, int]]) -> str:
    """Return " (file.py, line N)" for the first of these stack frames in the user's code; else empty."""
    files = ((frame.f_code.co_filename, line) for frame, line in calls)
    return next((f" ({Path(file).name}, line {line})" for file, line in files if is_users(file)), "")


def explain(error: BaseException) -> str:
    """Return an error on one line, with the last place in the user's code that it passed through."""
    where = place_in(reversed(list(traceback.walk_tb(error.__traceback__))))
    text = current.in_users_terms(f"{type(error).__name__}: {error}")
    return shorten(text.removesuffix(": ").rstrip("."), 200) + where
