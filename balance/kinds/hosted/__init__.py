"""Games that ship with balance but run through Gymnasium, as a user's game would.

They are the subfolders that have a game.toml, and a `-pixels` version of every built-in game.
"""

import importlib.util
from dataclasses import dataclass, fields, replace
from pathlib import Path

from balance import builtin, files
from balance.errors import InputError
from balance.game.protocol import Game
from balance.kinds import Kind
from balance.kinds.gym import discover
from balance.kinds.gym.game import GymGame
from balance.kinds.gym.spec import FORMAT_VERSION, GameSpec, Source

_PIXELS = "-pixels"
_HERE = Path(__file__).parent
_FOLDERS = sorted(spec.parent.name for spec in _HERE.glob("*/game.toml"))


class _HostedSpec(GameSpec):
    summary: str
    needs: str  # a package, which the extra of the game's name installs


@dataclass(frozen=True, kw_only=True, eq=False)
class _HostedGame(GymGame):
    @property
    def folder(self) -> Path:
        return _HERE / self.name if self.name in _FOLDERS else super().folder

    @property
    def identity(self) -> str:
        return f"version {self.version} {self.score.key}"

    @property
    def starts_slowly(self) -> bool:
        return self.name in _FOLDERS


def summaries() -> dict[str, str]:
    """Return a one-line summary of each game in a subfolder here, such as Doom, without importing it."""
    return {name: _read(name).summary for name in _FOLDERS}


def _read(name: str) -> _HostedSpec:
    return files.read_spec(_HostedSpec, _HERE / name / "game.toml", FORMAT_VERSION)


def _load(name: str, score: str | None) -> Game:
    spec: GameSpec
    if name in _FOLDERS:
        spec = _read(name)
        summary = spec.summary
        if importlib.util.find_spec(spec.needs) is None:
            raise InputError(
                f"{name} needs the package {spec.needs}. Install it with `pip install {spec.needs}`, "
                f'or with `pip install ".[{name}]"` in the folder that game-balance was installed from.'
            )
    else:
        from balance.kinds.hosted import pixels

        definition = builtin.load(name.removesuffix(_PIXELS))
        spec, summary = pixels.spec_of(definition), definition.summary
        if not score:  # the direction of its own score is known, which spares the random play that guesses it
            spec = spec.model_copy(update={"lower_is_better": definition.score.lower_is_better})
    source = Source(reference=name, name=name, spec=spec, root=_HERE, score=score, declared_only=True)
    game = discover.load(source)
    facts = {field.name: getattr(game, field.name) for field in fields(game)}
    return replace(_HostedGame(**facts), summary=summary)


KIND = Kind(_load, lambda: (*_FOLDERS, *(name + _PIXELS for name in builtin.names())))
