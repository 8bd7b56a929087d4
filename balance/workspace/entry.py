"""The record of what a workspace found at one path."""

import os
import stat
from typing import Literal, NamedTuple


class Entry(NamedTuple):
    """What was at a path when it was taken. An `alias` is a name that exists only in another letter case."""

    kind: Literal["file", "folder", "link", "shared", "alias", "absent"]
    value: str = ""  # a file's digest, a link's target, or an alias's true name
    size: int = 0
    mtime_ns: int = 0
    is_executable: bool = False

    @classmethod
    def of_file(cls, digest: str, facts: os.stat_result) -> "Entry":
        """Return the entry for a file with this digest and this result of `os.stat`."""
        return cls("file", digest, facts.st_size, facts.st_mtime_ns, bool(facts.st_mode & stat.S_IXUSR))

    @classmethod
    def of_spelling(cls, spelling: str | None) -> "Entry":
        """Return the entry for a name that exists only in that other spelling, or (if None) not at all."""
        return cls("alias", spelling) if spelling else NOTHING


FOLDER, NOTHING = Entry("folder"), Entry("absent")
