"""Logging the files that the user's reward functions read when they run in balance's main process."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from balance.isolation.redirection import access, callers
from balance.usercode.sources import IMPORTED
from balance.workspace import Workspace, current
from balance.workspace.uses import GAME, Use
from balance.workspace.watching import thread, unwatched

_active: list[Workspace] = []
_written: set[str] = set()


@contextmanager
def recording(workspace: Workspace) -> Iterator[None]:
    """Within the block, log in `workspace` each of the user's files that Python opens or imports."""
    _add_audit_hook()
    _active.append(workspace)
    try:
        yield
    finally:
        _active.pop()


def edited(workspace: Workspace) -> list[str]:
    """Return the files that the user's reward functions read and that have since been edited.

    Files that the functions wrote themselves are left out.
    """
    paths = {use.path for _, use in workspace.reads} - _written
    return workspace.edited(map(workspace.resolve, paths))


@functools.cache
def _add_audit_hook() -> None:
    if current.copy is None:
        sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _active or event not in ("open", IMPORTED) or thread.depth or isinstance(arguments[0], int):
        return
    with unwatched:
        path = os.path.abspath(given := os.fsdecode(arguments[0]))
        if event == "open" and access.of_flags(arguments[2]).writes:
            _written.add(path)
        elif _active[-1].is_private(path) and (event == IMPORTED or callers.reader(sys._getframe(1), "open")):
            _active[-1].note([(GAME, Use("content", path, "", not os.path.isabs(given)))])
