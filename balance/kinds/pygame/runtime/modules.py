"""Importing a script's modules afresh for each playthrough.

They are in `sys.modules` only while the script is running.
"""

import builtins
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from balance import usercode
from balance.kinds.pygame.runtime import libraries, rewrite, zero
from balance.kinds.pygame.runtime.source import Source, source_of
from balance.kinds.pygame.runtime.zero import idioms
from balance.kinds.pygame.spec import Script
from balance.usercode import scopes
from balance.workspace import current
from balance.workspace.watching import unwatched

_chdir = inspect.unwrap(os.chdir)  # for a folder that is known to be in the private copy
_found: dict[tuple[Any, ...], ModuleSpec | None] = {}


class Modules:
    """Imports a script's own files afresh for one playthrough, rewritten to report what they draw and run.

    Libraries that draw with pygame get the same treatment. Other libraries are imported only once, and shared
    by all playthroughs.
    """

    def __init__(
        self,
        script: Script,
        folder: str,
        hooks: rewrite.Hooks,
        more_builtins: Mapping[str, Any],
        stand_ins: Mapping[str, Callable[[], Any]],
        has_window: Callable[[], bool],
    ) -> None:
        """Prepare to import `script`, with `folder` as its working directory.

        `stand_ins` maps a module's name, such as `random`, to a function that returns its replacement.
        """
        scopes.return_to_game()
        self.loaded: dict[str, ModuleType] = {}
        self.sources: dict[str, Source] = {}  # by label
        self.main_file = str(script.path)  # of the script that is running as a program
        self.builtins = {**vars(builtins), **more_builtins, "__import__": self._import}
        self._library_builtins: dict[str, Any] = {}
        self.stand_ins = dict(stand_ins)
        self._libraries: list[ModuleType] = []
        self._names = {"__main__"}  # that all these have had in `sys.modules`
        self._inside: dict[str, ModuleType] = {}  # what is in `sys.modules` during the script's turn
        self._script, self._folder, self._hooks, self._has_window = script, folder, hooks, has_window
        self._path, self._argv = [str(script.root), *sys.path], [str(script.path), *script.spec.args]
        taken = current.required().workspace.log.size.files
        self._own_names = _top_level_names(script.root, taken) if usercode.is_users(str(script.path)) else ()
        self._outside: Any = None

    def enter(self) -> None:
        """Set `sys.modules`, `sys.path`, `sys.argv` and the working directory as the script expects them."""
        scopes.return_to_game()
        modules, chdir = sys.modules, _chdir if self._outside else os.chdir
        hidden = {name: modules.pop(name) for name in ("__main__", *self._own_names) if name in modules}
        self._outside = hidden, sys.path, sys.argv, os.getcwd()  # noqa: PTH109
        modules.update(self._inside)
        sys.path, sys.argv = self._path, self._argv
        sys.meta_path.insert(0, self)
        if self._folder != self._outside[-1]:
            chdir(self._folder)

    def leave(self) -> None:
        """Restore `sys.modules`, `sys.path`, `sys.argv` and the working directory after the script's turn."""
        self._path, self._argv, self._folder = sys.path, sys.argv, os.getcwd()  # noqa: PTH109
        hidden, sys.path, sys.argv, folder = self._outside
        self._inside = self._take_out()
        sys.modules.update(hidden)
        sys.meta_path.remove(self)
        if folder != self._folder:
            _chdir(folder)

    def _take_out(self) -> dict[str, ModuleType]:
        """Remove this playthrough's modules from `sys.modules`, and return them."""
        modules = sys.modules
        return {name: modules.pop(name) for name in self._names if name in modules}

    def run_main(self) -> None:
        """Run the script."""
        main = sys.modules["__main__"] = self.loaded["__main__"] = ModuleType("__main__")
        main.__file__, main.__package__ = self.main_file, self._script.package or None
        self._run_as_main(main)

    def _run_as_main(self, main: ModuleType) -> None:
        """Run a script as `python` would, or as the `pgzrun` command would if it is written for that."""
        code, source = self.code_of(self.main_file), _source(self.main_file, self._script.root)
        vars(main)["__builtins__"] = self.builtins
        runner = importlib.import_module("pgzero.runner") if idioms.is_script(source) else None
        if runner:
            runner.prepare_mod(main)
        exec(code, vars(main))
        if runner and not runner.has_run and (idioms.imports_zero(source) or not self._has_window()):
            runner.run_mod(main)

    def run_program(self, argv: Sequence[str], folder: str | None) -> None:
        """Run another of the game's scripts as a new process would: with its own imports and `sys.argv`.

        That script's variables are listed under its file name, as if it had been imported.
        """
        before = self.main_file, sys.path, sys.argv, os.getcwd()  # noqa: PTH109
        hidden = self._take_out()
        main = sys.modules["__main__"] = self.loaded[Path(argv[0]).stem] = ModuleType("__main__")
        main.__file__ = self.main_file = argv[0]
        sys.path, sys.argv = [str(Path(argv[0]).parent), *sys.path], list(argv)
        try:
            os.chdir(folder or os.curdir)
            self._run_as_main(main)
        finally:
            self.main_file, sys.path, sys.argv, folder = before
            os.chdir(folder)
            self._take_out()
            sys.modules.update(hidden)

    def run_file(self, file: str, name: str, names: Mapping[str, Any]) -> dict[str, Any]:
        """Run one of the game's files as a module called `name`, as `runpy` does, and return its globals."""
        module = self.loaded[Path(file).stem] = ModuleType(name)
        vars(module).update(names, __file__=file, __builtins__=self.builtins)
        exec(self.code_of(file), vars(module))
        return vars(module)

    def code_of(self, file: str) -> CodeType:
        """Return the code of one of the game's files, with balance's hooks compiled in."""
        source = _source(file, self._script.root)
        self.sources[source.label] = source
        return rewrite.compiled(source, self._hooks)

    def source_at(self, file: str) -> Source | None:
        """Return the game's source that has been loaded from a file; None if there is none."""
        return next((source for source in self.sources.values() if str(source.path) == file), None)

    def discard(self) -> None:
        """Clear the script's modules, to free their objects without waiting for the garbage collector."""
        for module in (*self.loaded.values(), *self._libraries):
            vars(module).clear()
        # A class can outlive its run in a library's cache, such as `typing`'s. Its methods hold their
        # built-ins, so the hooks among those would keep the whole run.
        for names in (self.builtins, self._library_builtins):
            names.clear()
            names.update(vars(builtins))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        """Take over the import of a module if it is to be imported afresh. Python calls this."""
        path = [zero.FOLDER] if name in zero.MODULES else path
        key = name, *(path or sys.path)
        if key not in _found:
            _found[key] = None if name in sys.builtin_module_names else self._search(name, path)
        found = _found[key]
        places = list(found.submodule_search_locations or ()) if found else []
        if found is None or not (found.origin or "_.py").endswith(".py"):
            return None
        loader: Any = self
        if not self._is_own(name, found.origin or places[0]):
            is_zero = name.partition(".")[0] in zero.MODULES
            if not found.origin or not (is_zero or libraries.draws_with_pygame(found)):
                return None
            loader = libraries.Loader(name, found.origin, self._run_library)
        spec = ModuleSpec(name, loader, origin=found.origin, is_package=bool(places))
        spec.has_location, spec.submodule_search_locations = bool(found.origin), places or None
        return spec

    def _search(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """Find a module. As in PyCharm, the script's folder or its parent may be imported by name."""
        found, root = PathFinder.find_spec(name, path), self._script.root
        around = [str(folder.parent) for folder in (root, root.parent) if folder.name == name]
        return PathFinder.find_spec(name, around) if found is None and path is None and around else found

    def _run_library(self, module: ModuleType) -> None:
        name, is_rewritten = module.__name__, module.__name__.partition(".")[0] not in zero.MODULES
        self._libraries.append(module)
        self._names.add(name)
        if is_rewritten:  # without the hook by which the game's own code is known
            self._library_builtins.update(self.builtins)
            del self._library_builtins["_balance_hit"]
            vars(module)["__builtins__"] = self._library_builtins
        exec(libraries.code_of(name, str(module.__file__), is_rewritten), vars(module))

    def _is_own(self, name: str, path: str) -> bool:
        package = self._script.package.partition(".")[0]
        return usercode.is_users(path) or (name.partition(".")[0] == package != "pygame")

    def create_module(self, spec: ModuleSpec) -> None:
        """Return None, so that Python's import system creates the module in its usual way."""

    def exec_module(self, module: ModuleType) -> None:
        """Run one of the script's modules with balance's hooks compiled in. The import system calls this."""
        self.loaded[module.__name__] = module
        self._names.add(module.__name__)
        if file := getattr(module, "__file__", None):
            vars(module)["__builtins__"] = self.builtins
            exec(self.code_of(file), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = name.partition(".")[0]
        if not level and package in self.stand_ins and package not in self._own_names:
            stand_in = self.stand_ins[package]()
            if package == name or not isinstance(stand_in, ModuleType):  # a changed copy has no submodules
                return stand_in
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
