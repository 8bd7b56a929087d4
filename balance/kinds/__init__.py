"""Turning what `--game` says into a `Game`. Each module or folder here is one kind of game."""

import pkgutil
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from balance.errors import InputError, pick

if TYPE_CHECKING:
    from balance.game.protocol import Game
    from balance.hosts.protocol import Host


class InitResult(TypedDict):
    """What `Kind.init` reports: the files that it wrote, what it guessed about the game, and warnings."""

    spec: Path
    picture: Path | None  # of what an agent sees
    files: list[Path]  # any others that were written
    guesses: dict[str, str]  # in words, by the key of the spec that corrects each
    params: list[str]  # the likely ones
    warnings: list[str]


class Kind(NamedTuple):
    """One family of games, such as pygame scripts or OpenSpiel's: how to recognise and load its games."""

    load: Callable[[str, str | None], "Game"]  # from `--game` and `--score`
    names: Callable[[], Sequence[str]] = tuple  # of those that ship with balance
    recognises: Callable[[str], bool] = lambda _: False  # a reference to one of the user's
    syntax: str = ""  # of such a reference
    is_fallback: bool = False  # if so, it takes only what no other kind recognises
    init: Callable[[str, Path | None], InitResult] | None = None  # writes a spec for a game, at that path
    host: "Callable[[str, str | None], Host] | None" = None  # if its games are played unedited


def host_kind(
    host: "Callable[[str, str | None], Host]", recognises: Callable[[str], bool], syntax: str
) -> Kind:
    """Return the `Kind` that loads an engine's games, such as pygame scripts, with no edits to them.

    `host` takes the values of `--game` and `--score`, and returns the object that runs such a game.
    """

    def load(reference: str, score: str | None) -> "Game":
        from balance.unedited import load

        return load.load(host(reference, score))

    return Kind(load, recognises=recognises, syntax=syntax, host=host)


def all_kinds() -> dict[str, Kind]:
    """Return each family of games that can be loaded, such as gym or pygame, by its subpackage's name."""
    return {name: import_module(f"{__name__}.{name}").KIND for _, name, _ in pkgutil.iter_modules(__path__)}


def names() -> dict[str, Kind]:
    """Return the name of each game that ships with balance, mapped to the `Kind` that loads it."""
    return {name: kind for kind in all_kinds().values() for name in kind.names()}


def is_users(reference: str) -> bool:
    """Whether loading this game would run the user's code."""
    return any(kind.recognises(reference) for kind in all_kinds().values())


def host_of(reference: str) -> "Host | None":
    """Return the host that runs the game that `--game` names; None unless that game is played unedited."""
    kind = _recognising(reference)
    return kind.host(reference, None) if kind and kind.host else None


def _recognising(reference: str) -> Kind | None:
    in_turn = sorted(all_kinds().values(), key=lambda kind: kind.is_fallback)
    return next((kind for kind in in_turn if kind.recognises(reference)), None)


def init(reference: str, out: Path | None) -> InitResult:
    """Write a TOML file of settings for a user's game that has no host, for `balance init`."""
    writers = [kind for kind in all_kinds().values() if kind.init or kind.host]
    for kind in writers:
        if kind.init and kind.recognises(reference):
            return kind.init(reference, out)
    syntax = " or ".join(kind.syntax for kind in writers)
    raise InputError(f"No spec can be written for '{reference}'. Give {syntax}.")


def load(reference: str, score: str | None = None) -> "Game":
    """Load the game that `--game` names. `score`, if given, overrides what counts as its score."""
    if kind := _recognising(reference):
        return kind.load(reference, score)
    syntax = ", or ".join(kind.syntax for kind in all_kinds().values() if kind.syntax)
    name = pick("game", reference, shipped := names(), f"; or give your own as {syntax}")
    return shipped[name].load(name, score)
