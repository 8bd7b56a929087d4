"""Records of each file access by the user's code, and of the source file that made it."""

import json
from collections.abc import Container, Iterable
from typing import Literal, NamedTuple

from balance.errors import RunError, shorten

GAME, AGENTS = "<game>", "<agents>"  # the readers recorded when balance itself loads a game or an agent
ABSENT = "absent"
MODULE = "module"  # the `detail` of a use in which an import looked for a module

# `project` is a whole project at once, for code that cannot be watched. Only old stored lists have `table`.
How = Literal["content", "exists", "matches", "project", "table"]


class Use(NamedTuple):
    """One file access: reading a file's content, testing whether a path exists, or matching a glob."""

    how: How
    path: str  # absolute, and the user's own rather than its copy's
    detail: str = ""  # for `matches`, the glob pattern
    from_cwd: bool = False  # whether the path was given as a relative one


Read = tuple[str, Use]  # the reader (the source file that made the use, or GAME or AGENTS), and the use


class Edited(RunError):
    """The error for a file that changed during a run, which would mix two versions of the game."""

    @classmethod
    def of(cls, names: Iterable[str]) -> "Edited":
        """Return the error that names these files as changed."""
        return cls(
            f"{shorten(', '.join(dict.fromkeys(names)), 300)} changed during the run, which would mix two "
            "versions in one result. Run it again, and leave the files alone until it ends."
        )


def reached_from(reads: Iterable[Read], reader: str, without: Container[str] = ()) -> set[Use]:
    """Return the file accesses made by the source file `reader` and by every module that it imports.

    Accesses by or to the files in `without` are left out.
    """
    by_reader: dict[str, list[Use]] = {}
    for name, use in reads:
        if name not in without and use.path not in without:
            by_reader.setdefault(name, []).append(use)
    reached, waiting = set(), [reader]
    while waiting:
        uses = by_reader.pop(waiting.pop(), [])
        reached.update(uses)
        waiting += [use.path for use in uses if use.how == "content"]
    return reached


def of_game(reads: frozenset[Read]) -> set[Use]:
    """Return the file accesses that count as the game's: all except those that only agents made."""
    return reached_from(reads, GAME) | ({use for _, use in reads} - reached_from(reads, AGENTS))


def modules(uses: Iterable[Use]) -> set[str]:
    """Return the paths of the Python files that were read in these file accesses."""
    return {use.path for use in uses if use.how == "content" and use.path.endswith(".py")}


def to_json(answers: dict[Read, str]) -> str:
    """Return as JSON a dict from each file access to what it found, such as the content's hash."""
    return json.dumps(list(answers.items()))


def from_json(text: str) -> dict[Read, str]:
    """Parse the JSON that `to_json` wrote: a dict from each file access to what it found, such as a hash."""
    return {(reader, Use(*use)): answer for (reader, use), answer in json.loads(text)}
