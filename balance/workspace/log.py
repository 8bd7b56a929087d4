"""What a workspace has taken so far. Its processes share this through a file that only ever grows."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from balance.workspace import storage
from balance.workspace.disk import Names, Size
from balance.workspace.entry import Entry
from balance.workspace.uses import Read, Use
from balance.workspace.watching import unwatched


class Log:
    """The tables below, as of the last `refresh`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        self.listings: dict[str, Names] = {}
        self.reads: set[Read] = set()
        self.uses: set[Use] = set()
        self.size = Size(0, 0)
        self.shared: tuple[str, ...] = ()  # each with a separator at its end
        self.in_place: set[str] = set()  # files that compiled code reads where the user has them
        self.stopped: set[str] = set()  # files that the game was kept from writing
        self.project: list[str] | None = None  # the files that count, once all of it has been taken
        self.is_begun = False
        self.problems: list[tuple[str, str]] = []  # the name of an error, and its message
        self._position, self._threads = 0, threading.RLock()
        self._lock: tuple[int, Any] | None = None

    @property
    def _processes(self) -> Any:
        if self._lock is None or self._lock[0] != os.getpid():  # a game may fork
            self._lock = os.getpid(), storage.lock_at(f"{self.path}.writing")
        return self._lock[1]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be up to date, and the only writer, within the block."""
        with unwatched, self._threads, self._processes:
            self.refresh()
            yield

    def refresh(self) -> None:
        """Take in what other processes have added."""
        with unwatched, self._threads:
            if os.path.getsize(self.path) > self._position:
                with open(self.path, "rb") as file:
                    file.seek(self._position)
                    for line in file:
                        if line.endswith(b"\n"):  # or else it is still being written
                            self._position += len(line)
                            self._apply(line)

    def add(self, **tables: Any) -> None:
        """Add to the tables of those names."""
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
        """All that has been read by now."""
        with self._threads:
            self.refresh()
            return frozenset(self.reads)
