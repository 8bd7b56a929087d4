"""The log of the user's files cached and read, which processes share as an append-only JSON lines file."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from balance.workspace import storage
from balance.workspace.disk import Names, Size
from balance.workspace.storage import Entry
from balance.workspace.uses import Read, Use
from balance.workspace.watching import unwatched


class Log:
    """Which of the user's files any process has cached or read, as of the last `refresh` of the log file."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        self.listings: dict[str, Names] = {}
        self.reads: set[Read] = set()
        self.uses: set[Use] = set()
        self.size = Size(0, 0)
        self.shared: tuple[str, ...] = ()  # the paths that are not copied, each ending in a separator
        self.in_place: set[str] = set()  # files that compiled code reads where the user has them
        self.stopped: set[str] = set()  # files that the game was kept from writing
        self.project: list[str] | None = None  # the files that count, once a whole project is taken
        self.is_begun = False
        self.problems: list[tuple[str, str]] = []  # the name of an error, and its message
        self._position, self._thread_lock = 0, threading.RLock()
        self._lock: tuple[int, Any] | None = None

    @property
    def _process_lock(self) -> Any:
        if self._lock is None or self._lock[0] != os.getpid():  # a game may fork
            self._lock = os.getpid(), storage.lock_at(f"{self.path}.writing")
        return self._lock[1]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Refresh the log, and keep other threads and processes from writing to it within the block."""
        with unwatched, self._thread_lock, self._process_lock:
            self.refresh()
            yield

    def refresh(self) -> None:
        """Read the lines that other processes have appended."""
        with unwatched, self._thread_lock:
            if os.path.getsize(self.path) > self._position:
                with open(self.path, "rb") as file:
                    file.seek(self._position)
                    for line in file:
                        if line.endswith(b"\n"):  # or else it is still being written
                            self._position += len(line)
                            self._apply(line)

    def add(self, **tables: Any) -> None:
        """Append updates to the shared log. Each keyword names the attribute to update, such as `reads`."""
        with self.locked():
            # It starts with a line break, since a writer may have been killed within a line.
            with storage.writing(), open(self.path, "ab") as file:
                file.write(b"\n%b\n" % json.dumps(tables).encode())
            self.refresh()

    def _apply(self, line: bytes) -> None:
        try:
            tables = json.loads(line)
        except ValueError:
            return
        entries = {path: Entry(*entry) for path, entry in tables.get("entries", {}).items()}
        self.entries |= entries
        sizes = [entry.size for entry in entries.values() if entry.kind == "file"]
        self.size = Size(self.size.files + len(sizes), self.size.bytes + sum(sizes))
        self.shared += tuple(path + os.sep for path, entry in entries.items() if entry.kind == "shared")
        self.listings |= tables.get("listings", {})
        reads = {(reader, Use(*use)) for reader, use in tables.get("reads", ())}
        self.reads |= reads
        self.uses |= {use for _, use in reads}
        self.in_place.update(tables.get("in_place", ()))
        self.stopped.update(tables.get("stopped", ()))
        self.problems += tables.get("problems", ())
        self.project = tables.get("project", self.project)
        self.is_begun |= tables.get("is_begun", False)

    def frozen_reads(self) -> frozenset[Read]:
        """Return every read that any process has recorded so far."""
        with self._thread_lock:
            self.refresh()
            return frozenset(self.reads)
