"""A folder of files that can be put back as they were, quickly enough to do so after every episode."""

import os
import shutil
import stat
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from os import lstat  # before it is wrapped, which would slow every reset

from balance.workspace import paths, storage
from balance.workspace.entry import FOLDER, NOTHING, Entry
from balance.workspace.storage import Storage
from balance.workspace.watching import for_each, unwatched

Stamp = tuple[int, ...]

LONG_AGO = 10**18  # nanoseconds. Any use of a file or folder with this date moves the date on
_SMALL = 32  # files and folders, all of which are looked at after every episode
_SHARE_OF_TIME = 0.03  # for looking at all of a larger tree


class Tree(ABC):
    """What should be at a path is its edit, else what the game put there as it started, else its original."""

    def __init__(self, contents: Storage) -> None:
        self._storage = contents
        self.folder, self._lock = contents.claim_copy()
        self.temporary = os.path.join(self.folder, "tmp")
        self.resets = 0  # that had something to undo
        self.version = 0  # rises whenever a path may have come to lead elsewhere
        self.was_late = False  # whether a change was found only after episodes that it may have reached
        self._original: dict[str, Entry] = {self.folder: FOLDER}
        self._at_start: dict[str, Entry] = {}
        self._edits: dict[str, Entry] = {}
        self._children: dict[str, set[str]] = {}
        self._stamps: dict[str, Stamp] = {}
        self._restless = {self.temporary}  # paths that have been written
        self._accounted: set[str] = set()  # those whose reading has been noted
        self._is_thorough = self._has_deferred = False
        self._due_at = 0.0  # when to look at everything again
        self._threads = threading.RLock()

    @abstractmethod
    def _link(self, path: str, entry: Entry) -> None:
        """Make a link."""

    @abstractmethod
    def _note_reads(self, read: list[str], has_seen_all: bool) -> None:
        """Hear of paths whose dates show that they have been read."""

    def _keep_what_fits(self) -> None:
        """Lay out the originals. What an earlier process left here is kept, as far as it is the same."""
        kept = storage.read_json(f"{self.folder}.json")
        self._stamps = {
            at: tuple(stamp) for at, (entry, stamp) in kept.items() if list(self._wanted(at)) == entry
        }
        folders, stale = [], []
        for path, entry in sorted(self._original.items()):
            facts = self._facts(path)
            if entry.kind == "folder":
                folders.append(path)
                self._clear_out(path, facts)
            elif facts is None or _stamp(facts) != self._stamps.get(path):
                stale.append(path)
            elif facts.st_atime_ns != LONG_AGO and entry.kind == "file":
                self._date(path)
        for_each(self._repair, stale)
        for path in folders:
            self._date(path)
        files = {
            path: (entry, self._stamps[path]) for path, entry in self._original.items() if entry != FOLDER
        }
        storage.write_json(f"{self.folder}.json", files)

    def _clear_out(self, folder: str, facts: os.stat_result | None) -> None:
        """Make sure that it is a folder, with nothing in it that is not wanted."""
        if facts is None or not stat.S_ISDIR(facts.st_mode):
            if facts:
                _remove(folder)
            os.mkdir(folder)
        os.chmod(folder, 0o755)
        for name in set(os.listdir(folder)) - self._children.get(folder, set()):
            _remove(os.path.join(folder, name))

    def _wanted(self, path: str) -> Entry:
        return self._edits.get(path) or self._at_start.get(path) or self._original.get(path, NOTHING)

    def _register(self, path: str, entry: Entry, table: dict[str, Entry]) -> None:
        table[path] = entry
        folder, name = os.path.split(path)
        names = self._children.setdefault(folder, set())
        names.discard(name) if entry.kind == "absent" else names.add(name)
        if folder not in self._original and folder not in table and folder.startswith(self.folder):
            self._register(folder, FOLDER, table)

    def _make_if_free(self, path: str) -> None:
        """The episode under way may have put something there, or removed its folder."""
        self.version += 1
        if (folder := os.path.dirname(path)) not in self._stamps:
            self._make_if_free(folder)
        self._stamps[path] = ()
        if os.path.isdir(folder) and not os.path.lexists(path):
            self._make(path)
        else:
            self._restless.add(path)

    def _make(self, path: str) -> None:
        entry = self._wanted(path)
        if entry.kind == "folder":
            os.mkdir(path)
        elif entry.kind == "file":
            shutil.copyfile(self._storage.content(entry.value), path)
            if entry.is_executable:
                os.chmod(path, 0o755)
        else:
            self._link(path, entry)
        self._date(path)

    def _date(self, path: str) -> None:
        if (entry := self._wanted(path)).kind in ("file", "folder"):
            os.utime(path, ns=(LONG_AGO, entry.mtime_ns or LONG_AGO))
        self._stamps[path] = self._stamp(path)

    @staticmethod
    def _facts(path: str) -> os.stat_result | None:
        try:
            return lstat(path)
        except OSError:
            return None

    def _stamp(self, path: str) -> Stamp:
        return _stamp(facts) if (facts := self._facts(path)) else (0,)

    @property
    def is_large(self) -> bool:
        """Whether `reset` may put off looking at what has never been written."""
        return len(self._stamps) > _SMALL and not self._is_thorough

    def _changed(self, everything: bool) -> list[str]:
        """The paths that have been touched. Also notes those that compiled code has read, by their dates."""
        started, changed, read = time.monotonic(), [], []
        everything = everything or not self.is_large or started > self._due_at
        for path in list(self._stamps) if everything else [at for at in self._restless if at in self._stamps]:
            if (facts := self._facts(path)) is None or _stamp(facts) != self._stamps[path]:
                changed.append(path)
            if facts and facts.st_atime_ns != LONG_AGO and path not in self._accounted:
                read.append(path)
        if everything:
            self._due_at = started + (time.monotonic() - started) / _SHARE_OF_TIME
        self._note_reads(read, everything)
        is_late = everything and self._has_deferred
        self._has_deferred = not everything
        differing = [path for path in changed if self._differs(path)]
        self.was_late |= is_late and not self._restless.issuperset(differing)
        self._restless.update(differing)
        return differing

    def _differs(self, path: str) -> bool:
        """A folder's date also moves when we put a file in it."""
        facts = self._facts(path)
        if (
            facts is None
            or self._wanted(path).kind != "folder"
            or _stamp(facts)[:2] != self._stamps[path][:2]
        ):
            return True
        if set(os.listdir(path)) != self._children.get(path, set()):
            return True
        self._date(path)
        return False

    def _repair(self, path: str) -> None:
        entry, facts, folder = self._wanted(path), self._facts(path), os.path.dirname(path)
        if facts is None and path != self.folder and not os.path.isdir(folder):
            return self._repair(folder) if entry.kind != "absent" else self._forget(path)
        if facts and (entry.kind != "folder" or not stat.S_ISDIR(facts.st_mode)):
            facts = None if _remove(path) else facts
        if entry.kind == "absent":
            return self._forget(path)
        if facts is None or entry.kind == "file":
            self._make(path)
        if entry.kind == "folder":
            os.chmod(path, 0o755)
            present, wanted = set(os.listdir(path)), self._children.get(path, set())
            for name in sorted(present - wanted) + sorted(wanted - present):
                self._repair(os.path.join(path, name))
            self._date(path)
        return None

    def _forget(self, path: str) -> None:
        self._stamps.pop(path, None)

    def _repair_all(self, changed: Iterable[str]) -> None:
        self.version += 1
        with storage.writing():
            for path in sorted(changed):
                self._repair(path)

    def reset(self, everything: bool = False) -> bool:
        """Undo what has been written since the game started. Returns whether there was anything."""
        with unwatched, self._threads:
            if changed := self._changed(everything):
                self.resets += 1
                self._repair_all(changed)
        return bool(changed)

    def restart(self) -> None:
        """Undo also what the game wrote as it started, so that it can start again."""
        self.reset(everything=True)
        with unwatched, self._threads:
            changed, self._at_start = list(self._at_start), {}
            for path in changed:
                self._register(path, self._original.get(path, NOTHING), {os.path.dirname(path): FOLDER})
            self._repair_all(changed)

    def settle(self) -> dict[str, Entry]:
        """Have each episode begin with the files as they are now. Returns those that the game changed."""
        with unwatched, self._threads:
            if self._has_deferred:  # what is there may be an episode's
                self.reset(everything=True)
            waiting = deque(self._changed(everything=True))
            while waiting:
                entry = self._entry_at(path := waiting.popleft())
                if entry.kind == "folder":
                    names = set(os.listdir(path)) ^ self._children.get(path, set())
                    waiting += (os.path.join(path, name) for name in names)
                self._register(path, entry, self._at_start)
                self._forget(path) if entry.kind == "absent" else self._date(path)
            kept = (path for path in self._at_start if not paths.is_within(path, self.temporary))
            return {os.path.relpath(path, self.folder): self._at_start[path] for path in kept}

    def adopt(self, entries: Mapping[str, Entry], overwrites: bool) -> dict[str, Entry]:
        """Make what `settle` returned, in any copy, a part of this one for good. Returns what was used."""
        with unwatched, self._threads:
            self.restart()
            whole = {os.path.join(self.folder, name): entry for name, entry in sorted(entries.items())}
            new = [path for path in whole if overwrites or path not in self._original]
            for path in new:
                self._register(path, whole[path], self._original)
                self._accounted.add(path)
            self._repair_all(new)
            return {os.path.relpath(path, self.folder): whole[path] for path in new}

    def _entry_at(self, path: str) -> Entry:
        if (facts := self._facts(path)) is None or stat.S_ISDIR(facts.st_mode):
            return FOLDER if facts else NOTHING
        # A link or a socket is kept for as long as it is untouched.
        if not stat.S_ISREG(facts.st_mode):
            return Entry("link", os.readlink(path) if stat.S_ISLNK(facts.st_mode) else os.devnull)
        with open(path, "rb") as file:
            digest = self._storage.keep_stream(file)
        return Entry.of_file(digest, facts)

    def edit(self, contents: Mapping[str, bytes]) -> None:
        """Give these files of the copy these contents, in place of any that were given before."""
        with unwatched, self._threads:
            edits = {
                path: self._original[path]._replace(value=storage.digest_of(content))
                for path, content in contents.items()
            }
            if edits != self._edits:
                for content in contents.values():
                    self._storage.keep_stream(BytesIO(content))
                changed, self._edits = {*edits, *self._edits}, edits
                self._repair_all(changed)

    @contextmanager
    def deferring(self, may_defer: bool) -> Iterator[None]:
        """Afterwards, `was_late` says whether an episode within the block may have met another's files."""
        self.reset(everything=self._has_deferred)
        self._is_thorough, self.was_late = not may_defer, False
        try:
            yield
        finally:
            self._is_thorough = False
        self.reset(everything=True)


def _stamp(facts: os.stat_result) -> Stamp:
    is_folder = stat.S_ISDIR(facts.st_mode)
    return (
        facts.st_mode,
        facts.st_ino,
        facts.st_mtime_ns,
        facts.st_size,
        0 if is_folder else facts.st_ctime_ns,
    )


def _remove(path: str) -> bool:
    """Returns whether it is gone. Windows keeps a file that is open, so that is emptied."""
    with suppress(OSError):
        if not os.path.islink(path):
            os.chmod(path, 0o700)
            if os.path.isdir(path):
                for name in os.listdir(path):
                    _remove(os.path.join(path, name))
                os.rmdir(path)
                return True
        os.unlink(path)
        return True
    with suppress(OSError):
        os.truncate(path, 0)
    return False
