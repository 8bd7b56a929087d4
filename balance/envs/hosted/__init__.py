"""Games that ship with balance but play as a user's would, through Gymnasium.

Each subfolder with a game.toml is one. So is every built-in game, seen as pixels.
"""

import importlib.util
from functools import cache
from pathlib import Path

from balance import builtin, files
from balance.envs.own.spec import FORMAT_VERSION, GameSpec, Hosting, Source
from balance.errors import InputError

PIXELS = "-pixels"
_HERE = Path(__file__).parent


class _HostedSpec(GameSpec):
    summary: str
    needs: str  # a package, which the extra of the game's name installs


@cache
def _folders() -> tuple[str, ...]:
    return tuple(sorted(spec.parent.name for spec in _HERE.glob("*/game.toml")))


def names() -> tuple[str, ...]:
    return (*_folders(), *(name + PIXELS for name in builtin.names()))


def summaries() -> dict[str, str]:
    """Of those with a folder. It needs none of their packages."""
    return {name: _read(name).summary for name in _folders()}


def _read(name: str) -> _HostedSpec:
    return files.read_spec(_HostedSpec, _HERE / name / "game.toml", FORMAT_VERSION)


def source(name: str, score: str | None) -> Source:
    if name not in _folders():
        from balance.envs.hosted import pixels

        game = builtin.load(name.removesuffix(PIXELS))
        return Source(name, pixels.spec_of(game), _HERE, score, hosting=Hosting(game.summary))
    spec = _read(name)
    if importlib.util.find_spec(spec.needs) is None:
        raise InputError(
            f"{name} needs the package {spec.needs}. Install it with `pip install {spec.needs}`, "
            f"or install balance with its extra, balance[{name}]."
        )
    return Source(name, spec, _HERE, score, hosting=Hosting(spec.summary, name, starts_slowly=True))
