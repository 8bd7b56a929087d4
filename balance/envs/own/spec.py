"""What `--game` says of a user's game: a reference to it, or a TOML spec."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from balance import files, usercode
from balance.errors import InputError
from balance.params import Value
from balance.schema import RESERVED

FORMAT_VERSION = 1
DEFAULT_TIMEOUT = 5.0
PLACES = ("argument", "attribute", "constant", "option", "setter")


class ParamSpec(files.Spec):
    """At most one of the five places. With none, the parameter is found by its own name."""

    argument: str | None = None
    attribute: str | None = None
    constant: str | None = None
    option: str | None = None
    setter: str | None = None
    default: Value | None = None
    type: Literal["int", "float", "bool", "str"] | None = None
    low: float | None = None
    high: float | None = None
    unit: str = ""
    help: str = ""

    @model_validator(mode="after")
    def _one_place(self) -> "ParamSpec":
        if len(given := [place for place in PLACES if getattr(self, place)]) > 1:
            raise InputError(f"It has both {given[0]} and {given[1]}. Keep one")
        return self


class GameSpec(files.Spec):
    format_version: int = FORMAT_VERSION
    env: str
    title: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict)
    wrappers: list[str] = Field(default_factory=list)
    score: str = "return"
    score_unit: str = ""
    win_score: float | None = None
    place: dict[str, str] = Field(default_factory=dict, max_length=2)  # a metric's name to an attribute
    step_seconds: float | None = Field(None, gt=0)
    controls: str | None = None
    max_steps: int | None = Field(None, ge=1)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0)
    scripted: str | None = None
    params: dict[str, ParamSpec] = Field(default_factory=dict)
    presets: dict[str, files.ByName] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _two_places(self) -> "GameSpec":
        names = self.place.keys()
        if len(names) == 1 or not all(
            name.isidentifier() and name not in (*RESERVED, "reward") for name in names
        ):
            raise InputError('[place] takes two names of your own, as in x = "player.x" and y = "player.y"')
        return self


@dataclass(frozen=True)
class Hosting:
    """Of a game that ships with balance."""

    summary: str
    folder: str = ""  # under the source's root, with its own recipes and training settings
    starts_slowly: bool = False  # at values that it has not just played


@dataclass(frozen=True)
class Source:
    given: str  # what --game was given
    spec: GameSpec
    root: Path  # where the spec's paths start
    score: str | None  # what --score was given
    registered: Any = None  # the Gymnasium entry, if the calling program registered the game itself
    hosting: Hosting | None = None

    @property
    def gym_id(self) -> str | None:
        return self.spec.env[4:].strip() if self.spec.env[:4].lower() == "gym:" else None

    @property
    def name(self) -> str:
        if self.hosting:
            return self.given
        if self.gym_id is not None:
            return self.gym_id.rpartition(":")[2]
        place, name = usercode.split(self.spec.env)
        return f"{Path(place).stem if place.lower().endswith('.py') else place}.{name}"


def is_own(given: str) -> bool:
    return ":" in given or given.lower().endswith((".toml", ".py"))


def read(given: str, score: str | None) -> Source:
    if given.lower().endswith(".toml"):
        spec, root = files.read_spec(GameSpec, Path(given), FORMAT_VERSION), Path(given).resolve().parent
    else:
        reference, root = (given, Path.cwd()) if given[:4].lower() == "gym:" else usercode.anchored(given)
        spec = GameSpec(env=reference)
    source = Source(given, spec, root, score)
    if source.gym_id is None:
        usercode.split(spec.env)
    entry = sys.modules["gymnasium"].registry.get(source.gym_id) if "gymnasium" in sys.modules else None
    return Source(given, spec, root, score, entry)
