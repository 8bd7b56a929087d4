"""Writing files whose names balance chose, without ever replacing a file of the user's or of another run.

Each HTML or TOML file ends in a *stamp*: a comment with hashes of its text and of the run that wrote it (its
owner). Only an unedited file with the same owner is replaced. A file with no stamp counts as the user's.
"""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from balance import files
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import InputError

_MAX_BYTES = 100_000_000
_COMMENTS = {".html": "<!-- {} -->\n", ".toml": "# {}\n"}
_STAMP = re.compile(r"^(?:<!--|#) balance stamp 1: (\w+) (\w+) (\w+)(?: -->)?\n?", re.MULTILINE)


@dataclass(frozen=True)
class Owner:
    """The run that an output file belongs to. The same command, run again, has the same `name`."""

    name: str

    def may_write(self, path: Path) -> bool:
        """Return whether nothing is at `path`, or only an unedited file that the same command wrote."""
        if not os.path.lexists(path):
            return True
        if (text := _text(path)) is None or not (stamp := _STAMP.search(text)):
            return False
        return (stamp[1], stamp[2]) == (_hash(self.name), _hash(_STAMP.sub("", text)))

    def place(self, wanted: Path) -> Path:
        """Return `wanted` if writing there destroys nothing; else warn, and return a name like a-2.html."""
        path = next(filter(self.may_write, _numbered(wanted)))
        if path != wanted:
            warn(Caveat("name_taken", wanted=wanted, path=path))
        return path

    def require(self, path: Path) -> None:
        """Raise InputError if a file is at `path`, unless the same command wrote it and it is unedited."""
        if not self.may_write(path):
            raise _in_the_way(path)


def write(path: Path, text: str, owner: Owner | None, findings: object = None) -> None:
    """Write an HTML or TOML file, ending in a comment with hashes of its `owner`, text and `findings`.

    A later run uses these to tell who wrote the file, whether it was edited, and whether the results differ.
    """
    text = text.rstrip("\n") + "\n"
    stamp = f"balance stamp 1: {_hash(owner.name if owner else '')} {_hash(text)} {_hash(repr(findings))}"
    files.write(path, text + _COMMENTS[path.suffix.lower()].format(stamp))


def keep_earlier(path: Path, findings: object) -> Path | None:
    """Back up the report at `path` unless it has the same `findings`. Returns the backup's path, or None."""
    text = _text(path)
    if text is None or ((stamp := _STAMP.search(text)) and stamp[3] == _hash(repr(findings))):
        return None
    copy = next(itertools.filterfalse(os.path.lexists, _numbered(path.with_stem(f"{path.stem}-earlier"))))
    files.write(copy, files.read_bytes(path, _MAX_BYTES))
    return copy


def require_absent(paths: Iterable[Path]) -> None:
    """Raise InputError if any of these files, which a run would write, exists."""
    if path := next(filter(os.path.lexists, paths), None):
        raise _in_the_way(path)


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path} would be replaced, and is not this command's own. Move it, or choose another --out."
    )


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def _text(path: Path) -> str | None:
    try:
        return files.read_text(path, _MAX_BYTES)
    except InputError:
        return None


def _hash(text: str) -> str:
    """Return a short hash of a text that ignores its line endings, which version control may change."""
    return hashlib.sha256(re.sub("\r\n?", "\n", text).encode(errors="replace")).hexdigest()[:12]
