"""Compiling the user's Python files."""

import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

from balance.places import is_users, library_folders

IMPORTED = "balance.imported"  # an audit event, with the path of a module


class Sources:
    """Python files as they were first read, so that importing one anew never brings in an edit.

    Cached bytecode is not used: it misses an edit that is made within the same second.
    """

    def __init__(self) -> None:
        self._compiled: dict[str, CodeType] = {}

    def code(self, path: str) -> CodeType:
        """The file's code."""
        if path not in self._compiled:
            self._compiled[path] = compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)
        sys.audit(IMPORTED, path)
        return self._compiled[path]

    def serve_all_loaders(self) -> None:
        """Also give this code to users who load a module by its path, for the rest of this process."""
        get_code = SourceFileLoader.get_code

        def from_source(loader: SourceFileLoader, name: str) -> CodeType | None:
            if str(loader.path).startswith(library_folders()):
                return get_code(loader, name)
            path = str(Path(loader.path).absolute())
            return self.code(path) if is_users(path) else get_code(loader, name)

        SourceFileLoader.get_code = from_source  # type: ignore[method-assign, assignment]
