"""How to train: the named settings, and the user's own file."""

from pathlib import Path
from typing import Any

from pydantic import Field

from balance import files
from balance.builtin.game import Game
from balance.errors import pick

FORMAT_VERSION = 1
NAMES = ("tuned", "thesis")


class Settings(files.Spec):
    steps: int = Field(gt=0, le=10**11)
    envs: int = Field(gt=0, le=8192)
    recipe: str
    max_steps: int = Field(10_000, gt=0)  # of a training episode
    normalise_reward: bool = False
    anneal: bool = False  # lower the learning rate linearly to zero
    checks: int = Field(20, gt=0, le=1000)  # times that the agent is scored, to keep the best
    check_episodes: int = Field(24, gt=0, le=100_000)
    sb3: dict[str, Any] = Field(default_factory=dict)  # arguments of the algorithm's class


def load(game: Game, algorithm: str, name: files.PathLike) -> Settings:
    """Named settings, or a TOML file of changes to the ones that it `extends` (`tuned` unless it says)."""
    path = Path(name)
    if path.suffix.lower() != ".toml":
        return files.validate(Settings, _named(game, algorithm, str(name)), name)
    table = {key.casefold().replace("-", "_"): value for key, value in files.read_toml(path).items()}
    files.require_version(path, table.pop("format_version", None), FORMAT_VERSION)
    if str(table.get("recipe")).lower().endswith(".toml"):
        table["recipe"] = str(path.parent / table["recipe"])
    base = _named(game, algorithm, str(table.pop("extends", "tuned")))
    return files.validate(Settings, merged(base, table), path)


def _named(game: Game, algorithm: str, name: str) -> dict[str, Any]:
    if pick("settings", name, NAMES, ", or a .toml file") == "thesis":
        return files.read_toml(Path(__file__).with_name("settings.toml"))["thesis"]
    tables = files.read_toml(game.folder / "training.toml")
    return merged(tables["all"], tables[algorithm])


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`changes` laid over `base`, table by table, so that changing one key keeps its siblings."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_tables else value
    return result
