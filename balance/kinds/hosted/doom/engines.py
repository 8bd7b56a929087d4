"""A pool of ViZDoom processes. Starting one costs as much as many episodes, so idle ones are kept."""

import atexit
import contextlib
import shutil
import tempfile
from pathlib import Path

import vizdoom

from balance.kinds.hosted.doom import skins
from balance.kinds.hosted.doom.skins import Skin
from balance.workspace import current

_HOME = Path(vizdoom.__file__).parent
_MOST_IDLE = 6


class Engine:
    """One ViZDoom process, running the Basic scenario with a set of replacement textures (skins)."""

    def __init__(self, skin_set: tuple[Skin, ...]) -> None:
        self.skin_set = skin_set
        self._folder = tempfile.mkdtemp(dir=current.lasting_folder())
        scene = Path(self._folder, "scene.wad")
        scene.write_bytes(skins.scene(_HOME, skin_set))
        self.game = game = vizdoom.DoomGame()
        game.load_config(str(_HOME / "scenarios" / "basic.cfg"))
        game.set_doom_game_path(str(_HOME / "freedoom2.wad"))
        game.set_doom_scenario_path(str(scene))
        game.set_screen_resolution(vizdoom.ScreenResolution.RES_160X120)
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_window_visible(False)
        with contextlib.chdir(self._folder):  # it writes its settings where it starts
            game.init()
        _all.add(self)

    def begin(self, seed: int) -> None:
        """Start an episode."""
        self.game.set_seed(seed)
        self.game.new_episode()

    def close(self) -> None:
        """End the process and delete its files."""
        _all.discard(self)
        self.game.close()
        shutil.rmtree(self._folder, ignore_errors=True)


_all: set[Engine] = set()
_idle: list[Engine] = []


def take(skin_set: tuple[Skin, ...]) -> Engine:
    """Return an idle ViZDoom process that has these replacement textures, or start a new one."""
    for engine in _idle:
        if engine.skin_set == skin_set:
            _idle.remove(engine)
            return engine
    return Engine(skin_set)


def give_back(engine: Engine) -> None:
    """Return a ViZDoom process to the idle pool, and close the oldest if too many are idle."""
    _idle.append(engine)
    if len(_idle) > _MOST_IDLE:
        _idle.pop(0).close()


@atexit.register
def close_all() -> None:
    """Close every ViZDoom process, idle or not."""
    _idle.clear()
    for engine in list(_all):
        engine.close()
