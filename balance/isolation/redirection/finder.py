"""Import hooks that load the user's modules from the private copy of their files."""

import os
import sys
from importlib import machinery
from importlib.machinery import FileFinder, ModuleSpec
from typing import Any

from balance import places
from balance.isolation.redirection import callers
from balance.isolation.redirection.access import Gate
from balance.stand_ins import routing
from balance.usercode.sources import IMPORTED
from balance.workspace.uses import GAME, MODULE, Use
from balance.workspace.watching import thread, unwatched

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


class _Finder(FileFinder):
    """An import finder that first adds the module's file to the private copy of the user's files."""

    def __init__(self, gate: Gate, folder: str) -> None:
        super().__init__(folder, *_LOADERS)
        self._gate, self._real = gate, gate.copy.real(folder)

    def find_spec(self, fullname: str, target: Any = None) -> ModuleSpec | None:
        copy, name = self._gate.copy, fullname.rpartition(".")[2]
        if reader := callers.reader(sys._getframe(1), "search"):
            for place in (f"{name}.py", name, os.path.join(name, "__init__.py")):
                self._gate.note(reader, Use("exists", os.path.join(self._real, place), MODULE))
        with unwatched, routing.suspended():
            names = copy.workspace.names(self._real)
            for place in (name + suffix for suffix in ("", *machinery.all_suffixes())):
                if place in names:
                    file = os.path.join(place, "__init__.py") if place == name else place
                    copy.locate(os.path.join(self._real, file))
                    self.invalidate_caches()  # the folder's modification time would not show the new file
            return super().find_spec(fullname, target)


def install(gate: Gate) -> None:
    """From now on, import the user's modules from the private copy of their files, and log each import."""

    def finder_for(entry: str) -> FileFinder:
        with unwatched, routing.suspended():
            real = gate.copy.real(os.path.abspath(entry))
            if not real.startswith(gate.copy.folder + os.sep) and gate.copy.workspace.is_private(real):
                if reader := callers.reader(sys._getframe(1), "search"):
                    gate.note(reader, Use("exists", real, MODULE))
                if os.path.isdir(folder := gate.copy.locate(real)) and folder.startswith(gate.copy.folder):
                    return _Finder(gate, folder)
            elif not gate.copy.workspace.is_private(real) and real != os.path.abspath(entry):
                return FileFinder(real, *_LOADERS)  # installed packages, named from within the copy
        raise ImportError

    def on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == IMPORTED and not thread.depth and places.is_users(path := os.path.normpath(arguments[0])):
            gate.copy.account_for(path)
            use, reader = Use("content", gate.copy.real(path)), callers.reader(sys._getframe(1), "import")
            if use.path != path and (reader or use not in gate.copy.workspace.log.uses):
                gate.note(reader or GAME, use)

    sys.path_hooks.insert(0, finder_for)
    sys.path_importer_cache.clear()
    sys.addaudithook(on_audit_event)
