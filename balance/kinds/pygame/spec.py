"""What `--game` says of a pygame script: a file, a folder, a module, or a TOML spec."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from balance import files, kinds
from balance.errors import InputError
from balance.game.protocol import DEFAULT_TIMEOUT
from balance.params import Value
from balance.workspace import inside

FORMAT_VERSION = 1
_ENTRY_FILES = ("__main__.py", "main.py")
_in_copy: dict[object, "Script"] = {}  # the last, which every episode asks for


class ParamSpec(files.Spec):
    """A parameter in a spec: one that was found, under its own name or as `name`, or else a bare number."""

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


class ScriptSpec(files.Spec):
    """A script's TOML file, which docs/pygame.md describes. Whatever it leaves out is guessed."""

    format_version: int = FORMAT_VERSION
    script: str
    title: str | None = None
    folder: str | None = None
    args: list[str] = Field(default_factory=list, max_length=100)
    start: list[str] | None = Field(None, max_length=100)
    actions: list[str] | None = Field(None, min_length=1, max_length=200)
    score: str | None = Field(None, max_length=1000)
    over: str | None = Field(None, max_length=1000)
    frames_per_step: int | None = Field(None, ge=1, le=1000)
    observation: Literal["things", "pixels"] | None = None
    avatar: str | None = None
    ignore: list[str] = Field(default_factory=list, max_length=200)
    draw: bool | None = None
    score_unit: str = ""
    lower_is_better: bool = False
    win_score: float | None = None
    max_steps: int | None = Field(None, ge=1)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0)
    scripted: str | None = None
    params: dict[str, ParamSpec] = Field(default_factory=dict)
    presets: dict[str, files.ByName] = Field(default_factory=dict)

    @field_validator("over", mode="before")
    @classmethod
    def _false_means_never(cls, over: Any) -> Any:
        return "False" if over is False else over

    @field_validator("observation", mode="before")
    @classmethod
    def _in_any_case(cls, word: Any) -> Any:
        return word.strip().casefold() if isinstance(word, str) else word


@dataclass(frozen=True)
class Script:
    """Where a script is."""

    reference: str  # as given to --game
    name: str
    spec: ScriptSpec
    spec_folder: Path  # where the spec's paths start
    root: Path  # that its imports start from
    entry: str  # the file to run, from the root
    package: str = ""  # that holds it, if it is run as `python -m` would
    score: str | None = None  # as given to --score

    @cached_property
    def path(self) -> Path:
        """The file to run."""
        return self.root / self.entry

    def in_copy(self) -> "Script":
        """This script, as a child process finds it."""
        if (key := (self.root, self.entry, self.score, id(self.spec))) not in _in_copy:
            _in_copy.clear()
            _in_copy[key] = replace(self, root=inside(self.root), spec_folder=inside(self.spec_folder))
        return _in_copy[key]

    @property
    def spec_name(self) -> str:
        """Where the user can correct a guess, in words."""
        if self.reference.lower().endswith(".toml"):
            return self.reference
        return f"the spec that `balance init {self.reference}` writes"


def recognises(reference: str) -> bool:
    """Whether `--game` names a script. None of the user's code is run."""
    path = Path(reference.strip()).expanduser()
    if path.suffix.lower() == ".toml":
        return path.is_file() and "script" in map(str.casefold, files.read_toml(path))
    if path.suffix.lower() in (".py", ".pyw"):
        return True
    if not reference.strip() or reference.strip().casefold() in kinds.names():
        return False
    return bool(_entry_in(path) or _find_module(reference.strip(), Path.cwd()))


def read(reference: str, score: str | None) -> Script:
    """The script that `--game` names. None of the user's code is run."""
    spec, folder = ScriptSpec(script=reference.strip()), Path.cwd()
    if reference.lower().endswith(".toml"):
        spec_path = Path(reference).expanduser()
        spec, folder = files.read_spec(ScriptSpec, spec_path, FORMAT_VERSION), spec_path.resolve().parent
    path = folder / Path(spec.script).expanduser()
    is_file = path.suffix.lower() in (".py", ".pyw")
    path = path if is_file else _entry_in(path) or _find_module(spec.script, folder) or path
    if not path.is_file():
        raise InputError(f"There is no file {spec.script}. Check the path.")
    path = path.resolve()
    root = path.parent
    package: list[str] = []
    if not is_file or "from ." in path.read_text("utf-8", "replace"):
        while (root / "__init__.py").is_file() or (not package and path.name == "__main__.py"):
            root, package = root.parent, [root.name, *package]
    name = path.parent.name if path.name in _ENTRY_FILES else path.stem
    entry = path.relative_to(root).as_posix()
    return Script(reference, name, spec, folder, root, entry, ".".join(package), score)


def _entry_in(folder: Path) -> Path | None:
    try:
        return next((folder / name for name in _ENTRY_FILES if (folder / name).is_file()), None)
    except OSError:  # no path at all, as with too long a name
        return None


def _find_module(name: str, folder: Path) -> Path | None:
    """The file that `python -m` would run, if it or its package mentions pygame. Nothing is imported."""
    found, search_path = None, [str(folder), *sys.path]
    for part in name.split("."):
        found = PathFinder.find_spec(part, search_path) if part.isidentifier() else None
        if found is None:
            return None
        search_path = list(found.submodule_search_locations or ())
    if search_path:
        entry, others = _entry_in(Path(search_path[0])), Path(search_path[0]).rglob("*.py")
    else:
        entry = Path(found.origin) if found and found.origin and found.origin.endswith(".py") else None
        others = entry.parent.glob("*.py") if entry and "." in name else iter([entry] if entry else [])  # type: ignore[assignment]
    return entry if entry and any(b"pygame" in path.read_bytes() for path in others) else None
