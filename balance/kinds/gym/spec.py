"""What `--game` says of a user's game: a reference to it, or a TOML spec."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import gymnasium
from pydantic import Field, model_validator

from balance import files, usercode
from balance.errors import InputError
from balance.game.protocol import DEFAULT_TIMEOUT
from balance.params import Value
from balance.schema import RESERVED

FORMAT_VERSION = 1
PLACES = ("argument", "attribute", "constant", "option", "setter")


class ParamSpec(files.Spec):
    """A parameter in a spec. It names at most one place; with none, it is found by its own name."""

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
        if len(places := [place for place in PLACES if getattr(self, place)]) > 1:
            raise InputError(f"It has both {places[0]} and {places[1]}. Keep one")
        return self


class GameSpec(files.Spec):
    """A game's TOML file, which docs/your-game.md describes."""

    format_version: int = FORMAT_VERSION
    env: str
    title: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict)
    wrappers: list[str] = Field(default_factory=list)
    score: str = "return"
    score_unit: str = ""
    lower_is_better: bool | None = None  # None: as the reward shows
    win_score: float | None = None
    place: dict[str, str] = Field(default_factory=dict, max_length=2)  # a metric's name to an attribute
    step_seconds: float | None = Field(None, gt=0)
    controls: str | None = None
    max_steps: int | None = Field(None, ge=1)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0)
    scripted: str | None = None
    turn_based: bool | None = None  # None: as its masks, seats and frame rate show
    action_names: list[str] = Field(default_factory=list)
    action_groups: dict[str, list[str | int]] = Field(default_factory=dict)
    info: list[str] = Field(
        default_factory=list, max_length=100
    )  # numbers to keep that random play never sees
    params: dict[str, ParamSpec] = Field(default_factory=dict)
    presets: dict[str, files.ByName] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _two_places(self) -> "GameSpec":
        names = self.place.keys()
        if len(names) == 1 or not all(map(str.isidentifier, names)) or names & {*RESERVED, "reward"}:
            raise InputError('[place] takes two names of your own, as in x = "player.x" and y = "player.y"')
        return self


@dataclass(frozen=True)
class Source:
    """Where a game comes from."""

    reference: str  # as given to --game
    name: str
    spec: GameSpec
    root: Path  # where the spec's paths start
    score: str | None  # as given to --score
    registered: Any = None  # the Gymnasium entry, if the calling program registered the game itself
    declared_only: bool = False  # whether it has no parameters but its spec's

    @property
    def gym_id(self) -> str | None:
        """What follows `gym:`, if the game is in Gymnasium's registry."""
        return _gym_id(self.spec.env)


def _gym_id(reference: str) -> str | None:
    return reference[4:].strip() if reference[:4].lower() == "gym:" else None


def read(reference: str, score: str | None) -> Source:
    """The source that `--game` names. None of the user's code is run."""
    if reference.lower().endswith(".toml"):
        spec = files.read_spec(GameSpec, Path(reference), FORMAT_VERSION)
        root = Path(reference).resolve().parent
    else:
        env, root = usercode.anchored(reference) if _gym_id(reference) is None else (reference, Path.cwd())
        spec = GameSpec(env=env)
    gym_id = _gym_id(spec.env)
    if gym_id is None:
        return Source(reference, usercode.label(spec.env), spec, root, score)
    return Source(reference, gym_id.rpartition(":")[2], spec, root, score, gymnasium.registry.get(gym_id))
