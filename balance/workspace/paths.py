"""Facts about paths that need no look at the disk."""

import os
import sys
from collections.abc import Callable
from functools import cache, lru_cache

import platformdirs

from balance import places

DEVICES = ("/dev/", "/proc/", "/sys/", "\\\\.\\")
_SYSTEM = ("/etc/", "/usr/share/", "/usr/lib", "/lib/", "/lib64/", "/var/cache/", "/System/", "/private/etc/")
_MOST_LINKS = 40

Step = Callable[[str], tuple[str, str | None]]  # a path to its true spelling, and its target if it is a link


def is_within(path: str, folder: str) -> bool:
    """Whether a path is that folder, or anything in it."""
    return path == folder or path.startswith(os.path.join(folder, ""))


def relative(path: str, start: str) -> str:
    """The path from `start`, with `/`; or the whole path if it is on another drive."""
    if path.startswith(start + os.sep):  # as most are, and this is much quicker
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
    """Whether a path is the system's, Python's, or a program on the PATH. Those are read where they are."""
    whole = path + os.sep
    if whole.startswith(_system_folders()) or not places.is_users(whole):
        return True
    return os.path.dirname(path) in os.get_exec_path() and os.access(path, os.X_OK)


def personal_folders() -> set[str]:
    """Folders that hold all sorts of things, and so are no project even if a game is in one."""
    known = (platformdirs.user_downloads_dir, platformdirs.user_desktop_dir, platformdirs.user_documents_dir)
    temporary = [os.environ.get(name) for name in ("TMPDIR", "TEMP")]
    folders = ["~", "/", "/tmp", *filter(None, temporary), *(folder() for folder in known)]
    return {os.path.realpath(os.path.expanduser(folder)) for folder in folders}


def resolve(path: str, step: Step, follows_last: bool = True) -> str:
    """An absolute path without `..` or links, as `step` finds each of its parts."""
    here, waiting, links = "", [path], 0
    while waiting:
        name = waiting.pop()
        if os.path.isabs(name) or (os.altsep and os.altsep in name) or os.sep in name:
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
