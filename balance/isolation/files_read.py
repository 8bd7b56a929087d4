"""Noting what the user's code reads from the disk, so that work is reused only while that is unchanged."""

import functools
import glob
import itertools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from balance import places, usercode
from balance.isolation import callers, openers, routing
from balance.usercode import reads, scopes, sources
from balance.usercode.reads import How, Reads, Use

_SYSTEM: tuple[str, ...] = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib")
_SYSTEM += tuple(str(Path(prefix, "share", "_"))[:-1] for prefix in (sys.prefix, sys.base_prefix))
_COMPILED = (".pyc", ".nbi", ".nbc", "__pycache__")
_LONGEST_PATH = 4096
_WRITING = os.O_WRONLY | os.O_RDWR


class Recorder:
    """Gathers the reads of the code that runs while it is the active one."""

    def __init__(self) -> None:
        self.reads = Reads()
        self._told = Reads()
        self._has_moved = False  # to a working directory of its own choice
        self._stamps: dict[Use, object] = {}
        self._compiled: set[str] = set()  # an edit to these cannot reach this process
        self._created: set[str] = set()  # whatever they hold, the code put there

    def checked(self) -> Reads:
        """The reads, after another look at each file: one may be held open, or be mapped into memory."""
        with unrecorded():
            for use in list(self.reads.digests):
                if use.how in ("content", "table") and use.path not in self._compiled:
                    self._look(use)
        return self.reads

    def news(self) -> Reads | None:
        """What has been noted since the last call, if anything."""
        now, told = self.reads, self._told
        if all(len(getattr(now, part)) == len(getattr(told, part)) for part in _PARTS):
            return None
        uses = {use for _, use in now.readers - told.readers} & now.digests.keys()
        news = now.only(uses | now.changed | (now.digests.keys() - told.digests.keys()))
        told.update(news)
        told.readers = set(now.readers)
        return news

    def _look(self, use: Use) -> None:
        if use not in self.reads.changed:
            stamp = reads.stamp(use)
            if stamp is None or stamp != self._stamps.get(use):
                self._stamps[use] = stamp
                if (answer := reads.digest(use)) != reads.LOCKED:
                    self.reads.add(use, answer)
                elif use not in self.reads.digests:  # so that nothing that depends on it is ever reused
                    self.reads.add(use, answer)
                    self.reads.changed.add(use)
                    self.write(use.path, use.detail)

    def read(self, how: How, file: Any, detail: str = "") -> None:
        """Note that the calling code reads a file, tests for it, or searches a folder."""
        path, from_cwd = _absolute(file), not (self._has_moved or os.path.isabs(file))  # noqa: PTH117
        if not _is_recorded(path) or path in self._created or (how == "content" and path in self._compiled):
            return
        purpose = reads.MODULE if (how, detail) == ("exists", reads.MODULE) else how
        if reader := callers.reader(sys._getframe(1), purpose, is_search=how == "matches" and not detail):
            use = Use(how, path, detail or "*" * (how == "matches"), from_cwd)
            if use in self.reads.digests or how != "content" or not Path(path).is_dir():
                self.reads.readers.add((reader, use))
                self._look(use)

    def connect(self, file: str) -> None:
        """Note that the calling code is about to open a SQLite database, and so create it if need be."""
        self.read("table", file, reads.SCHEMA)
        if not Path(file).exists():
            self.write(file)

    def write(self, file: Any, table: str = "", replaces: bool = False) -> None:
        """Note that the calling code writes a file, or a table in it."""
        path = _absolute(file)
        if _is_recorded(path) and (key := (os.path.realpath(path), table)) not in self.reads.written:
            self.reads.written.add(key)
            if any(use.path == path for use in self.reads.digests):
                reads.mark_written(key)
            elif replaces:
                self._created.add(path)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note what one of Python's audit events says."""
        file = arguments[0]
        if event == "open":
            mode, flags = arguments[1:]
            replaces = bool(flags & (os.O_TRUNC | os.O_EXCL))
            if not (replaces or flags & os.O_WRONLY):
                self.read("content", file)
            if flags & _WRITING and "r" not in (mode or ""):  # `openers` sees whether "r+" is used to write
                self.write(file, replaces=replaces)
        elif event in ("os.listdir", "os.scandir"):
            self.read("matches", os.curdir if file is None else file)
        elif event == "glob.glob/2":
            self._search(os.fsdecode(arguments[2] or os.curdir), os.fsdecode(file))
        elif event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
            self._search(file, "**/" * event.endswith("rglob") + str(arguments[1]))
        elif event == "os.rename":
            self.write(file)
            self.write(arguments[1], replaces=True)
        elif event in ("os.remove", "os.mkdir", "os.rmdir", "os.truncate"):
            if event != "os.mkdir" or not Path(_absolute(file)).exists():
                self.write(file)
        elif event == "os.chdir":
            self._has_moved = True
        elif event == "ctypes.dlopen":
            self.read("content", file)
        elif event == "subprocess.Popen":
            words = arguments[1] if isinstance(arguments[1], list | tuple) else []
            for word in filter(os.path.isfile, words):
                self.read("content", word)
        elif event == "import":
            self.read("content", arguments[1])  # a path only if the module is compiled code
        elif event == sources.NOT_FOUND:
            self.read("exists", file, reads.MODULE)
        else:
            self._hear_import(event, *arguments)

    def _search(self, folder: Any, pattern: str) -> None:
        parts = PurePath(pattern).parts
        plain = list(itertools.takewhile(lambda part: not glob.has_magic(part), parts[:-1]))
        self.read("matches", Path(folder, *plain), "/".join(parts[len(plain) :]))

    def _hear_import(self, event: str, file: str, source: bytes = b"") -> None:
        if not usercode.is_users(file):
            return
        use = Use("content", _absolute(file))
        if event == sources.COMPILED:
            self._compiled.add(use.path)
            self.reads.add(use, reads.digest_of(source))
        elif reader := callers.reader(sys._getframe(1), "import"):
            self.reads.readers.add((reader, use))


_PARTS = ("digests", "readers", "changed", "written")
_EVENTS = frozenset(
    [
        *("open", "import", "ctypes.dlopen", "subprocess.Popen", "os.listdir", "os.scandir", "glob.glob/2"),
        *("pathlib.Path.glob", "pathlib.Path.rglob", "os.rename", "os.remove", "os.mkdir", "os.rmdir"),
        *("os.truncate", "os.chdir", sources.IMPORTED, sources.COMPILED, sources.NOT_FOUND),
    ]
)
PROCESS = Recorder()  # has all that is read in a child process
_active: Recorder | None = None
_thread = threading.local()


@functools.lru_cache(maxsize=32)
def seen_in(process: str) -> Reads:
    """Where this process gathers what its children of that name have read. A name lasts for one command."""
    return Reads()


def digest(path: str) -> str:
    """A digest of a file's content, or of its size and date if it is very large."""
    with unrecorded():
        return reads.digest(Use("content", path))


def start_recording() -> None:
    """Note in `PROCESS` all that the user's code reads in this process from now on."""
    global _active
    _listen()
    openers.watch(_tell)
    scopes.follow_imports()
    _active = PROCESS


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    """Note in `recorder` what is read within the block. Outside a child, that is only what Python opens."""
    global _active
    _listen()
    before, _active = _active, recorder
    try:
        yield
    finally:
        _active = before


@functools.cache
def _listen() -> None:
    # First calls import, which inside the hook would call it again.
    callers.role_of(__file__)
    _is_recorded(__file__)
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS:
        _tell("hear", event, arguments)


def _tell(method: str, *arguments: Any) -> None:
    if _active and not getattr(_thread, "is_busy", False):
        _thread.is_busy = True
        try:
            with routing.suspended():
                getattr(_active, method)(*arguments)
        except (OSError, ValueError, TypeError):  # no path at all, which the call itself goes on to report
            pass
        finally:
            _thread.is_busy = False


@contextmanager
def unrecorded() -> Iterator[None]:
    """Note nothing that this thread reads within the block."""
    before, _thread.is_busy = getattr(_thread, "is_busy", False), True
    try:
        yield
    finally:
        _thread.is_busy = before


def _absolute(file: Any) -> str:
    """The whole path, with its links kept if they can be."""
    given = os.fsdecode(file)
    if len(given) > _LONGEST_PATH:
        raise ValueError("it is a file's content, which some libraries take in place of its path")
    if os.pardir in given:  # the parent of a link is that of its target
        folder, name = os.path.split(given)
        given = os.path.join(os.path.realpath(folder), name)  # noqa: PTH118
    return os.path.abspath(given)  # noqa: PTH100


@functools.cache
def _is_recorded(path: str) -> bool:
    is_ours = path.endswith(_COMPILED) or Path(path).is_relative_to(places.cache_folder())
    return usercode.is_users(path + os.sep) and not is_ours and not path.startswith(_SYSTEM)
