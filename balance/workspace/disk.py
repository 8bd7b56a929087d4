"""Listing the user's own folders, and telling a game's files from results and tools' folders."""

import os
import stat
from contextlib import suppress
from typing import Literal, NamedTuple

from balance import places
from balance.workspace import paths

# A `result` is listed, but is copied only if it is opened. What is `hidden` is not even listed.
# What is `shared`, such as a virtual environment, is read where it is.
Kind = Literal["file", "folder", "link", "shared", "result", "hidden"]
Names = dict[str, Kind]  # the contents of a folder

_HIDDEN = {".git", ".hg", ".svn", ".idea", ".vs", ".vscode", "__pycache__", ".DS_Store", ".hypothesis"}
_HIDDEN |= {".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_IN_RUNS = (".nc", ".html", ".csv", ".toml", ".gif", ".tmp")
_PAGE_MARK, _PAGE_TAIL = b'document.body.dataset.drawn = "true";', 400


class Size(NamedTuple):
    """A number of files and their total bytes, as used for limits."""

    files: int
    bytes: int

    def __str__(self) -> str:
        return f"{self.files:,} files or {self.bytes / 1e6:,.0f} MB"


LIMIT = Size(100_000, 4_000_000_000)
AT_ONCE = Size(5_000, 200_000_000)  # a larger folder's files are taken as they are asked for


class TooLarge(Exception):
    """Raised when a folder holds more files or bytes than may be copied."""


class Tree(NamedTuple):
    """The result of walking a folder: each subfolder's listing, and the type of each file or link."""

    folders: dict[str, Names]
    others: dict[str, Kind]


def names_in(folder: str, most: float = float("inf")) -> Names:
    """Return {name: type, such as "file" or "link"} for a folder. Raises TooLarge past `most` names."""
    names: Names = {}
    with os.scandir(folder) as children:
        for child in children:
            names[child.name] = _kind_of(child)
            if len(names) > most:
                raise TooLarge
    return names


def _kind_of(child: os.DirEntry[str]) -> Kind:
    if child.name in _HIDDEN:
        return "hidden"
    if child.is_symlink():
        return "link"
    if child.is_dir():
        if os.path.exists(os.path.join(child.path, "pyvenv.cfg")) or not places.is_users(child.path + os.sep):
            return "shared"
        return "hidden" if _is_ours(child.path) else "folder"
    if not child.is_file():
        return "shared"
    is_page = child.name.endswith(".html") and _is_page(child.path)
    return "result" if is_page or child.name.endswith((".nc", "-shm")) else "file"


def _is_ours(folder: str) -> bool:
    """Return whether balance made this folder, for its cache, results, a trained agent or a tuning run.

    A game may have a folder of its own called `runs`, so the contents decide.
    """

    def has(*names: str) -> bool:
        return any(os.path.exists(os.path.join(folder, name)) for name in names)

    if os.path.basename(folder) == "runs":
        with suppress(OSError), os.scandir(folder) as children:
            names = {child.name: child.is_dir() for child in children}
            is_used = not names or has("chunks", "agents") or any(n.endswith((".nc", ".html")) for n in names)
            return is_used and all(is_folder or name.endswith(_IN_RUNS) for name, is_folder in names.items())
    is_training = has("log.csv") and has("agent.json", "checkpoint.safetensors", ".lock")
    is_stored = folder.endswith((os.path.join("runs", "chunks"), os.path.join("runs", "agents")))
    return is_training or is_stored or has("study.db") or folder == os.path.realpath(places.cache_folder())


def _is_page(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _PAGE_TAIL, 0))
        return _PAGE_MARK in file.read()
    return False


def tree_at(top: str, limit: Size, left_out: frozenset[str] = frozenset()) -> Tree:
    """List all below `top`, following symlinks. Raises TooLarge past `limit` in files or bytes."""
    tree, size, count = Tree({}, {}), 0, 0
    waiting: list[tuple[str, Kind]] = [(top, "folder" if os.path.isdir(top) else "file")]
    while waiting:
        path, kind = waiting.pop()
        if kind in ("result", "hidden") or path in left_out or path in tree.folders or path in tree.others:
            continue
        with suppress(OSError):  # it has just gone, or is unreadable, as the game would find too
            if kind == "folder":
                names = tree.folders[path] = names_in(path, limit.files - count)
                waiting += [(os.path.join(path, name), names[name]) for name in names]
                count += len(names)
                continue
            size += os.lstat(path).st_size if kind == "file" else 0
            tree.others[path] = kind
            if kind == "link" and not paths.is_within(top, target := os.path.realpath(path)):
                is_folder = stat.S_ISDIR(os.stat(target).st_mode)
                waiting += [] if paths.is_installed(target) else [(target, "folder" if is_folder else "file")]
        if size > limit.bytes:
            raise TooLarge
    return tree
