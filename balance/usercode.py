"""Importing and inspecting Python code that the user named on purpose."""

import ast
import hashlib
import importlib.util
import itertools
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Mapping
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from balance.errors import InputError, pick, shorten

FAILURES = (Exception, SystemExit)  # the user's code may raise anything, or call sys.exit


class ImportFailed(InputError):
    """A user's file could not be imported. Its one argument is the reason, without the advice."""

    def __str__(self) -> str:
        return f"{self.args[0]}. Fix the file."


def split(reference: str) -> tuple[str, str]:
    """The two parts of `place:name`, where the place may hold a Windows drive's colon."""
    place, _, name = reference.strip().rpartition(":")
    if not place or not name.replace(".", "_").isidentifier():
        example = reference if reference.lower().endswith(".py") else "file.py"
        raise InputError(f"'{reference}' does not name a class or function. Write {example}:NAME.")
    return place, name


def label(reference: str) -> str:
    """A short name for what a reference names: `bot.act` for `folder/bot.py:act`."""
    place, name = split(reference)
    return f"{Path(place).stem if place.lower().endswith('.py') else place}.{name}"


def anchored(reference: str) -> tuple[str, Path]:
    """The reference without its folder, and that folder."""
    place, name = split(reference)
    if not place.lower().endswith(".py"):
        return reference, Path.cwd()
    path = Path(place).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    return f"{path.name}:{name}", path.resolve().parent


def find(reference: str, root: Path) -> Any:
    """What `file.py:name` or `package.module:name` refers to. A file's path starts from `root`."""
    place, name = split(reference)
    module = import_file(root / place) if place.lower().endswith(".py") else import_module(place, root)
    try:
        return attrgetter(name)(module)
    except AttributeError:
        homes = {key: getattr(item, "__module__", None) for key, item in vars(module).items()}
        defined = [key for key, home in homes.items() if home == module.__name__]
        return getattr(module, pick(f"name in {place}", name, defined))


find_once = cache(find)


def import_module(name: str, root: Path) -> ModuleType:
    """The module of that name, which may also be in `root`."""
    if str(root) not in sys.path:
        sys.path.append(str(root))
    try:
        return importlib.import_module(name)
    except FAILURES as error:
        raise InputError(f"Importing {name} failed with {explain(error)}. Install it, or fix it.") from error


def import_file(path: Path, afresh: bool = False) -> ModuleType:
    """The module in `path`, which may import its siblings as it would when run from its folder."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    path = path.resolve()
    packages = list(itertools.takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    if packages and not afresh and re.search(rb"^\s*from\s+\.", path.read_bytes(), re.MULTILINE):
        sys.path.insert(0, str(packages[-1].parent))  # its relative imports work only within its package
        parts = [*(folder.name for folder in reversed(packages)), path.stem]
        return import_module(".".join(parts), path.parent)
    name = path.stem  # its own name, so that a sibling that imports it gets this very module
    taken = name in sys.modules and Path(getattr(sys.modules[name], "__file__", None) or "").resolve() != path
    if afresh or taken or name in sys.stdlib_module_names:
        name += "_" + hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file. Give one that ends in .py.")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the source: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except FAILURES as error:
        del sys.modules[name]
        raise ImportFailed(f"Importing {path.name} failed with {explain(error)}") from error
    return module


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib", "scripts")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parent)]
    paths = {path for folder in folders for path in (Path(folder), Path(folder).resolve())}
    return tuple(str(path / "_")[:-1] for path in paths)


def is_users(path: str | None) -> bool:
    """Whether a file is the user's own, and not Python's, a library's or ours."""
    return path is not None and Path(path).is_absolute() and not path.startswith(_library_folders())


def users_modules() -> list[ModuleType]:
    """The loaded modules that are the user's own."""
    modules = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
    return [module for module in modules if is_users(vars(module).get("__file__"))]


def package_modules(modules: list[ModuleType]) -> list[ModuleType]:
    """Every loaded module of the packages that these belong to, unless that is Gymnasium or balance."""
    packages = {module.__name__.partition(".")[0] for module in modules} - {"gymnasium", "balance"}
    return [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]


@cache
def import_time_nodes(path: str | None) -> tuple[ast.AST, ...]:
    """The syntax that runs when a file is imported, which is all but the bodies of its functions."""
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
    """The value at a dotted name, through attributes and dict keys."""
    for key in dotted.split(".") if dotted else ():
        holder = holder[key] if isinstance(holder, Mapping) else getattr(holder, key)
    return holder


def unwrapped(env: Any) -> Any:
    """The game beneath its wrappers, which would take a new attribute and pass nothing on."""
    return getattr(env, "unwrapped", env)


def explain(error: BaseException) -> str:
    """The error on one line, with the last place in the user's code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if is_users(frame.filename)]
    where = f" ({Path(users[-1].filename).name}, line {users[-1].lineno})" if users else ""
    return shorten(f"{type(error).__name__}: {error}".removesuffix(": ").rstrip("."), 200) + where
