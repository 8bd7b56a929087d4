"""Keeping what a script writes, such as a high score, from the user's files and from later episodes.

A file that a run changes is copied into a folder of the run's own, and is read from there from then on.
"""

import errno
import io
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from balance.isolation import routing
from balance.kinds.pygame.host import settings_files
from balance.places import cache_folder

_READING = (
    "os.stat",
    "os.lstat",
    "os.access",
    "os.scandir",
    "os.path.exists",
    "os.path.isfile",
    "os.path.isdir",
)
_CHANGING = ("os.chmod", "os.utime", "os.truncate")
_DATABASES = ("sqlite3.connect", "dbm.open")
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_OWN = {
    "builtins.open": "open",
    "io.open": "open",
    "os.open": "open_descriptor",
    "os.listdir": "listdir",
    "os.mkdir": "mkdir",
    "pygame.image.save": "save_image",
    **dict.fromkeys(("os.remove", "os.unlink", "os.rmdir"), "remove"),
    **dict.fromkeys(("os.rename", "os.replace"), "rename"),
}
ROUTED = (*_READING, *_CHANGING, *_DATABASES, *_OWN)


def _is_path(file: Any) -> bool:
    return isinstance(file, str | bytes | os.PathLike) and os.fsdecode(file) not in (
        os.devnull,
        "",
        ":memory:",
    )


def _full_path(file: Any) -> str:
    return os.path.abspath(os.fsdecode(file))  # noqa: PTH100


def _new_folder() -> str:
    """In our cache, where what is read is not taken for the user's data."""
    parent = cache_folder() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    return tempfile.mkdtemp(dir=parent)


class Overlay:
    """One run's view of the disk. `table` has its stand-ins."""

    def __init__(self, edits: Mapping[str, Mapping[settings_files.Keys, Any]]) -> None:
        """`edits` are the values to be read in settings files, by the file's full path."""
        self._edits = edits
        self.settings_read: set[str] = set()  # full paths
        self._folder: str | None = None
        self._copies: dict[
            str, str
        ] = {}  # where each changed path now is; nothing is there if it was deleted
        self.table: dict[str, Callable[..., Any]] = {name: getattr(self, own) for name, own in _OWN.items()}
        for names, method in (
            (_READING, self._read),
            (_CHANGING, self._change),
            (_DATABASES, self._database),
        ):
            self.table |= {name: partial(method, name) for name in names}

    @property
    def written(self) -> set[str]:
        """The full paths of all that the run has changed."""
        return set(self._copies)

    def discard(self) -> None:
        """Delete all that the run wrote."""
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def current(self, file: Any) -> Any:
        """Return where a file is for this run."""
        if not (self._copies and _is_path(file)):
            return file
        return self._copies.get(_full_path(file), file)

    def _own_copy(self, file: Any) -> Any:
        if not _is_path(file):
            return file
        path = _full_path(file)
        if path not in self._copies:
            if not Path(path).parent.is_dir():
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), file)
            with routing.suspended():
                self._folder = self._folder or _new_folder()
                parts = Path(path).parts
                copy = Path(self._folder, "".join(filter(str.isalnum, parts[0])), *parts[1:])
                copy.parent.mkdir(parents=True, exist_ok=True)
                if Path(path).is_dir():
                    copy.mkdir(exist_ok=True)
                elif Path(path).is_file():
                    shutil.copyfile(path, copy)
            self._copies[path] = str(copy)
        return self._copies[path]

    def _read(self, name: str, path: Any = ".", *arguments: Any, **keywords: Any) -> Any:
        return routing.real[name](self.current(path), *arguments, **keywords)

    def _change(self, name: str, path: Any, *arguments: Any, **keywords: Any) -> Any:
        return routing.real[name](self._own_copy(path), *arguments, **keywords)

    def _database(self, name: str, database: Any, *arguments: Any, **keywords: Any) -> Any:
        """These are opened in C, and keep companion files beside themselves."""
        if keywords.get("uri") and str(database).startswith("file:"):
            path, mark, query = str(database)[5:].partition("?")
            database = "file:" + (path if "memory" in query else self._with_companions(path)) + mark + query
        else:
            database = self._with_companions(database)
        with routing.suspended():
            return routing.real[name](database, *arguments, **keywords)

    def _with_companions(self, database: Any) -> Any:
        for ending in ("-wal", ".db", ".dat", ".dir", ".pag") if _is_path(database) else ():
            self._own_copy(os.fsdecode(database) + ending)
        return self._own_copy(database)

    def open(self, file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        is_reading = not set(mode) & set("wax+") or keywords.get("opener")
        where = self.current(file) if is_reading else self._own_copy(file)
        opened = routing.real["builtins.open"](where, mode, *arguments, **keywords)
        if where is file and _is_path(file) and settings_files.is_settings_file(path := _full_path(file)):
            self.settings_read.add(path)
            if path in self._edits:
                return self._with_edits(opened, path)
        return opened

    def _with_edits(self, opened: Any, path: str) -> Any:
        with opened:
            content = opened.read()
        is_binary = isinstance(content, bytes)
        text = content.decode("utf-8-sig") if is_binary else content
        text = settings_files.edited(text, Path(path).suffix, self._edits[path])
        return io.BytesIO(text.encode()) if is_binary else io.StringIO(text)

    def open_descriptor(self, path: Any, flags: int, *arguments: Any, **keywords: Any) -> Any:
        where = self._own_copy(path) if flags & _WRITING_FLAGS else self.current(path)
        return routing.real["os.open"](where, flags, *arguments, **keywords)

    def listdir(self, path: Any = ".") -> list[Any]:
        if not (self._copies and isinstance(path, str | os.PathLike)):
            return routing.real["os.listdir"](path)
        folder = Path(_full_path(path))
        with routing.suspended():
            names = dict.fromkeys(os.listdir(folder if folder.is_dir() else self.current(path)), True)  # noqa: PTH208
            changed = {Path(at): Path(copy) for at, copy in self._copies.items()}
            names |= {at.name: copy.exists() for at, copy in changed.items() if at.parent == folder}
        return [name for name, exists in names.items() if exists]

    def mkdir(self, path: Any, *arguments: Any, **keywords: Any) -> None:
        if Path(path).exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
        routing.real["os.mkdir"](self._own_copy(path))

    def remove(self, path: Any, *, dir_fd: int | None = None) -> None:
        if dir_fd is None:  # else it is `rmtree`, whose folder then goes whole
            copy = self._own_copy(path)
            with routing.suspended():
                shutil.rmtree(copy) if stat.S_ISDIR(Path(copy).stat().st_mode) else Path(copy).unlink()

    def rename(self, src: Any, dst: Any, **_: Any) -> None:
        routing.real["os.replace"](self._own_copy(src), self._own_copy(dst))

    def save_image(self, surface: Any, file: Any, *arguments: Any) -> None:
        routing.real["pygame.image.save"](surface, self._own_copy(file), *arguments)
