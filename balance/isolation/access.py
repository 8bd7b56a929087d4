"""One use of a path by Python code in a child process: where it leads in the copy, and what it depends on."""

import glob
import os
import sys
from itertools import takewhile
from pathlib import PurePath
from typing import Any, NamedTuple

from balance import places
from balance.isolation import callers, routing
from balance.workspace import paths, project
from balance.workspace.copy import Copy
from balance.workspace.disk import AT_ONCE
from balance.workspace.uses import AGENTS, GAME, Read, Use
from balance.workspace.watching import thread, unwatched

_CALLER = "<caller>"  # as a reader: whoever the call stack shows
_LONGEST_PATH = 4096  # some libraries take a file's content in place of its path


class Access(NamedTuple):
    """What a function does with a path."""

    reads: callers.Purpose | None = None
    writes: bool = False
    follows: bool = True  # a link at its end


READ, PROBE, LIST = Access("open"), Access("probe"), Access("list")
WRITE, UPDATE = Access(writes=True), Access("open", writes=True)
PROBE_LINK, MOVE = Access("probe", follows=False), Access("probe", writes=True, follows=False)


def of_flags(flags: int) -> Access:
    """That of `os.open`."""
    if not flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC):
        return READ
    return WRITE if flags & (os.O_TRUNC | os.O_EXCL) else UPDATE


class Gate:
    """Leads paths into a copy, and notes the uses."""

    def __init__(self, copy: Copy, output: str | None) -> None:
        """`output` is a folder of the user's that our own code writes to."""
        self.copy, origin = copy, copy.workspace.origin
        self._own, self._output = os.path.join(copy.folder, ""), output
        self._free = (*paths.DEVICES, os.path.join(os.path.realpath(places.cache_folder()), ""))
        self._libraries = tuple(
            at for at in places.library_folders() if not copy.workspace.is_private(at + "_")
        )
        self._cwd = copy.mirror(origin.cwd)
        self._around = [folder for folder in (origin.root, origin.cwd) if folder]
        self._found: dict[tuple[str, Access], tuple[str | None, Use | None]] = {}
        self._version = copy.version
        self._noted: set[Read] = set()
        self._brought: set[str] = set()

    def whole(self, file: Any) -> str | None:
        """A path from the top of the disk; None for what is no path, or one that is used as it is."""
        if thread.depth or not isinstance(file, str | bytes | os.PathLike):
            return None
        given = file if type(file) is str else os.fsdecode(file)
        if not given or len(given) > _LONGEST_PATH or "\0" in given or given == os.devnull:
            return None
        whole = given if os.path.isabs(given) else os.path.join(os.getcwd(), given)
        if whole.startswith(self._own) or os.pardir in whole:
            return whole
        is_output = self._output and paths.is_within(whole, self._output)
        if whole.startswith(self._free) or (is_output and not self._is_users_call()):
            return None
        return whole

    @staticmethod
    def _is_users_call() -> bool:
        return callers.reader(sys._getframe(1), "import") not in (None, GAME, AGENTS)

    def target(self, file: Any, access: Access, reader: str | None = _CALLER) -> Any:
        """What to give a function in place of `file`. The use is noted as that reader's."""
        if (whole := self.whole(file)) is None:
            return file
        if (
            not (access.writes or self.copy.shadowed)
            and whole.startswith(self._libraries)
            and ".." not in whole
        ):
            return file
        if self._version != self.copy.version or (found := self._found.get((whole, access))) is None:
            with unwatched, routing.suspended():
                found = self._find(whole, access, not os.path.isabs(file) and os.getcwd() == self._cwd)
        if found[1] and reader == _CALLER:
            reader = callers.reader(sys._getframe(1), access.reads or "probe")
        if found[1] and reader:
            self.note(reader, found[1])
            if access is READ:
                self.copy.opened.add(found[1].path)
        if found[0] is None:
            return file
        return os.fsencode(found[0]) if isinstance(file, bytes) else found[0]

    def check(self, file: Any, access: Access, reader: str | None = _CALLER) -> None:
        """As `target`, for a call that will use the path as it is. Raises Stopped for a write outside."""
        if self.target(file, access, reader) is file or (whole := self.whole(file)) is None:
            return
        with unwatched, routing.suspended():
            workspace = self.copy.workspace
            if paths.is_within(real := os.path.realpath(whole), self.copy.folder):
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
        """Note a search of a folder."""
        parts = PurePath(pattern).parts
        plain = list(takewhile(lambda part: not glob.has_magic(part), parts[:-1]))
        start = os.path.join(os.fsdecode(folder), *plain)
        if (whole := self.whole(start)) and (reader := callers.reader(sys._getframe(1), "probe")):
            with unwatched, routing.suspended():
                use = self._find(whole, LIST, not os.path.isabs(start) and os.getcwd() == self._cwd)[1]
            if use and parts:
                self.note(reader, use._replace(detail="/".join(parts[len(plain) :])))

    def bring_folder(self, folder: Any, reader: str | None, is_needed: bool = False) -> None:
        """Bring all of a folder into the copy, for a call that will list it or move it there."""
        whole = self.whole(self.target(folder, LIST if is_needed else PROBE_LINK, reader))
        if whole and (real := self.copy.real(os.path.normpath(whole))) != os.path.normpath(whole):
            with unwatched, routing.suspended():
                workspace = self.copy.workspace
                if not os.path.isdir(whole) or os.path.islink(whole) or real in self._brought:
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

    def _find(self, whole: str, access: Access, from_cwd: bool) -> tuple[str | None, Use | None]:
        copy, use = self.copy, None
        if whole.startswith(self._own) and copy.real(whole) == whole:  # its temporary folder, or its build
            target = os.path.normpath(whole)
            if access.writes:
                copy.note_write(target)
        else:
            real = copy.real(whole)
            real = real if os.path.lexists(whole) else real.replace("\\", os.sep)  # as written on Windows
            target = copy.locate(real, access.writes, access.follows)
            if target.startswith(self._own):
                use = self._use(real, access, from_cwd)
            if access.reads == "open":
                copy.account_for(target)
        if self._version != copy.version:
            self._version, self._found = copy.version, {}
        found = None if target == os.path.normpath(whole) else target, use
        if not access.writes:
            self._found[whole, access] = found
        return found

    def _use(self, real: str, access: Access, from_cwd: bool) -> Use | None:
        copy, (folder, name) = self.copy, os.path.split(real)
        # Its links are kept, which may be pointed elsewhere; but the parent of a link is that of its target.
        path = os.path.normpath(os.path.join(copy.workspace.resolve(folder), name) if ".." in real else real)
        if access is LIST:
            return Use("matches", path, "*", from_cwd)
        if access.reads is None:
            path = os.path.dirname(path)
        is_made = path in copy.written and copy.workspace.entry(path).kind == "absent" and not access.writes
        if is_made or any(paths.is_within(folder, path) for folder in self._around):
            return None
        if project.PACKAGES in path and copy.workspace.counts(path):
            return None
        return Use("content" if access.reads else "exists", path, "", from_cwd)

    def note(self, reader: str, use: Use) -> None:
        """Tell the workspace of a use, and lay out whatever it then takes."""
        if (reader, use) not in self._noted:
            with unwatched, routing.suspended():
                self.copy.workspace.note([(reader, use)])
                self.copy.catch_up()
            self._noted.add((reader, use))


_gates: list[Gate] = []


def open_gate(copy: Copy, output: str | None) -> Gate:
    """Make this process's gate."""
    _gates.append(Gate(copy, output))
    return gate()


def gate() -> Gate:
    """This process's gate, which only a child process has."""
    return _gates[0]
