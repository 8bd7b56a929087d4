"""Elo ratings that are kept from one tournament to the next."""

from pathlib import Path
from typing import NamedTuple

import filelock
from pydantic import BaseModel, Field, FiniteFloat

from balance import files
from balance.analysis import ratings
from balance.errors import InputError
from balance.params import Value, Values, show_all

_FORMAT_VERSION = 1


class Rating(BaseModel):
    """An entrant's Elo, its number of games, and a hash of the agent that last played under its name."""

    elo: FiniteFloat = ratings.START
    games: int = 0
    digest: str = ""


class Ladder(BaseModel):
    """The saved Elo ratings of all entrants, for one game at one set of parameter values."""

    format_version: int = _FORMAT_VERSION
    game: str
    values: dict[str, Value]  # those that differ from Normal's
    tournaments: int = Field(0, ge=0)
    entrants: dict[str, Rating] = {}
    repeats: list[str] = []  # the keys of rated games that come out the same on every seed


class Game(NamedTuple):
    """The outcome of one game between two entrants, for updating their Elo ratings."""

    first: str
    second: str
    points: float  # that the first entrant took
    key: str  # a hash of the game and both agents if they play the same on every seed; else empty


def read(path: Path, game: str, values: Values) -> Ladder:
    """Read the Elo ratings saved at `path`, or start an empty table if there is no file.

    Raises InputError if the file is for another game or other parameter values.
    """
    if path.suffix.lower() != ".json":
        raise InputError(f"A ladder is a JSON file, so '{path}' should end in .json.")
    files.require_writable(path)
    if not path.exists():
        return Ladder(game=game, values=dict(values))
    if (table := files.read_json(path, _FORMAT_VERSION)) is None:
        raise InputError(f"{path} is not a ladder. Restore it, or choose another --ladder.")
    ladder = files.validate(Ladder, table, path)
    if (ladder.game, ladder.values) != (game, values):
        rates = f"{path} rates {ladder.game} at {show_all(ladder.values) or 'Normal'}"
        raise InputError(f"{rates}, and other values make another game. Choose another --ladder.")
    return ladder


def add(path: Path, before: Ladder, digests: dict[str, str], games: list[Game]) -> Ladder:
    """Update the Elo ratings saved at `path` with `games`, and return them.

    A deterministic game that an earlier tournament has already rated is skipped.
    """
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        ladder = read(path, before.game, before.values)  # again, in case another tournament has ended
        for name, digest in digests.items():
            rating = ladder.entrants.setdefault(name, Rating())
            rating.digest = digest or rating.digest
        known = set(ladder.repeats)
        ladder.repeats += sorted({game.key for game in games if game.key} - known)
        for first, second, points, _ in (game for game in games if game.key not in known):
            player, other = ladder.entrants[first], ladder.entrants[second]
            gain = ratings.elo_gain(player.elo, other.elo, points)
            player.elo, other.elo = player.elo + gain, other.elo - gain
            player.games, other.games = player.games + 1, other.games + 1
        ladder.tournaments += 1
        files.write(path, ladder.model_dump_json(indent=1) + "\n")
    return ladder
