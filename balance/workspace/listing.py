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
    """One file access by a game or bot, such as a read or a glob, with a hash of what it found."""

    name: str  # relative to the code's folder; or to the working directory, if it starts with "./"
    how: How
    detail: str
    digest: str  # empty in a stored list, for a file that the game then changed
    path: str = ""  # the absolute path, if that is outside the code's folder

    @property
    def keys(self) -> set[tuple[str, ...]]:
        """The keys that identify this file access. Two entries that share any key are the same access."""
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
    """A game's or bot's folder and a snapshot of its current files, to check stored hashes against."""

    root: Path
    workspace: Workspace


def parse(table: object) -> Listing:
    """Return the lists of files read, by game or bot, from stored JSON. Raises ValueError if damaged."""
    return TypeAdapter(Listing).validate_python(table)


def entries(workspace: Workspace, used: Iterable[Use], root: Path) -> list[Entry]:
    """Return a sorted `Entry`, with a hash and a name relative to `root`, for each file access in `used`."""
    listed = set()
    for use in used:
        name = paths.relative(use.path, workspace.origin.cwd if use.from_cwd else str(root))
        path = "" if use.from_cwd or paths.is_within(use.path, str(root)) else use.path
        name = f"./{name}" if use.from_cwd else name
        listed.add(Entry(name, use.how, use.detail, workspace.answer(use), path))
    return sorted(listed)


def of_bot(workspace: Workspace, file: str) -> list[Entry]:
    """Return the files, with hashes, that the bot in `file` read, except itself and the game's modules."""
    reads = workspace.reads
    used = uses.reached_from(reads, file, without=uses.modules(uses.of_game(reads)))
    return entries(workspace, (use for use in used if use.path != file), Path(file).parent)


def digest(listed: Sequence[Entry]) -> str:
    """Return one hash of a list of files read and their contents, the same wherever the project is."""
    facts = [("" if one.path else one.name, one.how, one.detail, one.digest) for one in _counted(listed)]
    return digest_of(repr(sorted(facts)).encode())


def extended(core: str, listed: Sequence[Entry]) -> str:
    """Return the hash `core`, followed by `+` and a hash of the `listed` files if there are any to hash."""
    return f"{core}+{digest(listed)}" if _counted(listed) else core


def _counted(listed: Sequence[Entry]) -> list[Entry]:
    return [one for one in listed if one.digest and (one.how, one.detail) != ("exists", uses.MODULE)]


def core_of(whole: str) -> str:
    """Return the CODE part of a "CODE+FILES" hash, which covers the code but not the files that it read."""
    return whole.partition("+")[0]


def agree(one: str, other: str) -> bool:
    """Return whether two "CODE+FILES" hashes match. If either has no FILES part, only CODE is compared."""
    return all(a == b for a, b in zip(one.split("+"), other.split("+"), strict=False))


def differing(old: Sequence[Entry], new: Sequence[Entry]) -> list[Entry]:
    """Return the file records in `new` whose hash differs from that of the same file in `old`."""
    before = {key: one.digest for one in old for key in one.keys if one.digest}
    known = [one for one in new if one.digest]
    return [one for one in known if any(before.get(key, one.digest) != one.digest for key in one.keys)]


def merged(old: Sequence[Entry], new: Sequence[Entry]) -> list[Entry]:
    """Return the sorted union of two lists of files read. Where both have the same access, `new` wins."""
    return sorted({one[:3]: one for one in (*old, *new)}.values())


def can_be_checked(listed: Listing) -> bool:
    """Return whether every stored hash can be recomputed, which is not so for some older results."""
    return not any(one.how == "table" for entries in listed.values() for one in entries)


def outdated(listed: Sequence[Entry], reader: Reader) -> list[Entry]:
    """Return the records in `listed` whose files have since changed, each with the current hash."""
    judged = (one for one in listed if one.digest and one.how != "table")
    return sorted({one._replace(digest=_digest_today(one, reader)) for one in judged} - set(listed))


def _digest_today(entry: Entry, reader: Reader) -> str:
    """Return the current hash of a recorded file, to compare with the stored one.

    A file outside the project is looked for by both its relative and its absolute path.
    """
    start = Path(reader.workspace.origin.cwd) if entry.name.startswith("./") else reader.root
    places = filter(None, [os.path.normpath(start / entry.name), entry.path])
    answers = {reader.workspace.answer(Use(entry.how, place, entry.detail)) for place in places}
    return min((answers - {ABSENT} or answers) - {entry.digest}, default=entry.digest)


def labels(listed: Iterable[Entry]) -> list[str]:
    """Return the names of these files to show the user, without repeats.

    An entry for the game's whole folder is left out, unless there is nothing else to show.
    """
    listed = list(listed)
    files = [one for one in listed if one.how != "project"]
    return list(dict.fromkeys(one.label for one in files or listed))
