"""Mapping each path that the user's code uses into the private copy of their files, and recording it."""

import glob
import os
import sys
from itertools import takewhile
from pathlib import PurePath
from typing import Any, NamedTuple

from balance import places
from balance.isolation.redirection import callers
from balance.stand_ins import routing
from balance.workspace import paths, project
from balance.workspace.copy import Copy
from balance.workspace.disk import AT_ONCE
from balance.workspace.uses import AGENTS, GAME, Read, Use
from balance.workspace.watching import thread, unwatched

_CALLER = "<caller>"  # as a reader, stands for whoever the call stack shows
_LONGEST_PATH = 4096  # some libraries take a file's content in place of its path


class Access(NamedTuple):
    """What a function does with a path: how it reads it, if at all, and whether it writes it."""

    reads: callers.Purpose | None = None
    writes: bool = False
    follows: bool = True  # whether it follows a link at the end of the path


READ, PROBE, LIST = Access("open"), Access("probe"), Access("list")
WRITE, UPDATE = Access(writes=True), Access("open", writes=True)
PROBE_LINK, MOVE = Access("probe", follows=False), Access("probe", writes=True, follows=False)


def of_flags(flags: int) -> Access:
    """Return the kind of access that these flags of `os.open` ask for."""
    if not flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC):
        return READ
    return WRITE if flags & (os.O_TRUNC | os.O_EXCL) else UPDATE


class Gate:
    """Maps the paths that the user's code uses into the private copy of their files, and logs each access.

    `output` is the one real folder of the user's that balance's own code may write to.
    """

    def __init__(self, copy: Copy, output: str | None) -> None:
        self.copy, origin = copy, copy.workspace.origin
        self._own, self._output = os.path.join(copy.folder, ""), output
        self._free = (*paths.DEVICES, os.path.join(os.path.realpath(places.cache_folder()), ""))
        libraries = places.library_folders()
        self._libraries = tuple(at for at in libraries if not copy.workspace.is_private(at + "_"))
        self._cwd = copy.mirror(origin.cwd)
        self._around = [folder for folder in (origin.root, origin.cwd) if folder]
        self._found: dict[tuple[str, Access], tuple[str | None, Use | None]] = {}
        self._version = copy.version
        self._noted: set[Read] = set()
        self._brought: set[str] = set()

    def absolute(self, file: Any) -> str | None:
        """Return `file` as an absolute path; None if it is no path, or one that is never redirected."""
        if thread.depth or not isinstance(file, str | bytes | os.PathLike):
            return None
        given = file if type(file) is str else os.fsdecode(file)
        if not given or len(given) > _LONGEST_PATH or "\0" in given or given == os.devnull:
            return None
        absolute = given if os.path.isabs(given) else os.path.join(os.getcwd(), given)
        if absolute.startswith(self._own) or os.pardir in absolute:
            return absolute
        is_output = self._output and paths.is_within(absolute, self._output)
        if absolute.startswith(self._free) or (is_output and not self._is_users_call()):
            return None
        return absolute

    @staticmethod
    def _is_users_call() -> bool:
        return callers.reader(sys._getframe(1), "import") not in (None, GAME, AGENTS)

    def target(self, file: Any, access: Access, reader: str | None = _CALLER) -> Any:
        """Return the path in the private copy to use for `file`, and log the access.

        `reader` is the source file that makes the access, by default found from the call stack.
        """
        if (absolute := self.absolute(file)) is None:
            return file
        is_in_library = absolute.startswith(self._libraries) and ".." not in absolute
        if is_in_library and not (access.writes or self.copy.shadowed):
            return file
        if self._version != self.copy.version or (found := self._found.get((absolute, access))) is None:
            with unwatched, routing.suspended():
                found = self._find(file, absolute, access)
        target, use = found
        if use and reader == _CALLER:
            reader = callers.reader(sys._getframe(1), access.reads or "probe")
        if use and reader:
            self.note(reader, use)
            if access is READ:
                self.copy.opened.add(use.path)
        if target is None:
            return file
        return os.fsencode(target) if isinstance(file, bytes) else target

    def check(self, file: Any, access: Access, reader: str | None = _CALLER) -> None:
        """Log a file access that cannot be redirected. A write outside the private copy raises Stopped."""
        if self.target(file, access, reader) is file or (absolute := self.absolute(file)) is None:
            return
        with unwatched, routing.suspended():
            workspace = self.copy.workspace
            if paths.is_within(real := os.path.realpath(absolute), self.copy.folder):
                return
            if access.writes:
                raise self.copy.stop(real)
            if access is READ and real in self.copy.stopped:
                workspace.refuse(
                    f"The game writes {real} and reads it back, but that is outside its private copy, so the "
                    "write was stopped. Have it use a relative path."
                )
            if workspace.is_private(real) and real not in workspace.log.in_place:
                workspace.log.add(in_place=[real])

    def note_glob(self, folder: Any, pattern: str) -> None:
        """Record that the calling code searched a folder with a glob pattern."""
        parts = PurePath(pattern).parts
        plain = list(takewhile(lambda part: not glob.has_magic(part), parts[:-1]))
        start = os.path.join(os.fsdecode(folder), *plain)
        if (absolute := self.absolute(start)) and (reader := callers.reader(sys._getframe(1), "probe")):
            with unwatched, routing.suspended():
                use = self._find(start, absolute, LIST)[1]
            if use and parts:
                self.note(reader, use._replace(detail="/".join(parts[len(plain) :])))

    def bring_folder(self, folder: Any, reader: str | None, is_needed: bool = False) -> None:
        """Add a whole folder to the private copy of the user's files, before a call lists or moves it.

        A folder that is too large is skipped or, with `is_needed`, copied without its subfolders' contents.
        """
        absolute = self.absolute(self.target(folder, LIST if is_needed else PROBE_LINK, reader))
        if absolute and (real := self.copy.real(os.path.normpath(absolute))) != os.path.normpath(absolute):
            with unwatched, routing.suspended():
                workspace = self.copy.workspace
                if not os.path.isdir(absolute) or os.path.islink(absolute) or real in self._brought:
                    return
                if workspace.take_tree(real, AT_ONCE) is None and is_needed:
                    if len(names := workspace.names(real)) > AT_ONCE.files:
                        workspace.refuse(
                            f"The game lists {real}, which holds over {AT_ONCE.files:,} files, the limit. "
                            "Give the game and its data a folder of their own."
                        )
                    for name in names:
                        workspace.entry(os.path.join(real, name))
                self._brought.add(real)
                self.copy.catch_up()

    def _find(self, given: Any, absolute: str, access: Access) -> tuple[str | None, Use | None]:
        """Map a path into the private copy of the user's files, and return (new path, log entry).

        The new path is None if it is unchanged. The log entry is None if there is nothing to log.
        """
        copy, use = self.copy, None
        if absolute.startswith(self._own) and copy.real(absolute) == absolute:  # a temporary or built file
            target = os.path.normpath(absolute)
            if access.writes:
                copy.note_write(target)
        else:
            real = copy.real(absolute)
            real = real if os.path.lexists(absolute) else real.replace("\\", os.sep)  # as written on Windows
            target = copy.locate(real, access.writes, access.follows)
            if target.startswith(self._own):
                use = self._use(real, access, not os.path.isabs(given) and os.getcwd() == self._cwd)
            if access.reads == "open":
                copy.account_for(target)
        if self._version != copy.version:
            self._version, self._found = copy.version, {}
        found = None if target == os.path.normpath(absolute) else target, use
        if not access.writes:
            self._found[absolute, access] = found
        return found

    def _use(self, real: str, access: Access, from_cwd: bool) -> Use | None:
        copy, (folder, name) = self.copy, os.path.split(real)
        # Links stay in the path, since the user may retarget one. But `..` after a link needs it resolved.
        path = os.path.normpath(os.path.join(copy.workspace.resolve(folder), name) if ".." in real else real)
        if access is LIST:
            return Use("matches", path, "*", from_cwd)
        if access.reads is None:
            path = os.path.dirname(path)
        is_made = path in copy.written and copy.workspace.entry(path).kind == "absent" and not access.writes
        if is_made or any(paths.is_within(folder, path) for folder in self._around):
            return None
        if project.PACKAGES in path and copy.workspace.is_in_project(path):
            return None
        return Use("content" if access.reads else "exists", path, "", from_cwd)

    def note(self, reader: str, use: Use) -> None:
        """Log a file access made by the code in `reader`, and add the accessed file to the private copy."""
        if (reader, use) not in self._noted:
            with unwatched, routing.suspended():
                self.copy.workspace.note([(reader, use)])
                self.copy.catch_up()
            self._noted.add((reader, use))


_gates: list[Gate] = []


def open_gate(copy: Copy, output: str | None) -> Gate:
    """Create and return this process's `Gate`, which redirects file paths into the private `copy`."""
    _gates.append(Gate(copy, output))
    return gate()


def gate() -> Gate:
    """Return the object that redirects this child process's paths into its copy of the user's files."""
    return _gates[0]
