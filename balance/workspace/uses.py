"""What the user's code asked of the disk, and on whose behalf."""

import json
from collections.abc import Container, Iterable
from typing import Literal, NamedTuple

from balance.errors import RunError, shorten

GAME, AGENTS = "<game>", "<agents>"  # readers that stand for our own code, when it loads these
ABSENT = "absent"
MODULE = "module"  # the detail of a path at which an import looked

# `project` is all of a project at once, for code that cannot be watched. Only stored lists have `table`.
How = Literal["content", "exists", "matches", "project", "table"]


class Use(NamedTuple):
    """One thing that was asked of the disk."""

    how: How
    path: str  # absolute, and the user's own rather than its copy's
    detail: str = ""  # for `matches`, the glob pattern
    from_cwd: bool = False  # whether the path was given as a relative one


Read = tuple[str, Use]  # with the file of the code that made it


class Edited(RunError):
    """A file changed in the middle of a run, before it had been copied."""

    @classmethod
    def of(cls, names: Iterable[str]) -> "Edited":
        """The error for these files."""
        return cls(
            f"{shorten(', '.join(dict.fromkeys(names)), 300)} changed during the run, which would mix two "
            "versions in one result. Run it again, and leave the files alone until it ends."
        )


def reached_from(reads: Iterable[Read], reader: str, without: Container[str] = ()) -> set[Use]:
    """The uses of a reader, of the modules that it imports, and so on, but for the files `without`."""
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
    """All uses but those that only agents made."""
    return reached_from(reads, GAME) | ({use for _, use in reads} - reached_from(reads, AGENTS))


def modules(uses: Iterable[Use]) -> set[str]:
    """The Python files among the uses."""
    return {use.path for use in uses if use.how == "content" and use.path.endswith(".py")}


def to_json(answers: dict[Read, str]) -> str:
    """Reads and their answers, as text."""
    return json.dumps(list(answers.items()))


def from_json(text: str) -> dict[Read, str]:
    """The opposite of `to_json`."""
    return {(reader, Use(*use)): answer for (reader, use), answer in json.loads(text)}
