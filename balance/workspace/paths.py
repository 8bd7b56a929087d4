"""Comparing, classifying and resolving paths."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import platformdirs

from balance import places

DEVICES = ("/dev/", "/proc/", "/sys/", "\\\\.\\")
_SYSTEM = ("/etc/", "/usr/share/", "/usr/lib", "/lib/", "/lib64/", "/var/cache/", "/System/", "/private/etc/")
SQLITE_LOGS = ("-wal", "-journal")  # endings of the files that belong with a database
_MOST_LINKS = 40

Step = Callable[[str], tuple[str, str | None]]  # gives a path's true spelling, and its target if it is a link


class Spellings:
    """The names in one folder, for looking a name up in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._folded = {name.casefold(): name for name in sorted(self._names, reverse=True)}

    @classmethod
    def in_folder(cls, folder: str) -> "Spellings":
        """Return the names that a folder has on disk; none if it cannot be listed."""
        try:
            return cls(os.listdir(folder))
        except OSError:
            return cls(())

    def find(self, name: str) -> str | None:
        """Return `name` if it is there, else the first name that differs only in case, else None."""
        return name if name in self._names else self._folded.get(name.casefold())


def is_within(path: str, folder: str) -> bool:
    """Return whether a path is the given folder, or anywhere below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def relative(path: str, start: str) -> str:
    """Return a path relative to `start`, with `/` as separator; unchanged if it is on another drive."""
    if path.startswith(start + os.sep):  # the usual case, and much quicker than relpath
        return path[len(start) + 1 :].replace(os.sep, "/")
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return path


@cache
def _system_folders() -> tuple[str, ...]:
    folders = [os.path.join(prefix, "share") for prefix in (sys.prefix, sys.base_prefix)]
    folders += filter(None, [os.environ.get("SYSTEMROOT")])
    return (*DEVICES, *_SYSTEM, *(os.path.join(folder, "") for folder in folders))


@lru_cache(maxsize=10_000)
def is_installed(path: str) -> bool:
    """Return whether a path is the system's, Python's, or a program on the PATH. Those are not copied."""
    whole = path + os.sep
    if whole.startswith(_system_folders()) or not places.is_users(whole):
        return True
    return os.path.dirname(path) in os.get_exec_path() and os.access(path, os.X_OK)


def personal_folders() -> set[str]:
    """Return general folders, such as home and Downloads, that must not be treated as a game's project."""
    known = (platformdirs.user_downloads_dir, platformdirs.user_desktop_dir, platformdirs.user_documents_dir)
    temporary = [os.environ.get(name) for name in ("TMPDIR", "TEMP")]
    folders = ["~", "/", "/tmp", *filter(None, temporary), *(folder() for folder in known)]
    return {os.path.realpath(os.path.expanduser(folder)) for folder in folders}


def resolve(path: str, step: Step, follows_last: bool = True) -> str:
    """Return an absolute path with `..` and links resolved, calling `step` to look up each part."""
    here, waiting, links = "", [path], 0
    while waiting:
        name = waiting.pop()
        if os.sep in name or (os.altsep and os.altsep in name):
            drive, rest = os.path.splitdrive(name)
            here = drive + os.sep if os.path.isabs(name) else here
            waiting += reversed(rest.replace(os.altsep or os.sep, os.sep).split(os.sep))
        elif name == os.pardir:
            here = os.path.dirname(here)
        elif name not in ("", os.curdir):
            child, target = step(os.path.join(here, name))
            if target is not None and (waiting or follows_last) and links < _MOST_LINKS:
                waiting.append(target)
                links += 1
            else:
                here = child
    return here
