"""Seeing the uses of files that raise no audit event: tests for them, SQLite, and libraries written in C."""

import builtins
import functools
import io
import os
import sqlite3
import sys
import weakref
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from balance import usercode

Tell = Callable[..., None]  # the name of a method of the active `files_read.Recorder`, and its arguments

# By package, what takes a path first and opens it in C.
_OPENERS = {
    "pygame": (
        *("image.load", "image.load_basic", "image.load_extended", "image.load_sized_svg"),
        *("image.load_animation", "mixer.music.load", "mixer.music.queue"),
        *("mixer.Sound", "Sound", "font.Font", "Font"),
    ),
    "pygame.freetype": ("Font",),
    "h5py": ("File",),
    "safetensors": ("safe_open",),
    "cv2": ("imread", "VideoCapture"),
    "lxml.etree": ("parse",),
    "netCDF4": ("Dataset",),
    "onnxruntime": ("InferenceSession",),
}
_SQL_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)


def watch(tell: Tell) -> None:
    """For the rest of this process, have these uses told to the recorder."""
    for name in ("exists", "lexists", "isfile", "isdir"):
        setattr(os.path, name, _noting(getattr(os.path, name), tell, "exists"))
    for name in ("exists", "is_file", "is_dir"):
        setattr(Path, name, _noting(getattr(Path, name), tell, "exists"))
    for holder, name in ((os, "stat"), (Path, "stat"), (os.path, "getsize"), (os.path, "getmtime")):
        _watch_direct_calls(holder, name, tell, "content")
    _watch_direct_calls(os, "access", tell, "exists")
    builtins.open = io.open = _Open(tell)
    sqlite3.connect = sqlite3.dbapi2.connect = functools.partial(_connect, sqlite3.connect, tell)
    sys.meta_path.insert(0, _PatchOnImport(tell))
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame  # noqa: F401

    for package in _OPENERS.keys() & sys.modules.keys():
        _patch(sys.modules[package], tell)


def _noting(function: Any, tell: Tell, how: str) -> Any:
    @functools.wraps(function)
    def noted(*arguments: Any, **options: Any) -> Any:
        tell("read", how, next(iter((*arguments, *options.values())), None))
        return function(*arguments, **options)

    return noted


def _watch_direct_calls(holder: Any, name: str, tell: Tell, how: str) -> None:
    """Python itself calls these for every other purpose."""
    function = getattr(holder, name)

    @functools.wraps(function)
    def noted(path: Any, *arguments: Any, **options: Any) -> Any:
        if usercode.is_users(sys._getframe(1).f_code.co_filename):
            tell("read", how, path)
        return function(path, *arguments, **options)

    setattr(holder, name, noted)
    for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        abilities.update([noted] * (function in abilities))


class _Open:
    """`open`, which sees whether a file that is opened with "r+" is ever written."""

    def __init__(self, tell: Tell) -> None:
        self._open, self._tell = builtins.open, tell

    def __call__(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        stream = self._open(file, mode, *arguments, **options)
        if "+" in mode and "r" in mode:
            raw = getattr(getattr(stream, "buffer", stream), "raw", None)
            if raw is None:
                self._tell("write", file)
            for name in ("write", "truncate", "fileno") if raw else ():  # its number lets it be mapped
                setattr(raw, name, functools.partial(self._write, file, weakref.ref(raw), name))
        return stream

    def _write(self, file: Any, raw: Any, name: str, *arguments: Any) -> Any:
        self._tell("write", file)
        return getattr(io.FileIO, name)(raw(), *arguments)


def _connect(connect: Any, tell: Tell, database: Any, *arguments: Any, **options: Any) -> Any:
    """A connection that tells of each table that it uses, so that writing scores hides no other edit."""
    file = os.fsdecode(database)
    if file.startswith("file:"):
        from urllib.request import url2pathname

        file = "" if "mode=memory" in file else url2pathname(urlsplit(file).path)
    files = [] if file in ("", ":memory:") else [file]
    for place in files:
        tell("connect", place)
    connection = connect(database, *arguments, **options)
    attached: list[str] = []

    def authorise(action: int, subject: str | None, _: Any, schema: str | None, __: Any) -> int:
        if action == sqlite3.SQLITE_ATTACH and subject not in (None, "", ":memory:"):
            attached.append(str(subject))
        # A table that is only counted comes without its schema.
        for place in files * (schema in ("main", None)) + attached * (schema != "main"):
            if action == sqlite3.SQLITE_READ:
                tell("read", "table", place, subject)
            elif action in _SQL_WRITES:
                tell("write", place, subject)
        return sqlite3.SQLITE_OK

    connection.set_authorizer(authorise)
    return connection


class _PatchOnImport:
    """Patches a package once it is imported, since most games need none of them."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _OPENERS else None
        if spec is None or spec.loader is None or usercode.is_users(spec.origin):
            return None
        run = spec.loader.exec_module

        def run_and_patch(module: ModuleType) -> None:
            run(module)
            _patch(sys.modules[name], self._tell)

        spec.loader.exec_module = run_and_patch  # type: ignore[method-assign]
        return spec


def _patch(package: ModuleType, tell: Tell) -> None:
    for dotted in _OPENERS[package.__name__]:
        place, _, name = dotted.rpartition(".")
        try:
            holder = usercode.get_at(package, place)
            opener = getattr(holder, name)
        except (AttributeError, NotImplementedError):  # this version or build lacks it
            continue
        if not hasattr(opener, "_is_noted"):
            noted = (
                _noting_class(opener, tell) if isinstance(opener, type) else _noting(opener, tell, "content")
            )
            noted._is_noted = True
            setattr(holder, name, noted)


def _noting_class(plain: type, tell: Tell) -> Any:
    def start(self: Any, *arguments: Any, **options: Any) -> None:
        file = next(iter(arguments), options.get("file") or options.get("filename") or options.get("name"))
        mode = options.get("mode", arguments[1] if arguments[1:] else "r")
        if mode not in ("w", "w-", "x"):
            tell("read", "content", file)
        if mode in ("w", "w-", "x", "a", "r+"):
            tell("write", file)
        plain.__init__(self, *arguments, **options)  # type: ignore[misc]

    class Alike(type(plain)):  # type: ignore[misc]
        """The library goes on making objects of the plain class."""

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, plain) if cls is noting else type.__instancecheck__(cls, instance)

    try:
        noting = Alike(plain.__name__, (plain,), {"__init__": start, "__module__": plain.__module__})
    except TypeError:  # it cannot be subclassed
        return _noting(plain, tell, "content")
    return noting
