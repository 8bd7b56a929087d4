"""What the user's code has learnt from the disk, and whether the disk still says the same."""

import functools
import glob
import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG
from time import time
from typing import Literal, NamedTuple

from balance import places
from balance.errors import RunError, shorten

GAME, AGENTS = "<game>", "<agents>"  # readers that stand for our own code, when it loads these
ABSENT, LOCKED = "absent", "locked"
SCHEMA = "sqlite_master"
MODULE = "module"  # the detail of a path at which an import found nothing
_LARGEST_HASHED = 200_000_000
_COARSEST_SECONDS = 2.0  # of a file's date, on any file system
_TICK_SECONDS = 0.05  # even fine dates come from a clock that moves in steps
_OUR_NAMES, _OUR_ENDINGS = ("runs", "__pycache__"), (".nc", ".html", "-wal", "-shm", "-journal")
_OUR_FOLDERS_HOLD = (".lock", "agent.json", "log.csv", "study.db")

How = Literal["content", "exists", "matches", "table"]


class Use(NamedTuple):
    """One thing that was asked of the disk."""

    how: How
    path: str  # absolute
    detail: str = ""  # the glob pattern that a folder was searched with, or the name of a SQLite table
    from_cwd: bool = False  # whether the path was given as a relative one


def digest_of(content: bytes) -> str:
    """The digest of a file that holds these bytes."""
    return hashlib.sha256(content).hexdigest()[:16]


def digest(use: Use) -> str:
    """A digest of what the disk answers now."""
    if use.how == "exists":
        return "folder" if os.path.isdir(use.path) else "file" if os.path.exists(use.path) else ABSENT  # noqa: PTH110, PTH112
    if use.how == "matches":
        return digest_of(repr([Path(name).as_posix() for name in matches(use)]).encode())
    try:
        facts = Path(use.path).stat()
        if not S_ISREG(facts.st_mode):
            return "no file"
        if facts.st_size > _LARGEST_HASHED:
            log = digest(Use("content", f"{use.path}-wal")) if use.how == "table" else ""
            return f"{facts.st_size} {facts.st_mtime_ns} {log}".strip()
        return _table_digest(use) if use.how == "table" else digest_of(Path(use.path).read_bytes())
    except OSError:
        return ABSENT


def stamp(use: Use) -> object:
    """Equal at two moments only if nothing changed between them; None if that cannot be told."""
    if use.how == "exists" or (use.how == "matches" and ("/" in use.detail or "**" in use.detail)):
        return None
    stamps = []
    for ending in ("", "-wal") if use.how == "table" else ("",):
        with suppress(OSError):
            facts = Path(use.path + ending).stat()
            is_recent = facts.st_mtime_ns % 10**7 == 0 and time() - facts.st_mtime < _COARSEST_SECONDS
            if is_recent or time() - facts.st_ctime < _TICK_SECONDS:
                return None
            stamps.append((facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino))
    return stamps


def matches(use: Use) -> list[str]:
    """The names that a search of a folder finds, without those that balance or an editor leaves there."""
    folder = Path(use.path)
    if ".git" in folder.parts or any(_is_stored_work(part) for part in (folder, *folder.parents)):
        return []  # reached by a walk of the whole project
    is_output = functools.cache(_is_output_folder)

    def is_ours(name: Path) -> bool:
        if name.name.endswith(_OUR_ENDINGS) and not use.detail.endswith(_OUR_ENDINGS):
            return True
        return any(is_output(folder / part) for part in (name, *name.parents[:-1]))

    names = glob.glob(use.detail, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(name for name in names if not is_ours(Path(name)))


def project_files(folder: Path, left_out: Container[str] = ()) -> Iterator[Path]:
    """The files within a folder, but for hidden ones, installed packages, results and `left_out` folders."""
    for here, folders, names in os.walk(folder):
        kept = [
            name for name in folders if not name.startswith(".") and name not in (*_OUR_NAMES, "node_modules")
        ]
        folders[:] = [
            name for name in kept if name not in left_out and not Path(here, name, "pyvenv.cfg").exists()
        ]
        paths = (Path(here, name) for name in names if not name.startswith(".") and not name.endswith(".nc"))
        yield from filter(Path.is_file, paths)


def _is_stored_work(folder: Path) -> bool:
    return folder.parts[-2:] in (("runs", "chunks"), ("runs", "agents"))


def _is_output_folder(path: Path) -> bool:
    try:
        names = {entry.name for entry in path.iterdir()}
    except OSError:
        return False
    is_named_so = path.name in _OUR_NAMES or _is_stored_work(path)
    return is_named_so or not names or not names.isdisjoint(_OUR_FOLDERS_HOLD)


def _table_digest(use: Use) -> str:
    """Of its rows, since the file's bytes miss what is in the write-ahead log, and change without an edit."""
    query = f"SELECT * FROM {_quoted(use.detail)}"
    if use.detail == SCHEMA:
        query = f"SELECT name, sql FROM {SCHEMA} ORDER BY name"
    rows = hashlib.sha256()
    try:
        with closing(
            sqlite3.Connection(f"{Path(use.path).as_uri()}?mode=rw", uri=True, timeout=1)
        ) as database:
            database.text_factory = bytes
            cursor = database.execute(query)
            while some := cursor.fetchmany(10_000):
                rows.update(repr(some).encode())
    except sqlite3.Error as error:
        return LOCKED if "locked" in str(error) else ABSENT
    return rows.hexdigest()[:16]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Edited(RunError):
    """A file changed in the middle of a run."""

    @classmethod
    def of(cls, names: Iterable[str]) -> "Edited":
        """The error for these files."""
        return cls(
            f"{shorten(', '.join(dict.fromkeys(names)), 300)} changed during the run, which would mix two "
            "versions in one result. Run it again, and leave the files alone until it ends."
        )


@dataclass
class Reads:
    """All that some of the user's code was seen to read, in one process or several."""

    digests: dict[Use, str] = field(default_factory=dict)  # as first seen
    readers: set[tuple[str, Use]] = field(default_factory=set)  # the file of the code that made each use
    changed: set[Use] = field(default_factory=set)  # seen with another digest since
    written: set[tuple[str, str]] = field(default_factory=set)  # by that code: real paths, with any table
    since: float = field(default_factory=time)

    def add(self, use: Use, answer: str) -> None:
        """Note a use, and what the disk answered."""
        if self.digests.setdefault(use, answer) != answer:
            self.changed.add(use)

    def update(self, other: "Reads") -> None:
        """Take in what was read elsewhere."""
        for use, answer in other.digests.items():
            self.add(use, answer)
        self.readers |= other.readers
        self.changed |= other.changed
        self.written |= other.written

    def only(self, uses: Iterable[Use]) -> "Reads":
        """The part of this that concerns these uses."""
        kept = {use: self.digests[use] for use in uses}
        readers = {(reader, use) for reader, use in self.readers if use in kept}
        return Reads(kept, readers, self.changed & kept.keys(), set(self.written), self.since)

    def renamed(self, new_path: Callable[[str], str]) -> "Reads":
        """This with every path replaced."""
        uses = {use: use._replace(path=new_path(use.path)) for use in self.digests}
        return Reads(
            {uses[use]: answer for use, answer in self.digests.items()},
            {(new_path(reader), uses[use]) for reader, use in self.readers if use in uses},
            {uses[use] for use in self.changed},
            {(new_path(path), table) for path, table in self.written},
        )

    def reached_from(self, reader: str, without: Container[str] = ()) -> set[Use]:
        """The uses of a reader, of the modules that it imports, and so on, but for the files `without`."""
        by_reader: dict[str, list[Use]] = {}
        for name, use in self.readers:
            if name not in without and use.path not in without:
                by_reader.setdefault(name, []).append(use)
        reached, waiting = set(), [reader]
        while waiting:
            uses = by_reader.pop(waiting.pop(), [])
            reached.update(uses)
            waiting += [use.path for use in uses if use.how == "content"]
        return reached & self.digests.keys()

    def of_game(self) -> set[Use]:
        """All uses but those that only agents made."""
        return self.reached_from(GAME) | (self.digests.keys() - self.reached_from(AGENTS))

    @property
    def modules(self) -> set[str]:
        """The Python files among the uses."""
        return {use.path for use in self.digests if use.how == "content" and use.path.endswith(".py")}

    def edited(self) -> list[Use]:
        """The uses whose answer changed, and not by the doing of the user's code itself."""
        return sorted(use for use in self.changed if not self._is_written(use))

    def _is_written(self, use: Use) -> bool:
        path = os.path.realpath(use.path)
        if use.how == "matches":
            return any(Path(written).is_relative_to(path) for written, _ in self.written)
        keys = {(path, ""), (path, SCHEMA if use.how == "exists" else use.detail)}
        return any(key in self.written or _marked_at(key) > self.since - _TICK_SECONDS for key in keys)

    def require_unedited(self) -> None:
        """Raise Edited if two versions of a file were seen."""
        if uses := self.edited():
            raise Edited.of(use.path for use in uses)

    def to_json(self) -> str:
        """The digests and their readers, as text."""
        return json.dumps([list(self.digests.items()), list(self.readers)])

    @classmethod
    def from_json(cls, text: str) -> "Reads":
        """The opposite of `to_json`."""
        digests, readers = json.loads(text)
        return cls({Use(*use): answer for use, answer in digests}, {(by, Use(*use)) for by, use in readers})


def _mark(key: tuple[str, str]) -> Path:
    return places.cache_folder() / "written" / digest_of(repr(key).encode())


def mark_written(key: tuple[str, str]) -> None:
    """Tell this machine's other processes that a game is about to write a file, such as its high score."""
    with suppress(OSError):  # they then take the change for an edit, and say so
        _mark(key).parent.mkdir(parents=True, exist_ok=True)
        _mark(key).touch()


def _marked_at(key: tuple[str, str]) -> float:
    try:
        return _mark(key).stat().st_mtime
    except OSError:
        return 0.0
