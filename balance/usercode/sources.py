"""Which files are the user's own, and compiling those."""

import site
import sys
import sysconfig
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

# Audit events, each with the path of a module first.
IMPORTED, COMPILED, NOT_FOUND = "balance.imported", "balance.compiled", "balance.not_found"


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib", "scripts")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parents[1])]
    paths = {path for folder in folders for path in (Path(folder), Path(folder).resolve())}
    return tuple(str(path / "_")[:-1] for path in paths)


@cache
def is_users(path: str | None) -> bool:
    """Whether a file is the user's own, and not Python's, a library's or ours."""
    if path is None or not Path(path).is_absolute() or path.startswith(_library_folders()):
        return False
    return not {"site-packages", "dist-packages"} & set(
        Path(path).parts
    )  # of an environment beneath this one


class Sources:
    """Python files as they were first read, so that importing one anew never brings in an edit.

    Cached bytecode is not used: it misses an edit that is made within the same second.
    """

    def __init__(self) -> None:
        self._compiled: dict[str, CodeType] = {}

    def code(self, path: str) -> CodeType:
        """The file's code."""
        if path not in self._compiled:
            source = Path(path).read_bytes()
            sys.audit(COMPILED, path, source)
            self._compiled[path] = compile(source, path, "exec", dont_inherit=True)
        sys.audit(IMPORTED, path)
        return self._compiled[path]

    def serve_all_loaders(self) -> None:
        """Also give this code to users who load a module by its path, for the rest of this process."""
        get_code = SourceFileLoader.get_code

        def from_source(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = str(Path(loader.path).absolute())
            return self.code(path) if is_users(path) else get_code(loader, name)

        SourceFileLoader.get_code = from_source  # type: ignore[method-assign, assignment]
