"""Telling from the call stack on whose behalf a file is used."""

import functools
import glob
import os
import sysconfig
from pathlib import Path
from types import FrameType

from balance import usercode
from balance.usercode import reads
from balance.usercode.reads import AGENTS, GAME

_PACKAGE = Path(__file__).parents[1]
_INSPECTING = ("linecache.py", "inspect.py", "traceback.py", os.path.join("metadata", "__init__.py"))  # noqa: PTH118
_PASSING_ON = ("files_read.py", "openers.py", "routing.py", "disk.py")  # ours, between the user and Python
_GLOBBING = ("glob", "rglob")  # a search by pattern has an event of its own


@functools.cache
def role_of(file: str) -> str:
    """Whose code a file holds: one of the words that `reader` tests for."""
    path = Path(file)
    if usercode.is_users(file):
        return "user"
    if path.is_relative_to(_PACKAGE):
        part = path.relative_to(_PACKAGE).parts[0]
        if part == "usercode" or path.name in _PASSING_ON:
            return "loading" if part == "usercode" else "python"
        return (
            AGENTS
            if part in ("agents", "training")
            else GAME
            if part in ("kinds", "game", "envs")
            else "ours"
        )
    if file.startswith("<frozen importlib"):
        return "importing"
    is_python = not path.is_absolute() or (
        path.is_relative_to(sysconfig.get_path("stdlib")) and "site-packages" not in path.parts
    )
    return "library" if not is_python else "inspecting" if file.endswith(_INSPECTING) else "python"


def reader(frame: FrameType | None, how: str, is_search: bool = False) -> str | None:
    """The user's file whose code is making a use, or else GAME or AGENTS. None if it is no use of theirs.

    Python and libraries test for many files, and list many folders, for ends of their own.
    """
    is_probe, by_library = how not in ("content", "table", "import"), False
    while frame:
        role, code = role_of(frame.f_code.co_filename), frame.f_code
        if role == "user":
            return None if by_library and how == reads.MODULE else os.path.normpath(code.co_filename)
        if role in (GAME, AGENTS) or (role == "ours" and how not in ("content", "table")):
            if is_probe:  # by a game that is installed as a library
                return GAME if role == GAME and by_library and how != reads.MODULE else None
            return None if role == "ours" else role
        is_importing = role in ("importing", "loading") and how != reads.MODULE
        if (
            role == "inspecting"
            or (is_search and (code.co_name in _GLOBBING or code.co_filename == glob.__file__))
            or (is_probe and (is_importing or code.co_name == "<module>"))
            or (how == "content" and role == "loading" and code.co_name in ("code", "_import_name"))
        ):
            return None
        by_library |= role == "library"
        frame = frame.f_back
    return None if is_probe or how == "import" else GAME
