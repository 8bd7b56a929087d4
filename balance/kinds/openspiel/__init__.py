"""OpenSpiel's games, as openspiel:NAME. They need the `openspiel` extra."""

from typing import TYPE_CHECKING

from balance.errors import InputError
from balance.kinds import Kind

if TYPE_CHECKING:
    from balance.game.protocol import Game

PREFIX = "openspiel:"


def _load(reference: str, score: str | None) -> "Game":
    try:
        import pyspiel  # noqa: F401
    except ImportError:
        raise InputError(f'{reference} needs OpenSpiel. Install it: pip install -e ".[openspiel]"') from None
    from balance.kinds.openspiel import game

    text = reference.strip()[len(PREFIX) :].strip()
    return game.load(PREFIX + text, text, score)


KIND = Kind(
    _load, recognises=lambda reference: reference.strip().lower().startswith(PREFIX), syntax="openspiel:NAME"
)
