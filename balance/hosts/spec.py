"""Where a user's game is on disk, and its spec: a TOML file that corrects what balance guesses about it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from balance import files
from balance.game.protocol import DEFAULT_TIMEOUT
from balance.game.user_game import UserSource
from balance.params import Value
from balance.workspace import inside

FORMAT_VERSION = 1
_Presses = Annotated[list[str], Field(min_length=1, max_length=10)]
_in_copy: dict[object, Any] = {}  # the last project, which every episode asks for


class ParamSpec(files.Spec):
    """A spec's entry for a parameter: it picks a number by `name`, or by its value and place in the code."""

    name: str | None = None
    number: float | None = None
    code: str | None = None  # some of the text of the number's line
    line: int | None = None
    file: str | None = None
    default: Value | None = None
    type: Literal["int", "float"] | None = None
    low: float | None = None
    high: float | None = None
    unit: str = ""
    help: str = ""


class HostSpec(files.Spec):
    """The TOML spec of an unedited game, which docs/pygame.md describes. What it leaves out is guessed."""

    format_version: int = FORMAT_VERSION
    script: str
    title: str | None = None
    folder: str | None = None
    args: list[str] = Field(default_factory=list, max_length=100)
    answers: list[str] = Field(default_factory=list, max_length=100)
    start: list[str] | None = Field(None, max_length=100)
    actions: list[str] | None = Field(None, min_length=1, max_length=2000)
    money: str | None = Field(None, max_length=1000)
    options: dict[str, _Presses] = Field(default_factory=dict, max_length=100)
    upgrades: dict[str, _Presses] = Field(default_factory=dict, max_length=100)
    chores: list[str] | None = Field(None, max_length=20)
    next_wave: str | None = Field(None, max_length=100)
    score: str | None = Field(None, max_length=1000)
    over: str | None = Field(None, max_length=1000)
    won: str | None = Field(None, max_length=1000)
    stage: str | None = Field(None, max_length=1000)
    recording: str | None = None
    frames_per_step: int | None = Field(None, ge=1, le=1000)
    observation: Literal["things", "pixels"] | None = None
    avatar: str | None = None
    ignore: list[str] = Field(default_factory=list, max_length=200)
    see: list[str] = Field(default_factory=list, max_length=200)
    draw: bool | None = None
    score_unit: str = ""
    lower_is_better: bool = False
    win_score: float | None = None
    max_steps: int | None = Field(None, ge=1)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0)
    scripted: str | None = None
    params: dict[str, ParamSpec] = Field(default_factory=dict)
    presets: dict[str, files.ByName] = Field(default_factory=dict)

    @field_validator("over", "won", "stage", mode="before")
    @classmethod
    def _false_means_never(cls, over: Any) -> Any:
        return "False" if over is False else over

    @field_validator("observation", mode="before")
    @classmethod
    def _in_any_case(cls, word: Any) -> Any:
        return word.strip().casefold() if isinstance(word, str) else word


@dataclass(frozen=True, kw_only=True)
class Project(UserSource):
    """Where a user's game is on disk, and the settings from its TOML spec."""

    name: str
    spec: HostSpec
    spec_folder: Path  # where the spec's paths start
    entry: str  # the file to run, from `root`, which is the folder of the game's source

    @cached_property
    def path(self) -> Path:
        """The file to run."""
        return self.root / self.entry

    def in_copy(self) -> Self:
        """Return this project with its paths pointing into the private copy of the game's folder."""
        if (key := (self.root, self.entry, self.score, id(self.spec))) not in _in_copy:
            _in_copy.clear()
            _in_copy[key] = replace(self, root=inside(self.root), spec_folder=inside(self.spec_folder))
        return _in_copy[key]

    @property
    def spec_name(self) -> str:
        """How messages refer to the game's TOML spec: by its path, or by the command that would write one."""
        if self.reference.lower().endswith(".toml"):
            return self.reference
        return f"the spec that `balance init {self.reference}` writes"


def read_spec(reference: str) -> tuple[HostSpec, Path]:
    """Return the TOML spec that `--game` names, and the folder that the spec's paths are relative to.

    If `--game` names a script, return a default spec and the working directory.
    """
    if not reference.lower().endswith(".toml"):
        return HostSpec(script=reference.strip()), Path.cwd()
    path = Path(reference).expanduser()
    return files.read_spec(HostSpec, path, FORMAT_VERSION), path.resolve().parent
