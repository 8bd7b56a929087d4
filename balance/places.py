"""Which folders are the user's, which are Python's, and where we keep what can be made again."""

import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache folder for balance, or `BALANCE_CACHE`."""
    return Path(os.environ.get("BALANCE_CACHE") or platformdirs.user_cache_dir("balance"))


@cache
def library_folders() -> tuple[str, ...]:
    """Those of Python, of its packages and of balance, each ending in a separator."""
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib", "scripts")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parent)]
    paths = {path for folder in folders for path in (Path(folder), Path(folder).resolve())}
    if sys.pycache_prefix:  # where their bytecode then is
        paths |= {Path(sys.pycache_prefix, *path.parts[1:]) for path in paths}
    return tuple(str(path / "_")[:-1] for path in paths)


@cache
def is_users(path: str | None) -> bool:
    """Whether a file is the user's own, and not Python's, a library's or ours."""
    if path is None or not Path(path).is_absolute() or path.startswith(library_folders()):
        return False
    return {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)  # of another environment
