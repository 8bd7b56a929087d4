"""Finding the files that source code names in its strings, for compiled code whose reads cannot be seen."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from balance.workspace import paths

_SCRIPTS = (".py", ".pyw", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".lua", ".gd", ".rb", ".sh", ".bat")
CODE = (*_SCRIPTS, ".cs", ".c", ".cpp", ".h", ".rs", ".go", ".java")
_STRING = re.compile(r""""([^"\n]{0,250})"|'([^'\n]{0,250})'|`([^`\n]{0,250})`|((?:\.\./)+[\w./-]+)""")
_VARYING = re.compile(r"[{$%*?]")
_CLIMBS = re.compile(
    r"""["'`/\\]\.\.["'`/\\]|\w\.parent\b|\.parents\[|dirname\((?!_|os\.path\.\w+path\(_)|GetParent"""
)
_ABSOLUTE_FOLDER = re.compile(rb"""(?<=["'`])(?:[A-Za-z]:[\\/]|/)[^"'`\n{$%*?]{1,250}[\\/]""")
_SUFFIX = re.compile(r"""(\.\w{1,5})["'`]""")
_LONGEST_JOIN, _MOST_ALIKE = 5, 200


def suffixes_in(text: str) -> set[str]:
    """Return the file suffixes, such as `.json`, that the strings in some source code end with."""
    return set(map(str.lower, _SUFFIX.findall(text)))


def paths_in(text: str, folders: list[str]) -> dict[str, bool]:
    """Return the existing paths that the strings in some source code may name, relative to `folders`.

    Each maps to True if a string spells it out as a path, and to False if it is only a guess. If the code
    mentions a parent folder, the two levels above `folders` are searched too.
    """
    above = [os.path.dirname(folder) for folder in folders] if _CLIMBS.search(text) else []
    above += [os.path.dirname(folder) for folder in above]
    found: dict[str, bool] = {}
    for name in _names_in(text):
        is_path = "/" in name.strip("/")
        for folder in dict.fromkeys([*folders, *above]):
            for path in _matching(folder, name.lstrip("/")):
                found[path] = found.get(path, False) or (is_path and folder in folders)
    _listing.cache_clear()
    return found


def absolute_paths_in(text: str) -> set[str]:
    """Return the user's files and folders that some source code names by an absolute path."""
    names = (name for name in _names_in(text) if os.path.isabs(name) and name.strip("/"))
    found = (path for name in names for path in _matching("", name) if not paths.is_installed(path))
    return {path for path in found if os.path.isfile(path) or may_be_users_folder(path)}


def may_be_users_folder(path: str) -> bool:
    """Return whether an absolute path could be a user's folder, unlike `/media` or `/usr/bin`."""
    is_deep = os.path.basename(os.path.dirname(path)) != ""
    return is_deep and path not in os.get_exec_path() and not path.startswith(("/usr/bin", "/usr/local/bin"))


def with_whole_paths_moved(code: bytes, move: Callable[[str], str | None]) -> bytes:
    """Return source code in which absolute paths point to other folders.

    `move(folder)` returns the replacement for a path's folder, or None to keep it.
    """

    def moved(match: re.Match[bytes]) -> bytes:
        folder = move(os.path.normpath(os.fsdecode(match[0]).replace("\\\\", "\\")))
        return os.fsencode(folder.replace(os.sep, "/") + "/") if folder else match[0]

    return _ABSOLUTE_FOLDER.sub(moved, code)


def _names_in(text: str) -> set[str]:
    """Return each string in some source code, and each path that joining neighbouring strings gives."""
    names = set()
    for line in text.splitlines():
        strings = ["".join(found).replace("\\\\", "/").replace("\\", "/") for found in _STRING.findall(line)]
        for start, first in enumerate(strings):
            ends = range(start + 1, start + 1 + (_LONGEST_JOIN if ".." in first else 1))
            names |= {"/".join(strings[start:end]) for end in ends}
    return {name for name in names if name and "\0" not in name and "://" not in name}


def _matching(folder: str, name: str) -> Iterator[str]:
    """Yield the paths in `folder` that the string `name`, found in source code, may refer to.

    The string may lack a file extension, or have a part that is filled in at run time.
    """
    fixed, *rest = _VARYING.split(name)
    parent, start = os.path.split(os.path.join(folder, fixed))
    parent, start = os.path.normpath(parent), start.casefold()
    if start in ("", os.curdir, os.pardir) and parent != folder:
        if start != os.pardir and os.path.isdir(parent):
            yield parent
        return
    by_stem = _listing(parent)
    alike = by_stem.get(start, []) if not rest else []
    is_partial = bool(rest) or (parent != folder and not alike)
    ending = os.path.splitext(rest[-1])[1].casefold() if rest else ""
    if is_partial and (ending or (start and parent != folder)):
        keys = (key for key in by_stem if key.startswith(start) and key.endswith(ending))
        alike = [each for key in keys for each in by_stem[key]]
    if len(alike) <= _MOST_ALIKE:
        yield from (os.path.join(parent, each) for each in alike)


@lru_cache(maxsize=1000)
def _listing(folder: str) -> dict[str, list[str]]:
    """Return a folder's names, keyed in lower case both with and without their suffixes."""
    names: dict[str, list[str]] = {}
    with suppress(OSError):
        for name in os.listdir(folder):
            for key in {name.casefold(), name.casefold().rpartition(".")[0]} - {""}:
                names.setdefault(key, []).append(name)
    return names
