"""Importing a script's modules afresh for each playthrough.

They are in `sys.modules` only while the script is running.
"""

import builtins
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from balance import usercode
from balance.kinds.pygame.runtime import rewrite
from balance.kinds.pygame.runtime.source import Source, source_of
from balance.kinds.pygame.spec import Script
from balance.usercode import scopes
from balance.workspace import current
from balance.workspace.watching import unwatched

_found: dict[tuple[Any, ...], ModuleSpec | None] = {}


class Modules:
    """Imports a script's own files afresh for one playthrough, rewritten to report what they draw and run.

    Third-party libraries are imported only once, and shared by all playthroughs.
    """

    def __init__(
        self,
        script: Script,
        folder: str,
        hooks: rewrite.Hooks,
        more_builtins: Mapping[str, Any],
        stand_ins: Mapping[str, Callable[[], Any]],
    ) -> None:
        """Prepare to import `script`, with `folder` as its working directory.

        `stand_ins` maps a module's name, such as `random`, to a function that returns its replacement.
        """
        scopes.return_to_game()
        self.loaded: dict[str, ModuleType] = {}
        self.sources: dict[str, Source] = {}  # by label
        self._script, self._folder, self._hooks, self._stand_ins = script, folder, hooks, stand_ins
        self._builtins = {**vars(builtins), **more_builtins, "__import__": self._import}
        self._path, self._argv = [str(script.root), *sys.path], [str(script.path), *script.spec.args]
        taken = current.required().workspace.log.size.files
        self._own_names = _top_level_names(script.root, taken) if usercode.is_users(str(script.path)) else ()
        self._outside: Any = None

    def enter(self) -> None:
        """Set `sys.modules`, `sys.path`, `sys.argv` and the working directory as the script expects them."""
        scopes.return_to_game()
        modules = sys.modules
        hidden = {name: modules.pop(name) for name in ("__main__", *self._own_names) if name in modules}
        self._outside = hidden, sys.path, sys.argv, os.getcwd()  # noqa: PTH109
        modules.update(self.loaded)
        sys.path, sys.argv = self._path, self._argv
        sys.meta_path.insert(0, self)
        if self._folder != self._outside[-1]:
            os.chdir(self._folder)

    def leave(self) -> None:
        """Restore `sys.modules`, `sys.path`, `sys.argv` and the working directory after the script's turn."""
        self._path, self._folder = sys.path, os.getcwd()  # noqa: PTH109
        hidden, sys.path, sys.argv, folder = self._outside
        for name in self.loaded:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
        sys.meta_path.remove(self)
        if folder != self._folder:
            os.chdir(folder)

    def run_main(self) -> None:
        """Run the script."""
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__file__, main.__package__ = str(self._script.path), self._script.package or None
        self.exec_module(main)

    def discard(self) -> None:
        """Clear the script's modules, to free their objects without waiting for the garbage collector."""
        for module in self.loaded.values():
            vars(module).clear()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        """Take over the import of a module if it is the script's own. Python calls this."""
        key = name, *(path or sys.path)
        if key not in _found:
            _found[key] = None if name in sys.builtin_module_names else PathFinder.find_spec(name, path)
        found = _found[key]
        places = list(found.submodule_search_locations or ()) if found else []
        if found is None or not (found.origin or "_.py").endswith(".py"):
            return None
        if not self._is_own(name, found.origin or places[0]):
            return None
        spec = ModuleSpec(name, self, origin=found.origin, is_package=bool(places))  # type: ignore[arg-type]
        spec.has_location, spec.submodule_search_locations = bool(found.origin), places or None
        return spec

    def _is_own(self, name: str, path: str) -> bool:
        package = self._script.package.partition(".")[0]
        return usercode.is_users(path) or (name.partition(".")[0] == package != "pygame")

    def create_module(self, spec: ModuleSpec) -> None:
        """Return None, so that Python's import system creates the module in its usual way."""

    def exec_module(self, module: ModuleType) -> None:
        """Run one of the script's modules with balance's hooks compiled in. The import system calls this."""
        self.loaded[module.__name__] = module
        if file := getattr(module, "__file__", None):
            source = _source(file, self._script.root)
            self.sources[source.label] = source
            vars(module)["__builtins__"] = self._builtins
            exec(rewrite.compiled(source, self._hooks), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = name.partition(".")[0]
        if not level and package in self._stand_ins and package not in self._own_names:
            return self._stand_ins[package]()
        return __import__(name, globals, locals, fromlist, level)


@cache
def _source(file: str, root: Path) -> Source:
    label = Path(os.path.relpath(file, root)).as_posix()
    return source_of(root / label, label)


@lru_cache(maxsize=8)
def _top_level_names(root: Path, files_taken: int) -> tuple[str, ...]:
    """Return the names of the script's own top-level modules and packages.

    A user's bot may have imported modules of the same names, which must be hidden from the script.
    `files_taken` only keys the cache.
    """
    with unwatched:  # so only what is in the copy, of what may be a huge folder
        names = {path.stem for path in root.glob("*.py")} | {path.parent.name for path in root.glob("*/*.py")}
    files = {name: getattr(sys.modules[name], "__file__", None) for name in names if name in sys.modules}
    library = {name for name, file in files.items() if not usercode.is_users(file)}
    return tuple(names - library - sys.stdlib_module_names)
