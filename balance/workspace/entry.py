"""What a workspace knows of one path."""

import os
import stat
from typing import Literal, NamedTuple


class Entry(NamedTuple):
    """What was at a path. An `alias` is the name of its neighbour in another letter case."""

    kind: Literal["file", "folder", "link", "shared", "alias", "absent"]
    value: str = ""  # a file's digest, a link's target, or the neighbour's name
    size: int = 0
    mtime_ns: int = 0
    is_executable: bool = False

    @classmethod
    def of_file(cls, digest: str, facts: os.stat_result) -> "Entry":
        """That of a file."""
        return cls("file", digest, facts.st_size, facts.st_mtime_ns, bool(facts.st_mode & stat.S_IXUSR))


FOLDER, NOTHING = Entry("folder"), Entry("absent")
