"""Reading `--game` for a Gymnasium or PettingZoo game: `gym:ID`, `file.py:Class` or a TOML file (spec)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import gymnasium
from pydantic import Field, model_validator

from balance import files, usercode
from balance.errors import InputError, pick
from balance.game.protocol import DEFAULT_TIMEOUT
from balance.game.seats import WINS
from balance.game.user_game import UserSource
from balance.params import Value
from balance.schema import RESERVED

FORMAT_VERSION = 1
PLACES = ("argument", "attribute", "constant", "option", "setter")


class ParamSpec(files.Spec):
    """A parameter as declared in a game's TOML file: its bounds, and where in the game it is set.

    If no argument, attribute or other target is given, one with the parameter's own name is looked for.
    """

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
    lower_is_better: bool | None = None  # None: guessed from the reward
    win_score: float | None = None
    place: dict[str, str] = Field(default_factory=dict, max_length=2)  # a metric's name to an attribute
    step_seconds: float | None = Field(None, gt=0)
    controls: str | None = None
    max_steps: int | None = Field(None, ge=1)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0)
    scripted: str | None = None
    turn_based: bool | None = None  # None: guessed from its masks, seats and frame rate
    action_names: list[str] = Field(default_factory=list)
    action_groups: dict[str, list[str | int]] = Field(default_factory=dict)
    info: list[str] = Field(default_factory=list, max_length=100)  # keys to keep that random play misses
    params: dict[str, ParamSpec] = Field(default_factory=dict)
    presets: dict[str, files.ByName] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _two_places(self) -> "GameSpec":
        names = self.place.keys()
        if len(names) == 1 or not all(map(str.isidentifier, names)) or names & {*RESERVED, "reward"}:
            raise InputError('[place] takes two names of your own, as in x = "player.x" and y = "player.y"')
        return self


@dataclass(frozen=True, kw_only=True)
class Source(UserSource):
    """Where a Gymnasium or PettingZoo game comes from."""

    spec: GameSpec
    name: str
    registered: Any = None  # the Gymnasium entry, if the calling program registered the game itself
    declared_only: bool = False  # whether it has no parameters but its spec's

    @property
    def gym_id(self) -> str | None:
        """The ID after `gym:` for a game in Gymnasium's registry, and otherwise None."""
        return _gym_id(self.spec.env)

    @property
    def score_is_chosen(self) -> bool:
        """Whether the user said what counts as the score, by `--score` or in the game's TOML file."""
        return bool(self.score) or "score" in self.spec.model_fields_set

    @property
    def score_key(self) -> str:
        """The score that was asked for: return, steps, wins or info.KEY. Raises InputError for any other."""
        key = (self.score or self.spec.score).strip()
        if key[:5].lower() == "info.":
            return f"info.{key[5:]}"
        return WINS if key.casefold() == WINS else pick("score", key, ("return", "steps"), ", or info.KEY")


def _gym_id(reference: str) -> str | None:
    return reference[4:].strip() if reference[:4].lower() == "gym:" else None


def read(reference: str, score: str | None) -> Source:
    """Parse `--game` into a `Source`: the env's name, folder and settings. No code of the user's runs."""
    if reference.lower().endswith(".toml"):
        spec = files.read_spec(GameSpec, Path(reference), FORMAT_VERSION)
        root = Path(reference).resolve().parent
    else:
        env, root = usercode.anchored(reference) if _gym_id(reference) is None else (reference, Path.cwd())
        spec = GameSpec(env=env)
    gym_id = _gym_id(spec.env)
    name = usercode.label(spec.env) if gym_id is None else gym_id.rpartition(":")[2]
    registered = gymnasium.registry.get(gym_id) if gym_id else None
    return Source(reference=reference, score=score, root=root, spec=spec, name=name, registered=registered)
