"""Telling from the call stack whose code is using a file."""

import functools
import glob
import os
import sysconfig
from pathlib import Path
from types import FrameType
from typing import Literal

from balance import places
from balance.workspace import current
from balance.workspace.uses import AGENTS, GAME

# `search` is an import's search for a module, in one of the folders on `sys.path`.
Purpose = Literal["list", "open", "probe", "import", "search"]

_PACKAGE = Path(__file__).parents[2]
_INSPECTING = ("linecache.py", "inspect.py", "traceback.py", str(Path("metadata", "__init__.py")))
_GLOBBING = ("glob", "rglob")
# Our files that only pass the user's calls on to Python, and so count as Python's.
_PASSING_ON = ("redirect.py", "access.py", "finder.py", "programs.py", "routing.py", "caches.py", "assets.py")
_OUR_ROLES = dict.fromkeys(("agents", "training"), AGENTS) | dict.fromkeys(("kinds", "game", "envs"), GAME)
_OUR_ROLES |= {"usercode": "importing", "workspace": "python"}


@functools.cache
def role_of(file: str) -> str:
    """Return whose code a source file holds.

    The answer is "user", "library", "python", "importing" (the import system), "inspecting" (such as
    tracebacks), GAME or AGENTS (balance's code that loads those), or "ours" (the rest of balance).
    """
    path = Path(file)
    if places.is_users(file):
        return "user"
    if path.is_relative_to(_PACKAGE):
        part = path.relative_to(_PACKAGE).parts[0]
        return "python" if path.name in _PASSING_ON else _OUR_ROLES.get(part, "ours")
    if file.startswith("<frozen importlib"):
        return "importing"
    is_python = not path.is_absolute() or (
        path.is_relative_to(sysconfig.get_path("stdlib")) and "site-packages" not in path.parts
    )
    if not is_python:
        return "library"
    return "inspecting" if file.endswith(_INSPECTING) else "python"


def reader(frame: FrameType | None, purpose: Purpose) -> str | None:
    """Return the user's source file that is responsible for a file access, from the stack at `frame`.

    Returns GAME or AGENTS if balance itself is loading one of those, and None if the access is not the
    user's, as when Python or a library looks for its own files.
    """
    is_probe, by_library = purpose in ("probe", "search", "list"), False
    while frame:
        code = frame.f_code
        if (role := role_of(code.co_filename)) == "user":
            return None if by_library and purpose == "search" else _real(code.co_filename)
        if role in (GAME, AGENTS) or (role == "ours" and purpose != "open"):
            if is_probe:  # by a game that is installed as a library
                return GAME if role == GAME and by_library and purpose != "search" else None
            return None if role == "ours" else role
        is_loading = role == "importing" and purpose not in ("import", "search")
        # A glob is noted with its pattern, so that other new files in its folder change nothing.
        is_glob = purpose == "list" and (code.co_name in _GLOBBING or code.co_filename == glob.__file__)
        if role == "inspecting" or is_glob or is_loading or (is_probe and code.co_name == "<module>"):
            return None
        by_library |= role == "library"
        frame = frame.f_back
    return GAME if purpose == "open" else None


@functools.cache
def _real(file: str) -> str:
    return str(current.outside(Path(os.path.normpath(file))))


def is_called_by_user(frame: FrameType | None) -> bool:
    """Return whether the nearest caller outside Python's standard library is the user's code."""
    while frame and role_of(frame.f_code.co_filename) == "python":
        frame = frame.f_back
    return frame is not None and role_of(frame.f_code.co_filename) == "user"
