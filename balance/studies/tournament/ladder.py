"""Elo ratings that are kept from one tournament to the next."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import filelock
from pydantic import BaseModel, Field, FiniteFloat

from balance import files
from balance.analysis import ratings
from balance.errors import InputError
from balance.params import Value, Values, show_all

FORMAT_VERSION = 1


class Rung(BaseModel):
    elo: FiniteFloat = ratings.START
    games: int = 0
    digest: str = ""


class Ladder(BaseModel):
    format_version: int = FORMAT_VERSION
    game: str
    values: dict[str, Value]  # that are not Normal's
    tournaments: int = Field(0, ge=0)
    entrants: dict[str, Rung] = {}


def read(path: Path, game: str, values: Values) -> Ladder:
    if path.suffix.lower() != ".json":
        raise InputError(f"A ladder is a JSON file, so '{path}' should end in .json.")
    files.require_writable(path)
    if not path.exists():
        return Ladder(game=game, values=dict(values))
    if (table := files.read_json(path, FORMAT_VERSION)) is None:
        raise InputError(f"{path} is not a ladder. Restore it, or choose another --ladder.")
    ladder = files.validate(Ladder, table, path)
    if (ladder.game, ladder.values) != (game, values):
        raise InputError(
            f"{path} rates {ladder.game} at {show_all(ladder.values) or 'Normal'}, and other values make "
            "another game. Choose another --ladder."
        )
    return ladder


def record(
    path: Path, before: Ladder, digests: Mapping[str, str], games: Iterable[tuple[str, str, float]]
) -> Ladder:
    """`games` are two names and the first's points. The file is read anew, in case another event ended."""
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        ladder = read(path, before.game, before.values)
        for name, digest in digests.items():
            rung = ladder.entrants.setdefault(name, Rung())
            rung.digest = digest or rung.digest
        for first, second, points in games:
            own, other = ladder.entrants[first], ladder.entrants[second]
            gain = ratings.elo_gain(own.elo, other.elo, points)
            own.elo, other.elo = own.elo + gain, other.elo - gain
            own.games, other.games = own.games + 1, other.games + 1
        ladder.tournaments += 1
        files.write(path, ladder.model_dump_json(indent=1) + "\n")
    return ladder
