"""One version of the user's files, for the length of a command."""

import bisect
import fnmatch
import hashlib
import os
import secrets
import sys
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from balance import places, progress
from balance.errors import InputError
from balance.workspace import disk, mentions, paths, project
from balance.workspace.disk import AT_ONCE, LIMIT, Names, Size, TooLarge
from balance.workspace.entry import FOLDER, NOTHING, Entry
from balance.workspace.log import Log
from balance.workspace.storage import Storage, digest_of
from balance.workspace.uses import ABSENT, Edited, Read, Use
from balance.workspace.watching import unwatched

_IN_HOME = {
    "HOME": "",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_CACHE_HOME": ".cache",
}
_ELSEWHERE = ("USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_STATE_HOME")
_LOGS_OF_SQLITE = ("-wal", "-journal")
_LARGEST_CODE, _SLOW_TO_HASH = 2_000_000, 5_000_000  # bytes
_DEEPEST_GLOB = 20  # folders; links may lead in a circle
_ERRORS = {"edited": Edited, "input": InputError}


class Origin(NamedTuple):
    """Where and when a workspace was begun."""

    name: str
    root: str  # the game's folder; empty if it has none
    cwd: str
    own_folders: dict[str, str]  # the user's home and config folders, by their environment variables
    personal_folders: frozenset[str]
    search_path: tuple[str, ...]  # the user's own folders on Python's
    began_ns: int
    program: project.Program | None = None
    is_sealed: bool = False  # on a machine without the user's files, so that nothing more can be taken


_open: "weakref.WeakValueDictionary[str, Workspace]" = weakref.WeakValueDictionary()


def _reopened(origin: Origin) -> "Workspace":
    return _open.get(origin.name) or Workspace(origin)


class Workspace:
    """Answers what is at any of the user's paths, and gives the same answer from then on, in any process."""

    def __init__(self, origin: Origin) -> None:
        self.origin, self.root = origin, origin.root
        with unwatched:
            self.storage = Storage(digest_of(os.fsencode(origin.root or origin.cwd))[:10])
        self.log = Log(self.storage.log_path(origin.name))
        self._answers: dict[Use, str] = {}
        self._spellings: dict[str, dict[str, str]] = {}  # of the names in a folder, by their lower case
        self._has_warned = False
        _open[origin.name] = self

    @classmethod
    def of(cls, root: Path | None = None, program: project.Program | None = None) -> "Workspace":
        """A new one, for the game in that folder. Its files stay in the cache while it is referred to."""
        folder, home = os.path.realpath(root) if root else "", os.path.expanduser("~")
        own = {name: os.path.normpath(os.path.join(home, part)) for name, part in _IN_HOME.items()}
        own |= {name: path for name in (*own, *_ELSEWHERE) if os.path.isabs(path := os.environ.get(name, ""))}
        origin = Origin(
            "",
            folder if folder and (program or not paths.is_installed(os.path.join(folder, "_"))) else "",
            os.getcwd(),
            own,
            frozenset(paths.personal_folders()),
            tuple(filter(places.is_users, map(os.path.abspath, sys.path))),
            time.time_ns(),
            program,
        )
        return cls.begun(origin)

    @classmethod
    def begun(cls, origin: Origin) -> "Workspace":
        """A new one, under a name of its own."""
        workspace = cls(origin._replace(name=secrets.token_hex(8)))
        weakref.finalize(workspace, workspace.storage.claim(workspace.origin.name).release)
        return workspace

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.origin,)

    def __repr__(self) -> str:
        return f"Workspace({self.origin.name})"

    # Taking files. A path given to `entry` or `names` has no links in it, but for its last part.

    def is_private(self, path: str) -> bool:
        """Whether the user's code is given a copy of that path."""
        if (path + os.sep).startswith((self.storage.folder + os.sep, *self.log.shared)):
            return False
        return (bool(self.root) and paths.is_within(path, self.root)) or not paths.is_installed(path)

    def known(self, path: str) -> Entry | None:
        """What is at a path, if that needs no look at the disk."""
        if entry := self.log.entries.get(path):
            return entry
        folder, name = os.path.split(path)
        if not name:
            return FOLDER
        if (names := self.log.listings.get(folder)) is None:
            is_empty = (parent := self.known(folder)) is not None and parent.kind in ("absent", "file")
            return NOTHING if is_empty else None
        if name in names:
            return None
        if folder not in self._spellings:
            self._spellings[folder] = {other.casefold(): other for other in sorted(names, reverse=True)}
        return Entry("alias", alike) if (alike := self._spellings[folder].get(name.casefold())) else NOTHING

    def entry(self, path: str) -> Entry:
        """What is at a path. It is taken now, if it has not been."""
        if entry := self.known(path):
            return entry
        with self.log.locked():
            if not (self.known(path) or self.origin.is_sealed):
                self._take(path)
            return self.known(path) or NOTHING

    def names(self, folder: str) -> Names:
        """What is in a folder."""
        if folder not in self.log.listings and self.entry(folder).kind == "folder":
            with self.log.locked(), suppress(FileNotFoundError):
                if not (folder in self.log.listings or self.origin.is_sealed):
                    self.log.add(listings={folder: disk.names_in(folder)})
        return self.log.listings.get(folder, {})

    def _take(self, path: str) -> None:
        spelling = disk.spelling_of(path)
        if spelling != os.path.basename(path):
            self.log.add(entries={path: Entry("alias", spelling) if spelling else NOTHING})
            return
        logs = [path + ending for ending in _LOGS_OF_SQLITE if os.path.isfile(path + ending)]
        if self.log.size.bytes + os.lstat(path).st_size > LIMIT.bytes or self.log.size.files > LIMIT.files:
            self.refuse(f"With {path}, the game asks for over {LIMIT}, the limit. Have it read less.")
        self._keep([path, *logs], {})

    def _keep(self, others: Iterable[str], folders: dict[str, Names], shared: Iterable[str] = ()) -> None:
        entries = dict.fromkeys(folders, FOLDER) | dict.fromkeys(shared, Entry("shared"))
        files = sorted(path for path in others if path not in self.log.entries)
        entries |= zip(files, self.storage.entries(files), strict=True)
        new = {path: entry for path, entry in entries.items() if path not in self.log.entries}
        self.log.add(entries=new, listings={at: folders[at] for at in folders if at not in self.log.listings})
        if folders or any(entry.size > _SLOW_TO_HASH for entry in new.values()):
            self.storage.remember(self.log.entries)

    def resolve(self, path: str) -> str:
        """A path with its links followed, and in the letter case that the disk has."""

        def step(part: str) -> tuple[str, str | None]:
            entry = self.entry(part) if self.is_private(part) else FOLDER
            if entry.kind == "alias":
                return step(os.path.join(os.path.dirname(part), entry.value))
            return part, entry.value if entry.kind == "link" else None

        with unwatched:
            return paths.resolve(path, step)

    def take_tree(self, top: str, limit: Size, left_out: frozenset[str] = frozenset()) -> list[str] | None:
        """Take a file, or all in a folder, and return the files. None, and nothing is taken, if too much."""
        with self.log.locked():
            if self.origin.is_sealed:
                return [path for path in self.log.entries if paths.is_within(path, top)]
            try:
                if not self.is_private(top := self.resolve(top)):
                    return []
                tree = disk.tree_at(top, limit, left_out)
            except TooLarge:
                return None
            shared = [path for path, kind in tree.others.items() if kind == "shared"]
            self._keep(tree.others.keys() - shared, tree.folders, shared)
            for link in (path for path, kind in tree.others.items() if kind == "link"):
                self.resolve(link)  # takes the folders and links on the way to its target
            return [path for path in tree.others if self.log.entries[path].kind in ("file", "link")]

    def begin(self) -> None:
        """Take a program's project; or a Python game's folder, unless that is large or is no project."""
        with self.log.locked():
            if self.log.is_begun or self.origin.is_sealed:
                return
            if self.origin.program:
                project.take(self)
            elif self.root and self.root not in self.origin.personal_folders:
                self.take_tree(self.root, AT_ONCE)
            self.log.add(is_begun=True)

    def counts(self, path: str) -> bool:
        """Whether a file is among those that a use of the whole project covers."""
        files = self.log.project or []
        return files[(at := bisect.bisect_left(files, path)) : at + 1] == [path]

    def may_take_whole(self, path: str) -> bool:
        """Whether a path that some code mentions could be a part of the game."""
        is_around = any(paths.is_within(folder, path) for folder in (self.root, self.origin.cwd) if folder)
        return self.is_private(path) and not is_around and path not in self.origin.personal_folders

    def text(self, path: str) -> str:
        """The text of a file of code; empty if it is none."""
        return self.content(path).decode(errors="replace").replace("\r\n", "\n")

    def content(self, path: str) -> bytes:
        """As `text`, in bytes."""
        entry = self.entry(self.resolve(path))
        if entry.kind != "file" or entry.size > _LARGEST_CODE:
            return b""
        with unwatched:
            return Path(self.storage.content(entry.value)).read_bytes()

    def _take_mentioned(self, code: str) -> list[Read]:
        """Take what a Python file names, for compiled libraries. Returns the uses that they could hide."""
        text, folders = self.text(code), [os.path.dirname(code), self.root or self.origin.cwd]
        for path in mentions.paths_in(text, [*folders, self.origin.cwd]):
            is_taken = path in (self.log.listings if os.path.isdir(path) else self.log.entries)
            if not is_taken and self.may_take_whole(path):
                self.take_tree(path, AT_ONCE)
        whole = [Use("content", path) for path in mentions.whole_paths_in(text) if os.path.isfile(path)]
        return [(code, use) for use in whole if self.answer(use)]

    def refuse(self, message: str, error: str = "input") -> NoReturn:
        """Raise an error now, and again in `require_sound`, since the game may catch this one."""
        self.log.add(problems=[(error, message)])
        raise _ERRORS[error](message)

    def require_sound(self) -> None:
        """Raise an error if the game could not be given one whole version of its files."""
        self.log.refresh()
        for error, message in self.log.problems:
            raise _ERRORS[error](message)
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

    def edited(self, taken: Iterable[str]) -> list[str]:
        """Those of these files that the user's disk now has in another version."""
        entries = {path: self.log.entries.get(path, NOTHING) for path in list(taken)}
        with unwatched:
            return sorted(path for path, at in entries.items() if at.kind == "file" and not _holds(path, at))

    # What was read.

    @property
    def reads(self) -> frozenset[Read]:
        """All that the user's code has been seen to read."""
        return self.log.frozen_reads()

    def note(self, reads: Iterable[Read]) -> None:
        """Add to `reads`, and take what they concern."""
        if new := [read for read in reads if read not in self.log.reads]:
            with self.log.locked():
                for use in {use for _, use in new} - self.log.uses:
                    self.answer(use)
                    if use.how == "content" and not self.origin.is_sealed:
                        self._require_one_version(self.resolve(use.path))
                        new += self._take_mentioned(use.path) if use.path.endswith((".py", ".pyw")) else []
                self.log.add(reads=new)

    def _require_one_version(self, path: str) -> None:
        """A file that was edited before it was taken is harmless, unless an edit to another was missed."""
        if self.log.entries.get(path, NOTHING).mtime_ns > self.origin.began_ns:
            used = (self.resolve(use.path) for use in self.log.uses if use.how == "content")
            if edited := self.edited(used):
                self.refuse(str(Edited.of([path, *edited])), "edited")

    def answer(self, use: Use) -> str:
        """A digest of what a use finds."""
        if use not in self._answers:
            with unwatched:
                self._answers[use] = self._answer(use)
        return self._answers[use]

    def _answer(self, use: Use) -> str:
        if use.how == "project":
            files = {
                paths.relative(path, self.root): self.log.entries[path] for path in project.take(self) or ()
            }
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
        """What a glob finds, less what balance or an editor leaves there."""
        first, *rest = pattern
        if first == "**" and rest:
            yield from self._matches(folder, rest, depth)
        for name, kind in self.names(folder).items() if depth < _DEEPEST_GLOB else ():
            is_left = name.startswith(".") > first.startswith(".") or name.endswith(_LOGS_OF_SQLITE)
            if is_left or kind in ("result", "hidden") or not fnmatch.fnmatchcase(name, first):
                continue
            if not rest:
                yield name
            if (below := pattern if first == "**" else rest) and kind in ("folder", "link"):
                inner = self.resolve(os.path.join(folder, name))
                yield from (f"{name}/{found}" for found in self._matches(inner, below, depth + 1))

    def holds(self, answers: dict[Read, str]) -> bool:
        """Whether each of these reads would find the same now."""
        return all(self.answer(use) == answer for (_, use), answer in answers.items())


_verified: dict[tuple[str, str], tuple[int, int]] = {}


def _holds(path: str, entry: Entry) -> bool:
    with suppress(OSError):
        facts = os.stat(path)
        stamp = facts.st_mtime_ns, facts.st_ctime_ns
        if facts.st_size == entry.size and _verified.get((path, entry.value)) != stamp:
            with open(path, "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest().startswith(entry.value):
                    _verified[path, entry.value] = stamp
        return facts.st_size == entry.size and _verified.get((path, entry.value)) == stamp
    return False
