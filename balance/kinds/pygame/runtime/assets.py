"""Finding a game's picture, sound and font files, as keys for caching what is loaded from them."""

import inspect
import os
from functools import lru_cache
from typing import Any, NamedTuple

from balance.isolation.redirection import access
from balance.workspace import current
from balance.workspace.uses import GAME

_stat = inspect.unwrap(os.stat)  # the host's own look is no use of the file by the game


class Asset(NamedTuple):
    """One version of a file, as a key for caches."""

    path: str
    size: int
    modified: int


def is_path(file: Any) -> bool:
    """Return whether an argument is a file's name, rather than an open file."""
    return isinstance(file, str | os.PathLike)


def where(file: Any) -> Any:
    """Return the path to open, in the workspace, for a file that the game names."""
    return access.gate().target(file, access.READ, GAME)


@lru_cache(maxsize=10_000)
def _whole_path(name: str | bytes, folder: str, version: int) -> str:
    """Return a file's absolute path in the workspace, cached until the workspace's `version` changes."""
    return os.path.abspath(os.fsdecode(where(name)))  # noqa: PTH100


def find(file: Any) -> Asset | None:
    """Return the current version of a file that the game names; None if it is missing."""
    name = os.fspath(file)
    folder = "" if name[:1] == "/" else os.getcwd()  # noqa: PTH109
    path = _whole_path(name, folder, current.required().version)
    try:
        facts = _stat(path)
    except OSError:
        return None
    return Asset(path, facts.st_size, facts.st_mtime_ns)
