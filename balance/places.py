"""Where balance's cache is, and which files are the user's own rather than Python's or a library's."""

import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Return the folder that `BALANCE_CACHE` names, or else balance's folder in the user's cache."""
    return Path(os.environ.get("BALANCE_CACHE") or platformdirs.user_cache_dir("balance"))


@cache
def library_folders() -> tuple[str, ...]:
    """Return the folders of Python, of its packages and of balance, each ending in a separator."""
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib", "scripts")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parent)]
    paths = {path for folder in folders for path in (Path(folder), Path(folder).resolve())}
    if sys.pycache_prefix:  # their bytecode is then kept below this prefix
        paths |= {Path(sys.pycache_prefix, *path.parts[1:]) for path in paths}
    return tuple(str(path / "_")[:-1] for path in paths)


@cache
def is_users(path: str | None) -> bool:
    """Return whether a file is the user's own, and not Python's, a library's or balance's."""
    # This runs for every loaded module in each new process, so the common case builds no Path.
    if path is None or path.startswith(library_folders()) or not Path(path).is_absolute():
        return False
    return {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)  # of another environment
