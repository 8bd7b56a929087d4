"""Applying a spec's presets, and its changes to Normal, to a user's game."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from balance.errors import pick

_PRESETS = ("easy", "normal", "hard")
SpecifiedGame = TypeVar("SpecifiedGame", bound=Any)  # a Game that has `with_normal`


def applied(game: SpecifiedGame, rows: Mapping[str, Any], defaults: Mapping[str, Any]) -> SpecifiedGame:
    """Return the game with the presets in `rows`, and with `defaults` and the `normal` row as its Normal."""
    presets = {pick("preset", name, _PRESETS): game.checked(row) for name, row in rows.items()}
    game = game.with_normal(game.checked(defaults) | presets.get("normal", {}))
    if presets:
        presets["normal"] = {name: game.param(name).default for row in presets.values() for name in row}
    return replace(game, presets={name: presets[name] for name in _PRESETS if name in presets})
