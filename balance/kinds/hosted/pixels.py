"""A built-in game as an agent would see it on screen, with its colours as parameters."""

from typing import Any

import gymnasium
import numpy as np
from PIL import ImageColor

from balance.builtin import canvas
from balance.builtin.canvas import pygame
from balance.builtin.definition import Definition
from balance.envs.builtin_env import BuiltinEnv
from balance.errors import InputError, shorten
from balance.kinds.gym.spec import GameSpec, ParamSpec

SIDE = 64
_COLOUR, _BLEND = "_colour", "_colour_blend"
_DOT = "__"  # a dot in an argument's name would mean a table


def spec_of(game: Definition) -> GameSpec:
    """Return the settings that define a built-in game's pixel-observation version, such as flappy-pixels."""
    params = {
        param.name: ParamSpec(
            argument=param.name.replace(".", _DOT),
            default=param.default,
            type=param.kind,
            low=param.low if param.is_numeric else None,
            high=param.high if param.is_numeric else None,
            unit=param.unit,
            help=param.help,
        )
        for param in game.params
    }
    for part in game.drawing.PALETTE:
        colour, blend = part + _COLOUR, part + _BLEND
        params[colour] = ParamSpec(argument=colour, default="stock", help="stock, a colour's name, or RRGGBB")
        params[blend] = ParamSpec(
            argument=blend, default=1.0, low=0, high=1, help=f"share of the way from stock to {colour}"
        )
    return GameSpec(
        env=f"{__name__}:PixelEnv",
        title=f"{game.title} as pixels",
        args={"game": game.name},
        score="info.score",
        score_unit=game.score.unit,
        controls=game.actions.controls,
        max_steps=min(game.max_steps, 5000),  # every step is drawn
        params=params,
        presets={name: dict(values) for name, values in game.presets.items()},
    )


def _colour(name: str, text: str, stock: canvas.Colour, blend: float) -> canvas.Colour:
    typed = text.strip().casefold()
    try:
        is_named = typed in ImageColor.colormap or typed.startswith("#")
        wanted = stock if typed == "stock" else ImageColor.getrgb(typed if is_named else f"#{typed}")[:3]
    except ValueError:
        raise InputError(
            f"{name}: '{shorten(text)}' is not a colour. Give stock, a name such as navy, or six hex digits."
        ) from None
    return canvas.blend(stock, wanted, blend)


class PixelEnv(gymnasium.Env[np.ndarray, Any]):
    """A built-in game whose observation is a small picture of its screen."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, game: str, render_mode: str | None = None, **params: Any) -> None:
        arguments = {name.replace(_DOT, "."): value for name, value in params.items() if _COLOUR not in name}
        self._env = BuiltinEnv(game, "rgb_array", **arguments)
        self._env.colours = {
            part: _colour(
                part + _COLOUR, params.get(part + _COLOUR, "stock"), stock, params.get(part + _BLEND, 1.0)
            )
            for part, stock in self._env.game.drawing.PALETTE.items()
        }
        self._env.reset(seed=0)
        self.render_mode, self.step_seconds = render_mode, self._env.step_seconds
        self.observation_space = gymnasium.spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
        self.action_space = self._env.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        info = self._env.reset(seed=seed)[1]
        return self._look(), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        outcome = self._env.step(action)[1:]
        return self._look(), *outcome

    def render(self) -> Any:
        return self._env.render()

    def _look(self) -> np.ndarray:
        return canvas.to_array(pygame.transform.smoothscale(self._env.surface(), (SIDE, SIDE)))
