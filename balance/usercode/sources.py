"""Compiling each of the user's Python files once, from its source."""

import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

from balance.places import is_users, library_folders

IMPORTED = "balance.imported"  # an audit event, with the path of a module


class Sources:
    """A cache of compiled files, so that importing a file again never picks up an edit.

    Python's own bytecode cache is not used: it misses an edit that is made within the same second.
    """

    def __init__(self) -> None:
        self._compiled: dict[str, CodeType] = {}

    def code(self, path: str) -> CodeType:
        """Return a file's compiled code, which is cached, and raise an audit event to log the import."""
        if path not in self._compiled:
            self._compiled[path] = compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)
        sys.audit(IMPORTED, path)
        return self._compiled[path]

    def serve_all_loaders(self) -> None:
        """From now on, use this cache also when the user's code loads a module by its path."""
        get_code = SourceFileLoader.get_code

        def from_source(loader: SourceFileLoader, name: str) -> CodeType | None:
            if str(loader.path).startswith(library_folders()):
                return get_code(loader, name)
            path = str(Path(loader.path).absolute())
            return self.code(path) if is_users(path) else get_code(loader, name)

        SourceFileLoader.get_code = from_source  # type: ignore[method-assign, assignment]
