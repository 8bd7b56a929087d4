"""Keeping a bot's modules apart from the game's, and from other bots', where their names are the same.

The game uses the process's own `sys.modules` and `sys.path`. Code from another folder, such as a bot, has a
*scope*. While that is active, its folder comes first on the path, and its modules replace any of the same
name. All other modules are shared with the game. An import activates the scope of the code that makes it.
"""

import builtins
import importlib
import importlib.util
import itertools
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from balance.places import is_users
from balance.usercode.sources import IMPORTED, Sources
from balance.workspace import inside


class Scope:
    """The import folders and modules of the game, one bot or one reward file, kept apart from the others'."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.folders: list[str] = []
        self.names: dict[str, None] = {}  # of its own modules, in the order of their import
        self.offered: set[str] = set()  # names that its folders may hold a module for
        self._modules: dict[str, ModuleType] = {}  # its own, while it is not active
        self._hidden: dict[str, ModuleType] = {}  # the game's, while it is
        self._clashes: dict[tuple[str, str | None], bool] = {}

    def add_folder(self, folder: str) -> None:
        """Add `folder` to this bot's own import path. Call it while its modules are swapped out."""
        self.folders.insert(0, folder)
        self._clashes.clear()
        with suppress(OSError):  # a search path may name what does not exist
            self.offered |= {path.name.partition(".")[0] for path in Path(folder).iterdir()} - {"__main__"}

    def owns(self, spec: ModuleSpec) -> bool:
        """Return whether a module comes from this bot's own folders, rather than being a shared one."""
        if "." in spec.name:
            return spec.name.partition(".")[0] in self.names
        places = spec.submodule_search_locations or [spec.origin or ""]
        return any(str(Path(place).parent) in self.folders for place in places)

    def show(self) -> None:
        """Swap this bot's folders and modules into `sys.path` and `sys.modules`, hiding any namesakes."""
        sys.path[:0] = self.folders
        for name in [name for name in self.offered if name in sys.modules and self._clashes_with(name)]:
            is_package = hasattr(sys.modules[name], "__path__")
            parts = [part for part in sys.modules if part.startswith(f"{name}.")] if is_package else []
            self._hidden |= {part: sys.modules.pop(part) for part in (name, *parts)}
        sys.modules.update(self._modules)

    def hide(self) -> None:
        """Take this bot's folders and modules out of `sys.path` and `sys.modules`; restore the game's."""
        self._modules = {name: sys.modules.pop(name) for name in self.names if name in sys.modules}
        sys.modules.update(self._hidden)
        self._hidden = {}
        if self in _bots.values():  # under names of their own, for whatever watches all the user's modules
            sys.modules.update({f"{id(self)} {name}": module for name, module in self._modules.items()})
        for folder in self.folders:
            if folder in sys.path:
                sys.path.remove(folder)

    def _clashes_with(self, name: str) -> bool:
        module = sys.modules[name]
        file = getattr(module, "__file__", None)
        if (name, file) not in self._clashes:
            spec = PathFinder.find_spec(name, self.folders)
            place = file or next(iter(getattr(module, "__path__", ())), None)
            # A plain folder is a package only where there is no module of its name.
            is_other = spec is not None and (spec.origin is not None or file is None)
            # Only a game's process is sure to hold the file as it is today.
            is_shared = bool(_hooked and spec and file and spec.origin == file)
            self._clashes[name, file] = is_users(place) and is_other and not is_shared
        return name in self.names or self._clashes[name, file]


GAME = Scope(Sources())
_active = GAME
_bots: dict[str, Scope] = {}  # by folder
_game_folders: set[str] = set()
_known_path: list[str] = []
_hooked = False


def all_scopes() -> list[Scope]:
    """Return each separate set of import folders and modules: the game's, and then each bot's."""
    return [GAME, *_bots.values()]


def active() -> Scope:
    """Return the set of modules, the game's or a bot's, that is now in `sys.modules` and `sys.path`."""
    return _active


def has_namesake(module: ModuleType, name: str) -> bool:
    """Return whether `module` belongs to a bot that has its own module called `name`."""
    scope = getattr(module.__loader__, "scope", None)
    return scope in _bots.values() and name.partition(".")[0] in scope.names  # type: ignore[union-attr]


def of_folder(folder: Path) -> Scope:
    """Return the set of modules that `folder` belongs to: a bot's if it is a bot's folder, else the game's.

    In the second case, the folder is added to the game's import path.
    """
    if str(folder) in _bots:
        return _bots[str(folder)]
    if str(folder) not in _game_folders or str(folder) not in sys.path:
        add_game_folder(folder, first=True)
    return GAME


def add_game_folder(folder: Path, first: bool) -> None:
    """Let the game import from `folder`, which goes first or last on `sys.path`."""
    activate(GAME)
    if first or str(folder) not in sys.path:
        sys.path.insert(0 if first else len(sys.path), str(folder))
    _game_folders.add(str(folder))
    _known_path[:] = sys.path


def set_apart(folder: Path) -> None:
    """Give the bots in `folder` their own import path and modules, unless it is the game's folder."""
    _claim_path(GAME)
    if str(folder) not in _game_folders and str(folder) not in _bots:
        _bots[str(folder)] = Scope(GAME.sources)
        _bots[str(folder)].add_folder(str(folder))


def new_scope(folder: Path) -> Scope:
    """Return a new, separate set of modules that imports from `folder`, reading its files afresh.

    In a child process, the game's own folder gets the game's existing set instead.
    """
    if _hooked and str(folder) in _game_folders:
        return GAME
    scope = Scope(Sources())
    scope.add_folder(str(folder))
    return scope


def activate(scope: Scope) -> None:
    """Swap the modules and folders of `scope`, the game's or a bot's, into `sys.modules` and `sys.path`."""
    global _active
    if scope is not _active:
        unclaimed = _new_entries()
        if _active is not GAME:
            _active.hide()
        _active = scope
        if scope is not GAME:
            scope.show()
        _known_path[:] = [entry for entry in sys.path if entry not in unclaimed]


def return_to_game() -> None:
    """Put the game's modules and folders back in `sys.modules` and `sys.path`, in place of any bot's."""
    _claim_path(GAME)
    activate(GAME)


@contextmanager
def within(scope: Scope) -> Iterator[None]:
    """Use the modules and import path of `scope`, the game's or a bot's, until the block ends.

    Outside a child process, no import hooks remain afterwards.
    """
    before, is_outermost = _active, _FINDER not in sys.meta_path
    if is_outermost:
        _known_path[:] = sys.path
        sys.meta_path.insert(0, _FINDER)
    _claim_path(before)
    activate(scope)
    try:
        yield
    finally:
        _claim_path(scope)
        activate(before)
        if is_outermost:
            sys.meta_path.remove(_FINDER)


def _new_entries() -> list[str]:
    return [] if sys.path == _known_path else [entry for entry in sys.path if entry not in _known_path]


def _claim_path(scope: Scope) -> None:
    """Assign folders newly added to `sys.path` to `scope`, the game or bot whose code has just run."""
    if not (added := _new_entries()):
        return
    before = _active
    activate(GAME)
    for entry in reversed(added):
        folder = str(inside(Path(entry).resolve()))
        if scope is GAME:
            _game_folders.add(folder)
        elif entry in sys.path:
            sys.path.remove(entry)
            if folder not in _game_folders and folder not in scope.folders:
                scope.add_folder(folder)
    _known_path[:] = sys.path
    activate(before)


class Loader(SourceFileLoader):
    """An import loader that runs a user's module with the `sys.path` and `sys.modules` of its game or bot."""

    def __init__(self, name: str, path: str, scope: Scope | None) -> None:
        super().__init__(name, path)
        self.scope = scope

    def get_code(self, fullname: str) -> CodeType:
        return (self.scope or _active).sources.code(self.path)

    def exec_module(self, module: ModuleType) -> None:
        with within(self.scope or _active):
            exec(self.get_code(self.name), vars(module))


class _Finder:
    """Finds modules as Python would, and records whether each belongs to the game or to a bot."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None:
            return None
        scope: Scope | None = GAME
        if _active is not GAME and _active.owns(spec):
            scope = _active
            scope.names[name] = None
        elif _bots and not any(map(Path(spec.origin or "").is_relative_to, _game_folders)):
            scope = None
        if type(spec.loader) is SourceFileLoader and is_users(spec.origin):
            spec.loader = Loader(name, str(spec.origin), scope)
        return spec


_FINDER = _Finder()


def follow_imports() -> None:
    """Hook imports for good, so that each sees the modules of the game or bot whose code makes it."""
    global _hooked
    _hooked, _known_path[:] = True, sys.path
    sys.meta_path.insert(0, _FINDER)
    GAME.sources.serve_all_loaders()
    plain_import, plain_import_module = builtins.__import__, importlib.import_module

    def import_statement(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        caller = sys._getframe().f_back
        if _bots:
            _prepare(name, level > 0, caller)
        module = plain_import(name, globals, locals, fromlist, level)
        if _is_users(caller):
            _announce(getattr(module, "__name__", name) if fromlist else name, fromlist or ())
        return module

    def import_module(name: str, package: str | None = None) -> ModuleType:
        if _bots:
            _prepare(name, name.startswith("."), sys._getframe().f_back)
        module = plain_import_module(name, package)
        _announce(importlib.util.resolve_name(name, package), ())
        return module

    builtins.__import__, importlib.import_module = import_statement, import_module


def _prepare(name: str, is_relative: bool, frame: FrameType | None) -> None:
    """Before importing `name`, switch to the modules of the importing game or bot, if that could matter."""
    is_contested = any(name.partition(".")[0] in scope.offered for scope in _bots.values())
    # A contested name may be imported by a library, such as pickle, on the user's behalf.
    if is_contested or (_is_users(frame) and (is_relative or _new_entries())):
        scope = _scope_of(frame)
        _claim_path(scope)
        activate(scope)


def _is_users(frame: FrameType | None) -> bool:
    return frame is not None and is_users(frame.f_code.co_filename)


def _scope_of(frame: FrameType | None) -> Scope:
    while frame:
        if scope := getattr(frame.f_globals.get("__loader__"), "scope", None):
            return scope
        if frame.f_code is import_in.__code__:
            return frame.f_locals["scope"]
        frame = frame.f_back
    return GAME


def import_in(scope: Scope, name: str) -> ModuleType:
    """Import and return module `name`, using the import path and modules of `scope`, a game's or bot's."""
    with within(scope):
        return importlib.import_module(name)


def _announce(name: str, members: Sequence[str]) -> None:
    """Log which of the user's modules an import uses, even those already loaded, by raising audit events."""
    packages = itertools.accumulate(name.split("."), "{}.{}".format)
    for part in (*packages, *(f"{name}.{member}" for member in members)):
        if isinstance(loader := getattr(sys.modules.get(part), "__loader__", None), Loader):
            sys.audit(IMPORTED, loader.path)
