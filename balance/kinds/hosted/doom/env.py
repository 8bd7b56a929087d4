"""ViZDoom's Basic scenario as in Serafim et al.: 64x48 grey pixels, 8 actions, a frame skip of 4."""

import itertools
from typing import Any

import gymnasium
import numpy as np
from PIL import Image

from balance.kinds.hosted.doom import engines, skins

WIDTH, HEIGHT, FRAME_SKIP, TICS_PER_SECOND = 64, 48, 4, 35
_KEYS = [list(keys) for keys in itertools.product((0, 1), repeat=3)]  # left, right, fire


class DoomEnv(gymnasium.Env[np.ndarray, Any]):
    """ViZDoom's Basic scenario, in which the monster, wall, floor and ceiling can each be retextured.

    Each `_blend` argument mixes the original art (0) with the new texture (1).
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    step_seconds = FRAME_SKIP / TICS_PER_SECOND

    def __init__(
        self,
        monster: str = "stock",
        wall: str = "stock",
        floor: str = "stock",
        ceiling: str = "stock",
        monster_blend: float = 1.0,
        wall_blend: float = 1.0,
        floor_blend: float = 1.0,
        ceiling_blend: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        parts = {
            "monster": (monster, monster_blend),
            "wall": (wall, wall_blend),
            "floor": (floor, floor_blend),
            "ceiling": (ceiling, ceiling_blend),
        }
        self._skin_set = tuple(filter(None, (skins.chosen(part, *skin) for part, skin in parts.items())))
        # ViZDoom's own animations stand still, so each frame of ours has an engine, and all play in step.
        self._engines: list[engines.Engine] = []
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, 255, (HEIGHT, WIDTH, 1), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(_KEYS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode. The first call takes ViZDoom processes from the pool."""
        super().reset(seed=seed)
        self._engines = self._engines or list(map(engines.take, skins.frames(self._skin_set)))
        world = int(self.np_random.integers(2**31))
        for engine in self._engines:
            engine.begin(world)
        self._steps = 0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Hold the action's combination of keys for four frames."""
        if not self._engines:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        reward, *_ = [engine.game.make_action(_KEYS[int(action)], FRAME_SKIP) for engine in self._engines]
        self._steps += 1
        return self._observe(), reward, self._engines[0].game.is_episode_finished(), False, {}

    def render(self) -> Any:
        """Return the screen in colour, at three times its size."""
        return self._screen.repeat(3, axis=0).repeat(3, axis=1)

    def close(self) -> None:
        """Return this env's ViZDoom processes to the pool."""
        while self._engines:
            engines.give_back(self._engines.pop())

    def _observe(self) -> np.ndarray:
        engine = self._engines[self._steps % len(self._engines)]
        if state := engine.game.get_state():  # a finished episode has no picture, so the last one stands
            self._screen = state.screen_buffer
        grey = Image.fromarray(self._screen).convert("L").resize((WIDTH, HEIGHT), Image.Resampling.BOX)
        return np.array(grey)[..., None]
