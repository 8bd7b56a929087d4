"""Training hyperparameters, from a named preset such as `tuned` or from the user's TOML file."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator, model_validator

from balance import files
from balance.envs import recipes
from balance.errors import InputError, pick
from balance.game.protocol import Game
from balance.schema import DEFAULTS
from balance.training.encoding import encoders_for

FORMAT_VERSION = 1
NAMES = ("tuned", "sb3", "thesis")
_OF_THE_GAME = ("recipe", "max_steps", "frames", "opponents")
_OPPONENTS: Any = {"past": 0.8, "scripted": 0.15, "idle": 0.05}
_Convolution = tuple[PositiveInt, PositiveInt, PositiveInt]  # filters, size and stride
_NATURE = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # stable-baselines3's own
_MOST = dict.fromkeys(("n_steps", "batch_size"), 10**7) | {"buffer_size": 10**9}
_MOST |= dict.fromkeys(("n_epochs", "gradient_steps", "n_critic_updates"), 10**5)
_MOST |= dict.fromkeys(("net_arch", "pi", "vf", "lstm_hidden_size", "convolutions"), 16_384)


class Settings(files.Spec):
    """The settings of one training, which docs/training.md describes."""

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
    # How pictures are seen: how many at once, then the convolutions, then the units after them.
    frames: int = Field(2, gt=0, le=16)
    convolutions: list[_Convolution] = Field(_NATURE, min_length=1, max_length=12)
    features: int = Field(512, gt=0, le=8192)
    sb3: dict[str, Any] = Field(default_factory=dict)  # arguments of the algorithm's class

    @model_validator(mode="after")
    def _within_limits(self) -> "Settings":
        """Refuse sizes at which a training would run out of memory or never end."""
        sizes = {name.rpartition(".")[2].casefold(): value for name, value in files.dotted(self.sb3).items()}
        sizes["convolutions"] = [size for layer in self.convolutions for size in layer]
        for name, most in _MOST.items():
            values = sizes[name] if isinstance(sizes.get(name), list) else [sizes.get(name)]
            if any(isinstance(value, int | float) and value > most for value in values):
                raise InputError(f"{name} is over the limit of {most:,}. Lower it")
        return self

    @field_validator("opponents")
    @classmethod
    def _someone(cls, shares: dict[str, float]) -> dict[str, float]:
        if not sum(shares.values()):
            raise InputError("Give some opponent a share above zero")
        return shares


def load(game: Game, algorithm: str, name: files.PathLike) -> Settings:
    """Return the preset of that name, or a TOML file's settings applied on top of those that it extends."""
    path = Path(name)
    if path.suffix.lower() != ".toml":
        return files.validate(Settings, _named(game, algorithm, str(name)), name)
    table = {key.casefold().replace("-", "_"): value for key, value in files.read_toml(path).items()}
    files.require_version(path, table.pop("format_version", None), FORMAT_VERSION)
    if str(table.get("recipe")).lower().endswith(".toml"):
        table["recipe"] = str(path.parent / table["recipe"])
    base = _named(game, algorithm, str(table.pop("extends", "tuned")))
    return files.validate(Settings, files.merged(base, table), path)


def _named(game: Game, algorithm: str, name: str) -> dict[str, Any]:
    general = files.read_toml(DEFAULTS / "training.toml")
    tables = files.read_toml(game.folder / "training.toml")
    if (name := pick("settings", name, NAMES, ", or a .toml file")) != "tuned":
        table = files.read_toml(Path(__file__).with_name("settings.toml"))[name]
        has_recipe = table.get("recipe") in recipes.names(game)
        return table if has_recipe else table | {"recipe": tables["all"]["recipe"]}
    kept = {}
    if algorithm not in tables:  # not tuned for this game, so it trains as on anyone's
        kept = {key: value for key, value in tables["all"].items() if key in _OF_THE_GAME}
        tables, kept["normalise_observations"] = general, False
    settings = files.merged(tables["all"], tables[algorithm]) | kept
    if "images" in tables and any(encoder.image for encoder in encoders_for(game.spaces)):
        for_images = files.merged(tables["images"]["all"], tables["images"].get(algorithm, {}))
        return files.merged(settings, for_images)
    return settings
