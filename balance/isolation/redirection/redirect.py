"""Patching Python's file functions in a child process to use the private copy of the user's files.

A relative path, or one built from `__file__` or the home folder, is in the copy already. The usual functions
are wrapped for other paths. A call that gets past the wrappers raises an audit event, which stops a write.
"""

import contextlib
import glob
import os
import pkgutil
import re
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from balance.isolation.redirection import access, callers
from balance.isolation.redirection.access import LIST, MOVE, PROBE, READ, UPDATE, WRITE, Access, gate
from balance.stand_ins import routing
from balance.workspace import paths
from balance.workspace.watching import thread

_FIRST_KEYWORDS = ("path", "file", "filename", "src", "s")  # names that a first argument has
# On other systems, these functions of `os.path` call `os.stat`.
_TESTS = ("exists", "lexists", "isfile", "isdir", "islink") if os.name == "nt" else ()
_PYGAME_LOADERS = (
    *(f"image.load{variant}" for variant in ("", "_basic", "_extended", "_sized_svg", "_animation")),
    *("font.Font", "freetype.Font", "Font", "mixer.music.load", "mixer.music.queue", "mixer.Sound", "Sound"),
)
# For each function, what it does with its first arguments. None is for one that is no path.
_FUNCTIONS: dict[str, tuple[Access | None, ...]] = {
    **{f"os.{name}": (PROBE,) for name in ("stat", "access", "chdir", *(f"path.{test}" for test in _TESTS))},
    **{f"os.{name}": (access.PROBE_LINK,) for name in ("lstat", "readlink")},
    **{f"os.{name}": (MOVE,) for name in ("remove", "unlink", "rmdir", "mkdir", "mkfifo")},
    **{f"os.{name}": (UPDATE,) for name in ("truncate", "chmod", "chown", "utime", "setxattr")},
    **{f"os.{name}": (MOVE, MOVE) for name in ("rename", "replace")},
    "os.link": (UPDATE, MOVE),
    "os.symlink": (None, MOVE),
    "dbm.open": (UPDATE,),
    **{f"pygame.{name}": (READ,) for name in _PYGAME_LOADERS},
    **{f"pygame.image.{name}": (None, WRITE) for name in ("save", "save_extended")},
}
# The same, for the audit events of calls that got past the wrappers.
_EVENTS: dict[str, tuple[Access | None, ...]] = {
    **{name: _FUNCTIONS[name] for name in ("os.remove", "os.rmdir", "os.mkdir", "os.rename", "os.truncate")},
    **{name: _FUNCTIONS[name] for name in ("os.link", "os.symlink", "os.chmod", "os.chown", "os.utime")},
    "ctypes.dlopen": (READ,),
}
# For each audit event that has a `dir_fd`, its index among the event's arguments.
_DIR_FD_AT = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 2, "os.rename": 2, "os.utime": 3}
_LISTING, _MOVING = ("os.listdir", "os.scandir"), ("shutil.rmtree", "os.rename", "os.rmdir")
_GLOBS = {"glob.glob/2": "", "pathlib.Path.glob": "", "pathlib.Path.rglob": "**/"}
_LETTER_OR_SET = re.compile(r"\[!?.[^]]*\]|[a-zA-Z]")
_AUDITED = frozenset(["open", "sqlite3.connect", *_EVENTS, *_LISTING, *_MOVING, *_GLOBS])


class _Redirected(routing.Wrapper):
    """Wraps a file function so that its paths point into the private copy of the user's files."""

    def __init__(self, name: str, function: Any, call: Callable[..., Any]) -> None:
        super().__init__(name, function)
        self._call = call

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if thread.depth:
            return self.__wrapped__(*arguments, **keywords)
        return self._call(self.__wrapped__, *arguments, **keywords)


def _redirecting(uses: tuple[Access | None, ...]) -> Callable[..., Any]:
    def call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if keywords and any(keywords.get(key) is not None for key in ("dir_fd", "src_dir_fd", "dst_dir_fd")):
            return function(*arguments, **keywords)  # the folder was opened in the copy
        given = list(arguments)
        for at, use in enumerate(uses):
            if use and at < len(given):
                given[at] = gate().target(given[at], use)
            elif use:
                names = keywords.keys() & (("dst", "file") if at else _FIRST_KEYWORDS)
                keywords |= {name: gate().target(keywords[name], use) for name in names}
        return function(*given, **keywords)

    return call


def _open(function: Any, /, file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
    use = WRITE if "w" in mode or "x" in mode else UPDATE if "a" in mode or "+" in mode else READ
    where = file if keywords.get("opener") else gate().target(file, use)
    return function(where, mode, *arguments, **keywords)


def _open_descriptor(function: Any, /, path: Any, flags: int, *arguments: Any, **keywords: Any) -> Any:
    where = path if keywords.get("dir_fd") is not None else gate().target(path, access.of_flags(flags))
    return function(where, flags, *arguments, **keywords)


def _database(name: Any) -> tuple[str, str | None]:
    """Return the file that SQLite would open ("" for none), and the query if the name is a URI."""
    if not (text := os.fsdecode(name)).startswith("file:"):
        return "" if text == ":memory:" else text, None
    uri = urlsplit(text)
    path = unquote(uri.path[1:] if uri.path[2:3] == ":" else uri.path)  # less the slash before a drive
    return "" if "mode=memory" in uri.query or path == ":memory:" else path, uri.query


def _connect(function: Any, /, database: Any, *arguments: Any, **keywords: Any) -> Any:
    file, query = _database(database)
    if file and (target := gate().target(file, UPDATE)) != file:
        database = target if query is None else f"{Path(target).as_uri()}?{query}"
    return function(database, *arguments, **keywords)


class _DirEntry:
    """A stand-in for `os.DirEntry`, for a user's file that may not be in the private copy yet."""

    def __init__(self, folder: Any, name: Any, kind: str) -> None:
        self.name, self.path, self._kind = name, os.path.join(folder, name), kind

    def __fspath__(self) -> Any:
        return self.path

    def is_symlink(self) -> bool:
        return self._kind == "link"

    def is_junction(self) -> bool:
        return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is("folder", stat.S_ISDIR, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._kind == "result" or self._is("file", stat.S_ISREG, follow_symlinks)

    def _is(self, kind: str, test: Callable[[int], bool], follows: bool) -> bool:
        with contextlib.suppress(OSError):
            return self._kind == kind or (self._kind == "link" and follows and test(self.stat().st_mode))
        return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path) if follow_symlinks else os.lstat(self.path)

    def inode(self) -> int:
        return self.stat(follow_symlinks=False).st_ino


class _Scandir(contextlib.nullcontext["_Scandir"]):
    """A stand-in for the iterator that `os.scandir` returns."""

    def __init__(self, children: Iterator[_DirEntry]) -> None:
        super().__init__(self)
        self._children = children

    def __iter__(self) -> "_Scandir":
        return self

    def __next__(self) -> _DirEntry:
        return next(self._children)

    def close(self) -> None:
        pass


def _names(path: Any) -> dict[Any, str] | None:
    """Return {name: type, such as "file"} for a folder; None if it is outside the private copy.

    The names are in the order that Windows gives, so that a game plays alike on all machines.
    """
    folder = gate().absolute(gate().target(path, LIST))
    if folder is None or not paths.is_within(folder := os.path.normpath(folder), gate().copy.folder):
        return None
    with routing.suspended():
        names = gate().copy.names(folder)
    as_given = os.fsencode if isinstance(path, bytes) else str
    return {as_given(name): names[name] for name in sorted(names, key=lambda name: (name.upper(), name))}


def _listdir(function: Any, /, path: Any = None) -> list[Any]:
    names = _names(os.curdir if path is None else path)
    return function(path) if names is None else list(names)


def _scandir(function: Any, /, path: Any = None) -> Any:
    path = os.curdir if path is None else path
    if (names := _names(path)) is None:
        return function(path)
    return _Scandir(_DirEntry(os.fspath(path), name, kind) for name, kind in names.items())


def _as_on_windows(pattern: Any) -> Any:
    """Return the user's glob pattern changed to match in any letter case, with backslashes as separators."""
    if not isinstance(pattern, str) or not callers.is_called_by_user(sys._getframe(1)):
        return pattern
    parts = pattern.replace("\\", "/").split("/")
    # A part with no wildcard is looked up as any path is, in any case.
    return "/".join(
        _LETTER_OR_SET.sub(_either_case, part) if glob.has_magic(part) else part for part in parts
    )


def _either_case(found: re.Match[str]) -> str:
    return found[0] if found[0][1:] else f"[{found[0].lower()}{found[0].upper()}]"


def _iglob(function: Any, /, pathname: Any, **keywords: Any) -> Any:
    return function(_as_on_windows(pathname), **keywords)


def _glob_method(method: Any) -> Any:
    def search(path: Path, pattern: Any, **keywords: Any) -> Any:
        return method(path, _as_on_windows(pattern), **keywords)

    return search


def _wrap(name: str, call: Callable[..., Any]) -> None:
    place, _, last = name.rpartition(".")
    try:
        function = getattr(holder := pkgutil.resolve_name(place), last)
    except (AttributeError, ImportError, NotImplementedError):  # this system, version or build lacks it
        return
    wrapped = _subclass(function, call) if isinstance(function, type) else _Redirected(name, function, call)
    setattr(holder, last, wrapped)
    for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if function in abilities:
            abilities.add(wrapped)


def _subclass(plain: Any, call: Callable[..., Any]) -> Any:
    """Return a subclass of `plain` whose constructor's paths are redirected by `call`."""

    def start(self: Any, *arguments: Any, **keywords: Any) -> None:
        call(plain.__init__.__get__(self), *arguments, **keywords)

    class Metaclass(type(plain)):  # type: ignore[misc]
        """Makes instances of the original class pass `isinstance` checks against its replacement."""

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, plain) if cls is subclass else type.__instancecheck__(cls, instance)

    subclass = Metaclass(plain.__name__, (plain,), {"__init__": start, "__module__": plain.__module__})
    return subclass


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _AUDITED or thread.depth:
        return
    if event == "open":
        gate().check(arguments[0], access.of_flags(arguments[2]))
    elif event == "sqlite3.connect":
        gate().check(_database(arguments[0])[0], UPDATE)
    elif event == "glob.glob/2":
        gate().note_glob(arguments[2] or os.curdir, os.fsdecode(arguments[0]))
    elif event in _GLOBS:
        gate().note_glob(arguments[0], f"{_GLOBS[event]}{arguments[1]}")
    elif event in _LISTING:
        if callers.reader(sys._getframe(1), "probe"):
            reader = callers.reader(sys._getframe(1), "list")
            gate().bring_folder(os.curdir if arguments[0] is None else arguments[0], reader, is_needed=True)
    elif arguments[_DIR_FD_AT.get(event, 0)] in (-1, None) or event not in _DIR_FD_AT:
        if event in _MOVING:
            gate().bring_folder(arguments[0], None)
        for file, use in zip(arguments, _EVENTS.get(event, ()), strict=False):
            if use:
                gate().check(file, use)


def install() -> None:
    """Patch `open`, `os` and others to redirect paths into the private copy of the user's files."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    calls: dict[str, Callable[..., Any]] = {name: _redirecting(uses) for name, uses in _FUNCTIONS.items()}
    calls |= {"builtins.open": _open, "io.open": _open, "os.open": _open_descriptor}
    calls |= {"bz2._builtin_open": _open, "tarfile.bltn_open": _open}  # aliases made before the wrapping
    calls |= {"os.listdir": _listdir, "os.scandir": _scandir}
    calls |= {"sqlite3.connect": _connect, "sqlite3.dbapi2.connect": _connect}
    if os.name != "nt":
        calls["glob.iglob"] = _iglob
        Path.glob, Path.rglob = _glob_method(Path.glob), _glob_method(Path.rglob)  # type: ignore[method-assign]
    for name, call in calls.items():
        _wrap(name, call)
    callers.role_of(__file__)  # its first call imports, which within the hook would call the hook again
    sys.addaudithook(_on_audit_event)
