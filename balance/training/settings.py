"""How to train: the named settings, and the user's own file."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from balance import files
from balance.envs import own, recipes
from balance.errors import InputError, pick
from balance.evaluation.games import AnyGame
from balance.training.encoding import encoders_for

FORMAT_VERSION = 1
NAMES = ("tuned", "sb3", "thesis")
_OF_THE_GAME = ("recipe", "max_steps", "frames", "opponents")
_OPPONENTS: Any = {"past": 0.8, "scripted": 0.15, "idle": 0.05}
_NATURE = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # stable-baselines3's own


class Settings(files.Spec):
    steps: int = Field(gt=0, le=10**11)
    envs: int = Field(gt=0, le=8192)
    recipe: str
    max_steps: int = Field(10_000, gt=0)  # of a training episode
    normalise_reward: bool = False
    normalise_observations: bool = False
    anneal: bool = False  # lower the learning rate linearly to zero
    checks: int = Field(20, gt=0, le=1000)  # times that the agent is scored, to keep the best
    check_episodes: int = Field(24, gt=0, le=100_000)
    # In a game for two, the shares of training that are played against each kind of opponent.
    opponents: dict[Literal["past", "scripted", "idle"], NonNegativeFloat] = _OPPONENTS
    # How pictures are seen: how many at once, then filters, size and stride of each convolution, then units.
    frames: int = Field(2, gt=0, le=16)
    convolutions: list[tuple[PositiveInt, PositiveInt, PositiveInt]] = Field(
        _NATURE, min_length=1, max_length=12
    )
    features: int = Field(512, gt=0, le=8192)
    sb3: dict[str, Any] = Field(default_factory=dict)  # arguments of the algorithm's class

    @field_validator("opponents")
    @classmethod
    def _someone(cls, shares: dict[str, float]) -> dict[str, float]:
        if not sum(shares.values()):
            raise InputError("Give some opponent a share above zero")
        return shares


def load(game: AnyGame, algorithm: str, name: files.PathLike) -> Settings:
    """Named settings, or a TOML file of changes to the ones that it `extends` (`tuned` unless it says)."""
    path = Path(name)
    if path.suffix.lower() != ".toml":
        return files.validate(Settings, _named(game, algorithm, str(name)), name)
    table = {key.casefold().replace("-", "_"): value for key, value in files.read_toml(path).items()}
    files.require_version(path, table.pop("format_version", None), FORMAT_VERSION)
    if str(table.get("recipe")).lower().endswith(".toml"):
        table["recipe"] = str(path.parent / table["recipe"])
    base = _named(game, algorithm, str(table.pop("extends", "tuned")))
    return files.validate(Settings, files.merged(base, table), path)


def _named(game: AnyGame, algorithm: str, name: str) -> dict[str, Any]:
    general = files.read_toml(Path(own.__file__).with_name("training.toml"))
    tables = files.read_toml(game.folder / "training.toml")
    if (name := pick("settings", name, NAMES, ", or a .toml file")) != "tuned":
        table = files.read_toml(Path(__file__).with_name("settings.toml"))[name]
        recipe = (
            table.get("recipe") if table.get("recipe") in recipes.names(game) else tables["all"]["recipe"]
        )
        return table | {"recipe": recipe}
    kept = {}
    if algorithm not in tables:  # not tuned for this game, so it trains as on anyone's
        kept = {key: value for key, value in tables["all"].items() if key in _OF_THE_GAME}
        tables, kept["normalise_observations"] = general, False
    settings = files.merged(tables["all"], tables[algorithm]) | kept
    if "images" in tables and any(encoder.image for encoder in encoders_for(game.spaces)):
        settings = files.merged(
            settings, files.merged(tables["images"]["all"], tables["images"].get(algorithm, {}))
        )
    return settings
