"""A folder of files that can be restored quickly enough to do so after every episode."""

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
from os import lstat  # bound before it is wrapped, which would slow every reset

from balance.workspace import paths, storage
from balance.workspace.storage import FOLDER, NOTHING, Entry, Storage
from balance.workspace.watching import for_each, unwatched

Stamp = tuple[int, ...]

LONG_AGO = 10**18  # nanoseconds. Given as a file's access time, so that any read shows
_SMALL = 32  # paths; a tree up to this size is checked in full after every episode
_SHARE_OF_TIME = 0.03  # spent on checking a larger tree in full


class Tree(ABC):
    """A folder that knows what each of its paths should hold, and can undo any other change.

    A path should hold balance's override if there is one, else what the game wrote there while starting up,
    else the user's original.
    """

    def __init__(self, contents: Storage) -> None:
        self._storage = contents
        self.folder, self._lock = contents.claim_copy()
        self.temporary = os.path.join(self.folder, "tmp")
        self.resets = 0  # how many resets had something to undo
        self.version = 0  # rises whenever a path may have come to lead elsewhere
        self.was_late = False  # whether a change was found only after episodes that it may have reached
        self._original: dict[str, Entry] = {self.folder: FOLDER}
        self._at_start: dict[str, Entry] = {}
        self._edits: dict[str, Entry] = {}
        self._children: dict[str, set[str]] = {}
        self._stamps: dict[str, Stamp] = {}
        self._often_checked = {self.temporary}  # paths that have been written before
        self._accounted: set[str] = set()  # paths whose reads are already recorded
        self._is_thorough = self._has_deferred = False
        self._due_at = 0.0  # when to check everything again
        self._thread_lock = threading.RLock()

    @abstractmethod
    def _link(self, path: str, entry: Entry) -> None:
        """Create a symlink at `path` to the target that `entry` records."""

    @abstractmethod
    def _note_reads(self, read: list[str], has_seen_all: bool) -> None:
        """Record the paths whose access times show that they have been read."""

    def _lay_out_originals(self) -> None:
        """Fill this folder with the user's files, reusing unchanged ones that an earlier process left."""
        kept = storage.read_json(f"{self.folder}.json")
        self._stamps = {
            at: tuple(stamp) for at, (entry, stamp) in kept.items() if list(self._wanted(at)) == entry
        }
        folders, stale = [], []
        for path, entry in sorted(self._original.items()):
            facts = self._lstat(path)
            if entry.kind == "folder":
                folders.append(path)
                self._clear_out(path, facts)
            elif facts is None or _stamp(facts) != self._stamps.get(path):
                stale.append(path)
            elif facts.st_atime_ns != LONG_AGO and entry.kind == "file":
                self._mark_unused(path)
        for_each(self._repair, stale)
        for path in folders:
            self._mark_unused(path)
        files = {at: (entry, self._stamps[at]) for at, entry in self._original.items() if entry != FOLDER}
        storage.write_json(f"{self.folder}.json", files)

    def _clear_out(self, folder: str, facts: os.stat_result | None) -> None:
        """Make sure that `folder` is a folder, and delete whatever should not be in it."""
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
        if entry.kind == "absent":
            names.discard(name)
        else:
            names.add(name)
        if folder not in self._original and folder not in table and folder.startswith(self.folder):
            self._register(folder, FOLDER, table)

    def _create_if_free(self, path: str) -> None:
        """Create a path, unless the running episode has put something there or removed its folder."""
        self.version += 1
        if (folder := os.path.dirname(path)) not in self._stamps:
            self._create_if_free(folder)
        self._stamps[path] = ()
        if os.path.isdir(folder) and not os.path.lexists(path):
            self._create(path)
        else:
            self._often_checked.add(path)

    def _create(self, path: str) -> None:
        entry = self._wanted(path)
        if entry.kind == "folder":
            os.mkdir(path)
        elif entry.kind == "file":
            shutil.copyfile(self._storage.content(entry.value), path)
            if entry.is_executable:
                os.chmod(path, 0o755)
        else:
            self._link(path, entry)
        self._mark_unused(path)

    def _mark_unused(self, path: str) -> None:
        if (entry := self._wanted(path)).kind in ("file", "folder"):
            os.utime(path, ns=(LONG_AGO, entry.mtime_ns or LONG_AGO))
        self._stamps[path] = _stamp(facts) if (facts := self._lstat(path)) else (0,)

    @staticmethod
    def _lstat(path: str) -> os.stat_result | None:
        try:
            return lstat(path)
        except OSError:
            return None

    @property
    def is_large(self) -> bool:
        """Whether the folder has too many files to check them all for changes after every episode."""
        return len(self._stamps) > _SMALL and not self._is_thorough

    def _changed(self, everything: bool) -> list[str]:
        """Return the paths that the game has changed, and log those that it has read."""
        started, changed, read = time.monotonic(), [], []
        everything = everything or not self.is_large or started > self._due_at
        due = list(self._stamps) if everything else [at for at in self._often_checked if at in self._stamps]
        for path in due:
            if (facts := self._lstat(path)) is None or _stamp(facts) != self._stamps[path]:
                changed.append(path)
            if facts and facts.st_atime_ns != LONG_AGO and path not in self._accounted:
                read.append(path)
        if everything:
            self._due_at = started + (time.monotonic() - started) / _SHARE_OF_TIME
        self._note_reads(read, everything)
        is_late = everything and self._has_deferred
        self._has_deferred = not everything
        differing = [path for path in changed if self._differs(path)]
        self.was_late |= is_late and not self._often_checked.issuperset(differing)
        self._often_checked.update(differing)
        return differing

    def _differs(self, path: str) -> bool:
        """Return whether a path whose `stat` changed was really changed by the game.

        A folder's `stat` also changes when balance itself adds a file to it.
        """
        facts = self._lstat(path)
        if facts is None or self._wanted(path).kind != "folder":
            return True
        is_same_folder = _stamp(facts)[:2] == self._stamps[path][:2]  # by mode and inode
        if not is_same_folder or set(os.listdir(path)) != self._children.get(path, set()):
            return True
        self._mark_unused(path)
        return False

    def _repair(self, path: str) -> None:
        entry, facts, folder = self._wanted(path), self._lstat(path), os.path.dirname(path)
        if facts is None and path != self.folder and not os.path.isdir(folder):
            return self._repair(folder) if entry.kind != "absent" else self._forget(path)
        if facts and (entry.kind != "folder" or not stat.S_ISDIR(facts.st_mode)):
            facts = None if _remove(path) else facts
        if entry.kind == "absent":
            return self._forget(path)
        if facts is None or entry.kind == "file":
            self._create(path)
        if entry.kind == "folder":
            os.chmod(path, 0o755)
            present, wanted = set(os.listdir(path)), self._children.get(path, set())
            for name in sorted(present - wanted) + sorted(wanted - present):
                self._repair(os.path.join(path, name))
            self._mark_unused(path)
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
        with unwatched, self._thread_lock:
            if changed := self._changed(everything):
                self.resets += 1
                self._repair_all(changed)
        return bool(changed)

    def restart(self) -> None:
        """Undo every write, including those that the game made as it started."""
        self.reset(everything=True)
        with unwatched, self._thread_lock:
            changed, self._at_start = list(self._at_start), {}
            for path in changed:
                self._register(path, self._original.get(path, NOTHING), {os.path.dirname(path): FOLDER})
            self._repair_all(changed)

    def settle(self) -> dict[str, Entry]:
        """Keep the files as they are now, as the state to restore after each episode.

        Returns the files that the game has changed while starting up.
        """
        with unwatched, self._thread_lock:
            if self._has_deferred:  # what is there may be an episode's
                self.reset(everything=True)
            waiting = deque(self._changed(everything=True))
            while waiting:
                entry = self._entry_at(path := waiting.popleft())
                if entry.kind == "folder":
                    names = set(os.listdir(path)) ^ self._children.get(path, set())
                    waiting += (os.path.join(path, name) for name in names)
                self._register(path, entry, self._at_start)
                if entry.kind == "absent":
                    self._forget(path)
                else:
                    self._mark_unused(path)
            kept = (path for path in self._at_start if not paths.is_within(path, self.temporary))
            return {os.path.relpath(path, self.folder): self._at_start[path] for path in kept}

    def adopt(self, entries: Mapping[str, Entry], overwrites: bool) -> dict[str, Entry]:
        """Add files made elsewhere, such as build output, as if they were the user's. Return those added."""
        with unwatched, self._thread_lock:
            self.restart()
            whole = {os.path.join(self.folder, name): entry for name, entry in sorted(entries.items())}
            new = [path for path in whole if overwrites or path not in self._original]
            for path in new:
                self._register(path, whole[path], self._original)
                self._accounted.add(path)
            self._repair_all(new)
            return {os.path.relpath(path, self.folder): whole[path] for path in new}

    def _entry_at(self, path: str) -> Entry:
        entry = self._storage.take(path) if self._lstat(path) else NOTHING
        # A socket cannot be made again. As a link, it is kept for as long as it is untouched.
        return Entry("link", os.devnull) if entry.kind == "shared" else entry

    def edit(self, contents: Mapping[str, bytes]) -> None:
        """Override the contents of these files in this private copy, and drop any earlier overrides."""
        with unwatched, self._thread_lock:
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
        """If `may_defer`, put off checking most files for changes until the `with` block ends, for speed.

        Afterwards, `was_late` says whether an episode may have seen files that an earlier one wrote.
        """
        self.reset(everything=self._has_deferred)
        self._is_thorough, self.was_late = not may_defer, False
        try:
            yield
        finally:
            self._is_thorough = False
        self.reset(everything=True)


def _stamp(facts: os.stat_result) -> Stamp:
    changed = 0 if stat.S_ISDIR(facts.st_mode) else facts.st_ctime_ns
    return facts.st_mode, facts.st_ino, facts.st_mtime_ns, facts.st_size, changed


def _remove(path: str) -> bool:
    """Delete a file or folder, and return whether it is gone. A file that Windows holds open is emptied."""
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
