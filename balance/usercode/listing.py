"""The files that a game or bot read, as stored with results, agents and studies. It survives a move."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from balance.usercode import reads
from balance.usercode.reads import How, Reads, Use


class Entry(NamedTuple):
    """One use of a file or folder."""

    name: str  # from the code's folder; or, after "./", from the working directory
    how: How
    detail: str
    digest: str  # empty if the code itself changes it, as it may a high score
    path: str = ""  # the absolute one too, if it is outside the code's folder

    @property
    def keys(self) -> set[tuple[str, ...]]:
        """Two entries are of the same thing if they share any of these."""
        return {(place, self.how, self.detail) for place in (self.name, self.path) if place}

    @property
    def label(self) -> str:
        """What a user would call it."""
        name = self.path or self.name.removeprefix("./")
        return f"{name}/{self.detail}".removeprefix("./") if self.how == "matches" else name


Listing = dict[str, list[Entry]]  # by who read them, such as "game"


def parse(table: object) -> Listing:
    """A listing from its JSON form. Raises ValueError if that is damaged."""
    return TypeAdapter(Listing).validate_python(table)


def entries(seen: Reads, uses: Iterable[Use], root: Path) -> list[Entry]:
    """Those uses, for code whose folder is `root`."""
    listed = []
    for use in uses:
        name, is_inside = use.path, Path(use.path).is_relative_to(root)
        with suppress(ValueError):  # it is on another drive
            name = Path(os.path.relpath(use.path, Path.cwd() if use.from_cwd else root)).as_posix()
        path = "" if is_inside or use.from_cwd else use.path
        digest = "" if use in seen.changed else seen.digests[use]
        listed.append(Entry("./" * use.from_cwd + name, use.how, use.detail, digest, path))
    return sorted(listed)


def of_bot(seen: Reads, file: str) -> list[Entry]:
    """What the bot in that file uses, but for the file itself and the game's modules."""
    uses = seen.reached_from(file, without=seen.only(seen.of_game()).modules)
    return entries(seen, (use for use in uses if use.path != file), Path(file).parent)


def digest(listed: Sequence[Entry]) -> str:
    """A digest of the entries, which is the same wherever the project is."""
    facts = [("" if one.path else one.name, one.how, one.detail, one.digest) for one in _counted(listed)]
    return reads.digest_of(repr(sorted(facts)).encode())


def extended(core: str, listed: Sequence[Entry]) -> str:
    """A digest with a further part, for the files."""
    return f"{core}+{digest(listed)}" if _counted(listed) else core


def _counted(listed: Sequence[Entry]) -> list[Entry]:
    return [one for one in listed if one.digest and (one.how, one.detail) != ("exists", reads.MODULE)]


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
    """The entries of both. What either found the code itself to change stays so."""
    both = {one[:3]: one for one in (*old, *new)}
    return sorted((both | {one[:3]: one for one in old if not one.digest}).values())


def outdated(listed: Sequence[Entry], root: Path) -> list[Entry]:
    """The entries that no longer hold for code whose folder is `root`, with today's digests."""
    today = (one._replace(digest=_digest_today(one, root)) for one in listed if one.digest)
    return sorted(set(today) - set(listed))


def _digest_today(entry: Entry, root: Path) -> str:
    """A file outside the project may have moved with it, or stayed."""
    places = [os.path.normpath((Path.cwd() if entry.name.startswith("./") else root) / entry.name)]
    places += [entry.path] if entry.path else []
    present = [place for place in places if Path(place).exists()] or places
    answers = {reads.digest(Use(entry.how, place, entry.detail)) for place in present}
    return min(answers - {entry.digest}, default=entry.digest)


def labels(listed: Iterable[Entry]) -> list[str]:
    """The entries' names, each once."""
    return list(dict.fromkeys(one.label for one in listed))
