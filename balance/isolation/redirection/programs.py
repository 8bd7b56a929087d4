"""Running subprocesses, such as a game in another language, in the private copy of the user's files."""

import contextlib
import multiprocessing
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from balance.isolation.linux import seccomp
from balance.isolation.redirection import access, callers
from balance.isolation.redirection.access import LIST, PROBE, Gate
from balance.stand_ins import routing
from balance.workspace import current, paths, project
from balance.workspace.copy import Stopped
from balance.workspace.disk import AT_ONCE, LIMIT
from balance.workspace.uses import GAME, Use
from balance.workspace.watching import thread, unwatched

# Where runtimes and their libraries are installed. The folders on the PATH are added to these.
_RUNTIMES = ("/usr/", "/bin/", "/sbin/", "/var/lib/", "/run/", "/nix/", "/snap/")
_WORKING_FOLDER = 6  # the index of `cwd` among the arguments of `Popen._execute_child`


def started(
    start: Callable[[], seccomp.Started], program: str = "", is_build: bool = False
) -> seccomp.Started:
    """Call `start` to launch a subprocess, and return its result. On Linux, log the files that it uses."""
    gate = access.gate()
    origin = gate.copy.workspace.origin
    with unwatched, routing.suspended():
        folders = os.get_exec_path()
        if program:
            folders.append(os.path.dirname(os.path.realpath(program)))
        around = {os.path.dirname(at) if os.path.basename(at) in ("bin", "shims") else at for at in folders}
        around -= origin.personal_folders
        around = {at for at in around if not paths.is_within(origin.root or "/", at)}
        runtimes = (os.sep,) if is_build else (*_RUNTIMES, *(os.path.join(at, "") for at in around if at))
        return seccomp.watched(start, partial(_on_path, gate, runtimes))


def _on_path(gate: Gate, runtimes: tuple[str, ...], path: str, flags: int | None) -> None:
    use = PROBE if flags is None else LIST if flags & os.O_DIRECTORY else access.of_flags(flags)
    workspace = gate.copy.workspace
    if paths.is_within(path, gate.copy.folder):
        if use == LIST:
            gate.bring_folder(path, GAME, is_needed=True)
        else:
            # A runtime tries many paths for each package. Those that it opens are enough.
            gate.target(path, use, None if project.PACKAGES in path and use == PROBE else GAME)
    elif runtimes != (os.sep,) and (
        paths.is_within(path, workspace.root or "\0") or not path.startswith(runtimes)
    ):
        with contextlib.suppress(Stopped):  # it is the kernel that stops it
            gate.check(path, use, GAME)


def _take_project(command: Any) -> None:
    """Copy the game's whole folder and log it as read, since the subprocess `command` may read any of it."""
    gate, words = access.gate(), []
    for part in command if isinstance(command, list | tuple) else [command]:
        words.append(os.fsdecode(part))
        with contextlib.suppress(ValueError):  # an odd quote
            words += shlex.split(words[-1])  # it may be a line for a shell
    for word in words:
        gate.check(word, PROBE)
    with unwatched, routing.suspended():
        workspace = gate.copy.workspace
        if project.take(workspace) is None:
            if own := [word for word in words if os.path.isfile(word) and not os.path.isabs(word)]:
                workspace.refuse(
                    f"The game starts a program on {own[0]}, which needs a copy of all of {workspace.root}. "
                    f"That is too large: the limit is {LIMIT}, and {AT_ONCE} in a folder such as Downloads. "
                    "Give the game a folder of its own."
                )
        elif workspace.root:
            gate.note(GAME, Use("project", workspace.root))
        gate.copy.catch_up()


def _redirected_command(command: Any) -> Any:
    """Return a subprocess command with absolute paths changed to those in the private copy of the files."""
    if not isinstance(command, list | tuple):
        return _with_root_in_copy(command)
    return [*map(_with_root_in_copy, command[:1]), *map(_redirected_argument, command[1:])]


def _redirected_argument(word: Any) -> Any:
    with unwatched:
        is_path = os.path.isabs(word) and os.path.isdir(folder := os.path.dirname(os.fsdecode(word)))
    return access.gate().target(word, PROBE) if is_path and folder != os.sep else _with_root_in_copy(word)


def _with_root_in_copy(word: Any) -> Any:
    """Return a command argument or shell line with the game's folder replaced by its private copy."""
    copy, text = current.required(), os.fsdecode(word)
    if (root := copy.workspace.root) in ("", *copy.workspace.origin.personal_folders) or root not in text:
        return word
    return re.sub(rf"(?<![^\s'\"=<>]){re.escape(root)}(?![\w.-])", lambda _: copy.mirror(root), text)


def install() -> None:
    """From now on, make subprocesses that the user's code starts use the private copy of their files."""
    system, execute = os.system, subprocess.Popen._execute_child  # type: ignore[attr-defined]
    start_process = multiprocessing.process.BaseProcess.start

    def is_the_users() -> bool:
        return not thread.depth and callers.is_called_by_user(sys._getframe(2))

    def run_line(command: Any) -> int:
        if not is_the_users():
            return system(command)
        _take_project(command := _redirected_command(command))
        return started(partial(system, command))

    def run_program(*arguments: Any) -> None:
        if not is_the_users():
            return execute(*arguments)
        given = list(arguments)
        given[1] = _redirected_command(given[1])
        given[_WORKING_FOLDER] = access.gate().target(given[_WORKING_FOLDER], PROBE)
        _take_project(given[1])
        return started(partial(execute, *given))

    def start(process: Any) -> None:
        method = getattr(process, "_start_method", None) or multiprocessing.get_start_method()
        if thread.depth or method == "fork":  # a fork has all of this process's redirection
            return start_process(process)
        _take_project([])
        return started(partial(start_process, process))

    os.system, subprocess.Popen._execute_child = run_line, run_program  # type: ignore[attr-defined]
    multiprocessing.process.BaseProcess.start = start  # type: ignore[method-assign, assignment]
