"""Setters and a scripted player for cartpole.toml."""

from typing import Any


def _recompute(game: Any) -> None:
    game.total_mass = game.masspole + game.masscart
    game.polemass_length = game.masspole * game.length


def set_masspole(game: Any, value: float) -> None:
    game.masspole = value
    _recompute(game)


def set_masscart(game: Any, value: float) -> None:
    game.masscart = value
    _recompute(game)


def set_length(game: Any, value: float) -> None:
    game.length = value
    _recompute(game)


def act(observation: Any) -> int:
    position, speed, angle, spin = observation
    return int(0.05 * position + 0.15 * speed + 2 * angle + 0.5 * spin > 0)
