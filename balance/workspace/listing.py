"""Lists of the files that a game or bot read, as stored with results, agents and studies.

Names are relative, so a list stays valid when the project is moved.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from balance.workspace import paths, uses
from balance.workspace.storage import digest_of
from balance.workspace.uses import ABSENT, How, Use
from balance.workspace.workspace import Workspace


class Entry(NamedTuple):
    """One use of a file or folder, with a digest of what it found."""

    name: str  # relative to the code's folder; or to the working directory, if it starts with "./"
    how: How
    detail: str
    digest: str  # empty in a stored list, for a file that the game then changed
    path: str = ""  # the absolute path, if that is outside the code's folder

    @property
    def keys(self) -> set[tuple[str, ...]]:
        """The keys that identify this use. Two entries describe the same use if they share any."""
        return {(place, self.how, self.detail) for place in (self.name, self.path) if place}

    @property
    def label(self) -> str:
        """The name of the file or pattern, as shown to the user."""
        name = self.path or self.name.removeprefix("./")
        if self.how == "project":
            return "the game's folder"
        return f"{name}/{self.detail}".removeprefix("./") if self.how == "matches" else name


Listing = dict[str, list[Entry]]  # by who read them, such as "game"


class Reader(NamedTuple):
    """The folder of a game or bot, and a workspace with its files as they are today."""

    root: Path
    workspace: Workspace


def parse(table: object) -> Listing:
    """Return a listing from its JSON form. Raises ValueError if that is damaged."""
    return TypeAdapter(Listing).validate_python(table)


def entries(workspace: Workspace, used: Iterable[Use], root: Path) -> list[Entry]:
    """Return the sorted entries for these uses, with names relative to the code's folder `root`."""
    listed = set()
    for use in used:
        name = paths.relative(use.path, workspace.origin.cwd if use.from_cwd else str(root))
        path = "" if use.from_cwd or paths.is_within(use.path, str(root)) else use.path
        name = f"./{name}" if use.from_cwd else name
        listed.add(Entry(name, use.how, use.detail, workspace.answer(use), path))
    return sorted(listed)


def of_bot(workspace: Workspace, file: str) -> list[Entry]:
    """Return the entries for what the bot in `file` reads, except that file and the game's modules."""
    reads = workspace.reads
    used = uses.reached_from(reads, file, without=uses.modules(uses.of_game(reads)))
    return entries(workspace, (use for use in used if use.path != file), Path(file).parent)


def digest(listed: Sequence[Entry]) -> str:
    """Return a digest of the entries, which is the same wherever the project is."""
    facts = [("" if one.path else one.name, one.how, one.detail, one.digest) for one in _counted(listed)]
    return digest_of(repr(sorted(facts)).encode())


def extended(core: str, listed: Sequence[Entry]) -> str:
    """Return the digest `core` with `+` and the entries' digest appended, if any of them counts."""
    return f"{core}+{digest(listed)}" if _counted(listed) else core


def _counted(listed: Sequence[Entry]) -> list[Entry]:
    return [one for one in listed if one.digest and (one.how, one.detail) != ("exists", uses.MODULE)]


def core_of(whole: str) -> str:
    """Return the part of a digest before the first `+`, which leaves out the files that were read."""
    return whole.partition("+")[0]


def agree(one: str, other: str) -> bool:
    """Return whether two digests match in the parts that both have. Old results have only the first."""
    return all(a == b for a, b in zip(one.split("+"), other.split("+"), strict=False))


def differing(old: Sequence[Entry], new: Sequence[Entry]) -> list[Entry]:
    """Return the entries of `new` that `old` has with a different digest."""
    before = {key: one.digest for one in old for key in one.keys if one.digest}
    known = [one for one in new if one.digest]
    return [one for one in known if any(before.get(key, one.digest) != one.digest for key in one.keys)]


def merged(old: Sequence[Entry], new: Sequence[Entry]) -> list[Entry]:
    """Return the entries of both lists, sorted. Where both have the same use, `new` wins."""
    return sorted({one[:3]: one for one in (*old, *new)}.values())


def can_be_checked(listed: Listing) -> bool:
    """Return whether `outdated` can judge every entry. It cannot judge an old digest of a table's rows."""
    return not any(one.how == "table" for entries in listed.values() for one in entries)


def outdated(listed: Sequence[Entry], reader: Reader) -> list[Entry]:
    """Return the entries whose files have changed, each with today's digest."""
    judged = (one for one in listed if one.digest and one.how != "table")
    return sorted({one._replace(digest=_digest_today(one, reader)) for one in judged} - set(listed))


def _digest_today(entry: Entry, reader: Reader) -> str:
    """Return an entry's digest today. A file outside the project is sought at both its old and new place."""
    start = Path(reader.workspace.origin.cwd) if entry.name.startswith("./") else reader.root
    places = filter(None, [os.path.normpath(start / entry.name), entry.path])
    answers = {reader.workspace.answer(Use(entry.how, place, entry.detail)) for place in places}
    return min((answers - {ABSENT} or answers) - {entry.digest}, default=entry.digest)


def labels(listed: Iterable[Entry]) -> list[str]:
    """Return the entries' labels, each once. A whole project is named only if none of its files is."""
    listed = list(listed)
    files = [one for one in listed if one.how != "project"]
    return list(dict.fromkeys(one.label for one in files or listed))
