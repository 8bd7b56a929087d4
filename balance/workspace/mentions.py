"""The files that source code names in its strings. Compiled code cannot ask for a file when it needs it."""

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
_WHOLE_FOLDER = re.compile(rb"""(?<=["'`])(?:[A-Za-z]:[\\/]|/)[^"'`\n{$%*?]{1,250}[\\/]""")
_SUFFIX = re.compile(r"""(\.\w{1,5})["'`]""")
_LONGEST_JOIN, _LEVELS_ABOVE, _MOST_ALIKE = 5, 2, 200


def suffixes_in(text: str) -> set[str]:
    """The endings, such as `.json`, of the strings in some source code."""
    return set(map(str.lower, _SUFFIX.findall(text)))


def paths_in(text: str, folders: list[str]) -> dict[str, bool]:
    """The paths that exist and that the code may mean, from these folders. With each, whether it is sure."""
    above = [os.path.dirname(folder) for folder in folders] if _CLIMBS.search(text) else []
    above += [os.path.dirname(folder) for folder in above] * (_LEVELS_ABOVE - 1)
    found: dict[str, bool] = {}
    for name in _names_in(text):
        is_path = "/" in name.strip("/")
        for folder in dict.fromkeys([*folders, *above]):
            for path in _matching(folder, name.lstrip("/")):
                found[path] = found.get(path, False) or (is_path and folder in folders)
    _listing.cache_clear()
    return found


def whole_paths_in(text: str) -> set[str]:
    """The user's files and folders that the code names by an absolute path."""
    names = (name for name in _names_in(text) if os.path.isabs(name) and name.strip("/"))
    found = (path for name in names for path in _matching("", name) if not paths.is_installed(path))
    return {path for path in found if os.path.isfile(path) or may_be_users_folder(path)}


def may_be_users_folder(path: str) -> bool:
    """Whether a string can be taken for one. `/media` may be the end of a path, and `/usr/bin` is none."""
    is_deep = os.path.basename(os.path.dirname(path)) != ""
    return is_deep and path not in os.get_exec_path() and not path.startswith(("/usr/bin", "/usr/local/bin"))


def with_whole_paths_moved(code: bytes, move: Callable[[str], str | None]) -> bytes:
    """The code with the folder of each absolute path in a string replaced, unless `move` gives None."""

    def moved(match: re.Match[bytes]) -> bytes:
        folder = move(os.path.normpath(os.fsdecode(match[0]).replace("\\\\", "\\")))
        return os.fsencode(folder.replace(os.sep, "/") + "/") if folder else match[0]

    return _WHOLE_FOLDER.sub(moved, code)


def _names_in(text: str) -> set[str]:
    """Each string, and each run of strings on a line as if `join` were given them."""
    names = set()
    for line in text.splitlines():
        strings = [
            "".join(groups).replace("\\\\", "/").replace("\\", "/") for groups in _STRING.findall(line)
        ]
        for start, first in enumerate(strings):
            ends = range(start + 1, start + 1 + (_LONGEST_JOIN if ".." in first else 1))
            names |= {"/".join(strings[start:end]) for end in ends}
    return {name for name in names if name and "\0" not in name and "://" not in name}


def _matching(folder: str, name: str) -> Iterator[str]:
    """A name may lack its suffix, as in `require`, or have a part that is filled in later."""
    fixed, *rest = _VARYING.split(name)
    parent, start = os.path.split(os.path.join(folder, fixed))
    parent, start = os.path.normpath(parent), start.casefold()
    if start in ("", os.curdir, os.pardir) and parent != folder:
        yield from [parent] * (start != os.pardir and os.path.isdir(parent))
        return
    by_stem = _listing(parent)
    alike = by_stem.get(start, []) if not rest else []
    is_partial = bool(rest) or (parent != folder and not alike)
    ending = os.path.splitext(rest[-1])[1].casefold() if rest else ""
    if is_partial and (ending or (start and parent != folder)):
        alike = [
            each for key in by_stem if key.startswith(start) and key.endswith(ending) for each in by_stem[key]
        ]
    if len(alike) <= _MOST_ALIKE:
        yield from (os.path.join(parent, each) for each in alike)


@lru_cache(maxsize=1000)
def _listing(folder: str) -> dict[str, list[str]]:
    """A folder's names, by themselves and without their suffixes, in lower case."""
    names: dict[str, list[str]] = {}
    with suppress(OSError):
        for name in os.listdir(folder):
            for key in {name.casefold(), name.casefold().rpartition(".")[0]} - {""}:
                names.setdefault(key, []).append(name)
    return names
