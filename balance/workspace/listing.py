"""The files that a game or bot read, as stored with results, agents and studies. It survives a move."""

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
    """One use of a file or folder."""

    name: str  # from the code's folder; or, after "./", from the working directory
    how: How
    detail: str
    digest: str  # empty in a stored list, for a file that the game then changed
    path: str = ""  # the absolute one too, if it is outside the code's folder

    @property
    def keys(self) -> set[tuple[str, ...]]:
        """Two entries are of the same thing if they share any of these."""
        return {(place, self.how, self.detail) for place in (self.name, self.path) if place}

    @property
    def label(self) -> str:
        """What a user would call it."""
        name = self.path or self.name.removeprefix("./")
        if self.how == "project":
            return "the game's folder"
        return f"{name}/{self.detail}".removeprefix("./") if self.how == "matches" else name


Listing = dict[str, list[Entry]]  # by who read them, such as "game"


class Reader(NamedTuple):
    """Some of the user's code, as it is today."""

    root: Path
    workspace: Workspace


def parse(table: object) -> Listing:
    """A listing from its JSON form. Raises ValueError if that is damaged."""
    return TypeAdapter(Listing).validate_python(table)


def entries(workspace: Workspace, used: Iterable[Use], root: Path) -> list[Entry]:
    """Those uses, for code whose folder is `root`."""
    listed = set()
    for use in used:
        name = paths.relative(use.path, workspace.origin.cwd if use.from_cwd else str(root))
        path = "" if use.from_cwd or paths.is_within(use.path, str(root)) else use.path
        listed.add(Entry("./" * use.from_cwd + name, use.how, use.detail, workspace.answer(use), path))
    return sorted(listed)


def of_bot(workspace: Workspace, file: str) -> list[Entry]:
    """What the bot in that file uses, but for the file itself and the game's modules."""
    reads = workspace.reads
    used = uses.reached_from(reads, file, without=uses.modules(uses.of_game(reads)))
    return entries(workspace, (use for use in used if use.path != file), Path(file).parent)


def digest(listed: Sequence[Entry]) -> str:
    """A digest of the entries, which is the same wherever the project is."""
    facts = [("" if one.path else one.name, one.how, one.detail, one.digest) for one in _counted(listed)]
    return digest_of(repr(sorted(facts)).encode())


def extended(core: str, listed: Sequence[Entry]) -> str:
    """A digest with a further part, for the files."""
    return f"{core}+{digest(listed)}" if _counted(listed) else core


def _counted(listed: Sequence[Entry]) -> list[Entry]:
    return [one for one in listed if one.digest and (one.how, one.detail) != ("exists", uses.MODULE)]


def core_of(whole: str) -> str:
    """A digest without its further parts."""
    return whole.partition("+")[0]


def agree(one: str, other: str) -> bool:
    """Whether two digests are equal in the parts that both have. The first release stored only one part."""
    return all(a == b for a, b in zip(one.split("+"), other.split("+"), strict=False))


def differing(old: Sequence[Entry], new: Sequence[Entry]) -> list[Entry]:
    """The new entries that the old ones have with another digest."""
    before = {key: one.digest for one in old for key in one.keys if one.digest}
    return [
        one
        for one in new
        if one.digest and any(before.get(key, one.digest) != one.digest for key in one.keys)
    ]


def merged(old: Sequence[Entry], new: Sequence[Entry]) -> list[Entry]:
    """The entries of both."""
    return sorted({one[:3]: one for one in (*old, *new)}.values())


def can_be_checked(listed: Listing) -> bool:
    """Whether `outdated` can judge all of it. A digest of a table's rows cannot be compared with a file's."""
    return not any(one.how == "table" for entries in listed.values() for one in entries)


def outdated(listed: Sequence[Entry], reader: Reader) -> list[Entry]:
    """The entries that no longer hold, with today's digests."""
    judged = (one for one in listed if one.digest and one.how != "table")
    return sorted({one._replace(digest=_digest_today(one, reader)) for one in judged} - set(listed))


def _digest_today(entry: Entry, reader: Reader) -> str:
    """A file outside the project may have moved with it, or stayed."""
    start = Path(reader.workspace.origin.cwd) if entry.name.startswith("./") else reader.root
    places = filter(None, [os.path.normpath(start / entry.name), entry.path])
    answers = {reader.workspace.answer(Use(entry.how, place, entry.detail)) for place in places}
    return min((answers - {ABSENT} or answers) - {entry.digest}, default=entry.digest)


def labels(listed: Iterable[Entry]) -> list[str]:
    """The entries' names, each once. A whole project is named only if none of its files is."""
    listed = list(listed)
    return list(dict.fromkeys(one.label for one in [one for one in listed if one.how != "project"] or listed))
