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
    """A file's path, size and modification time: a cache key that changes when the file does."""

    path: str
    size: int
    modified: int


def is_path(file: Any) -> bool:
    """Return whether an argument is a file's name, rather than an open file."""
    return isinstance(file, str | os.PathLike)


def where(file: Any) -> Any:
    """Return the path to open for a file that the game names, in the private copy of the game's folder."""
    return access.gate().target(file, access.READ, GAME)


@lru_cache(maxsize=10_000)
def _whole_path(name: str | bytes, folder: str, version: int) -> str:
    """Return a file's absolute path in the private copy of the game's folder.

    `folder` and `version` only key the cache: they are the working directory and the copy's change counter.
    """
    return os.path.abspath(os.fsdecode(where(name)))  # noqa: PTH100


def find(file: Any) -> Asset | None:
    """Return the path, size and modification time of a file that the game names; None if it is missing."""
    name = os.fspath(file)
    folder = "" if name[:1] == "/" else os.getcwd()  # noqa: PTH109
    path = _whole_path(name, folder, current.required().version)
    try:
        facts = _stat(path)
    except OSError:
        return None
    return Asset(path, facts.st_size, facts.st_mtime_ns)
