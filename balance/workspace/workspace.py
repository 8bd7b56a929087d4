"""One version of the user's files for the length of a command, with a record of what their code read."""

import fnmatch
import os
import secrets
import sys
import time
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from balance import places, progress
from balance.errors import InputError
from balance.workspace import mentions, paths, project
from balance.workspace.disk import AT_ONCE
from balance.workspace.frozen import FrozenFiles, Origin, Program
from balance.workspace.storage import NOTHING, digest_of
from balance.workspace.uses import ABSENT, Edited, Read, Use
from balance.workspace.watching import unwatched

_IN_HOME = {"HOME": "", "XDG_CONFIG_HOME": ".config"}
_IN_HOME |= {"XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache"}
_ELSEWHERE = ("USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_STATE_HOME")
_DEEPEST_GLOB = 20  # folders; links may lead in a circle

_open: "weakref.WeakValueDictionary[str, Workspace]" = weakref.WeakValueDictionary()


def _reopened(origin: Origin) -> "Workspace":
    return _open.get(origin.name) or Workspace(origin)


class Workspace(FrozenFiles):
    """One version of the user's files, and a record of which of them the user's code has read.

    A workspace that is pickled to another process on this machine shares both with the original.
    """

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._answers: dict[Use, str] = {}
        self._has_warned = False
        _open[origin.name] = self

    @classmethod
    def of(cls, root: Path | None = None, program: Program | None = None) -> "Workspace":
        """Return a new snapshot of the user's files, filled on demand, for the game in the folder `root`."""
        folder, home = os.path.realpath(root) if root else "", os.path.expanduser("~")
        own = {name: os.path.normpath(os.path.join(home, part)) for name, part in _IN_HOME.items()}
        own |= {name: path for name in (*own, *_ELSEWHERE) if os.path.isabs(path := os.environ.get(name, ""))}
        origin = Origin(
            name="",
            root=folder if folder and (program or not paths.is_installed(os.path.join(folder, "_"))) else "",
            cwd=os.getcwd(),
            own_folders=own,
            personal_folders=frozenset(paths.personal_folders()),
            search_path=tuple(filter(places.is_users, map(os.path.abspath, sys.path))),
            began_ns=time.time_ns(),
            program=program,
        )
        return cls.create(origin)

    @classmethod
    def create(cls, origin: Origin) -> "Workspace":
        """Return an empty snapshot with a random name. Its files stay cached while the object lives."""
        workspace = cls(origin._replace(name=secrets.token_hex(8)))
        weakref.finalize(workspace, workspace.storage.claim(workspace.origin.name).release)
        return workspace

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.origin,)

    def __repr__(self) -> str:
        return f"Workspace({self.origin.name})"

    def begin(self) -> None:
        """Cache the files needed up front: the folder of an external program or of a small Python game."""
        with self.log.locked():
            if self.log.is_begun or self.origin.is_sealed:
                return
            if self.origin.program:
                project.take(self)
            elif self.root and self.root not in self.origin.personal_folders:
                self.take_tree(self.root, AT_ONCE)
            self.log.add(is_begun=True)

    def require_sound(self) -> None:
        """Raise an error if a file that the game needs was edited mid-run or could not be copied."""
        self.raise_refusals()
        if self.log.stopped and not self._has_warned:
            self._has_warned, path = True, min(self.log.stopped)
            message = f"The game's write to {path} was stopped, since that is outside its private copy."
            progress.listener().warn(message)
        if edited := self.edited(self.log.in_place):
            if not self.origin.is_sealed:
                raise Edited.of(edited)
            raise InputError(
                f"The game reads {edited[0]} by its absolute path, and a machine of the cluster has no such "
                "file. Name it by a relative path."
            )

    @property
    def reads(self) -> frozenset[Read]:
        """Every read that the user's code has been seen to make, in any process."""
        return self.log.frozen_reads()

    def note(self, reads: Iterable[Read]) -> None:
        """Log these file accesses by the user's code, and cache the files that they touch."""
        if new := [read for read in reads if read not in self.log.reads]:
            with self.log.locked():
                for use in {use for _, use in new} - self.log.uses:
                    self.answer(use)
                    if use.how == "content" and not self.origin.is_sealed:
                        self._require_one_version(self.resolve(use.path))
                        new += self._take_mentioned(use.path) if use.path.endswith((".py", ".pyw")) else []
                self.log.add(reads=new)

    def _take_mentioned(self, code: str) -> list[Read]:
        """Cache the files that a Python file names in strings, in case a compiled library opens them.

        Returns a read record for each file named by an absolute path, since real reads of those cannot be
        detected.
        """
        text, folders = self.text(code), [os.path.dirname(code), self.root or self.origin.cwd]
        for path in mentions.paths_in(text, [*folders, self.origin.cwd]):
            is_taken = path in (self.log.listings if os.path.isdir(path) else self.log.entries)
            if not is_taken and self.may_take_whole(path):
                self.take_tree(path, AT_ONCE)
        absolute = [Use("content", path) for path in mentions.absolute_paths_in(text) if os.path.isfile(path)]
        return [(code, use) for use in absolute if self.answer(use)]

    def _require_one_version(self, path: str) -> None:
        """Raise an error if `path` and a file read earlier were both edited mid-run, which mixes versions."""
        if self.log.entries.get(path, NOTHING).mtime_ns > self.origin.began_ns:
            used = (self.resolve(use.path) for use in self.log.uses if use.how == "content")
            if edited := self.edited(used):
                self.refuse(str(Edited.of([path, *edited])), "edited")

    def answer(self, use: Use) -> str:
        """Return what a file access finds: a hash of the content or glob matches, or a word like "absent"."""
        if use not in self._answers:
            with unwatched:
                self._answers[use] = self._answer(use)
        return self._answers[use]

    def _answer(self, use: Use) -> str:
        if use.how == "project":
            files = {paths.relative(at, self.root): self.log.entries[at] for at in project.take(self) or ()}
            return digest_of(repr(sorted((name, entry.value) for name, entry in files.items())).encode())
        path = self.resolve(use.path)
        if not self.is_private(path):
            return "installed"
        entry = self.entry(path)
        if use.how == "matches":
            return digest_of(repr(sorted(set(self._matches(path, use.detail.split("/"))))).encode())
        if entry.kind == "absent":
            return ABSENT
        if use.how == "exists":
            return "file" if entry.kind == "file" else "folder"
        if entry.kind != "file":
            return "no file"
        log = self.log.entries.get(f"{path}-wal", NOTHING)  # holds a database's latest rows
        return digest_of(f"{entry.value} {log.value}".encode()) if log.size else entry.value

    def _matches(self, folder: str, pattern: list[str], depth: int = 0) -> Iterator[str]:
        """Yield the relative paths that a glob finds, except balance's results and tools' hidden files."""
        first, *rest = pattern
        if first == "**" and rest:
            yield from self._matches(folder, rest, depth)
        for name, kind in self.names(folder).items() if depth < _DEEPEST_GLOB else ():
            is_hidden = name.startswith(".") and not first.startswith(".")
            is_left_out = is_hidden or kind in ("result", "hidden") or name.endswith(paths.SQLITE_LOGS)
            if is_left_out or not fnmatch.fnmatchcase(name, first):
                continue
            if not rest:
                yield name
            if (below := pattern if first == "**" else rest) and kind in ("folder", "link"):
                inner = self.resolve(os.path.join(folder, name))
                yield from (f"{name}/{found}" for found in self._matches(inner, below, depth + 1))

    def holds(self, answers: dict[Read, str]) -> bool:
        """Return whether each recorded file access still gives its recorded result, such as a hash."""
        return all(self.answer(use) == answer for (_, use), answer in answers.items())
