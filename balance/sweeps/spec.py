"""What a user asks of a sweep, from flags, Python or a TOML file."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from balance import files
from balance.envs.own import spec as own
from balance.errors import InputError, pick
from balance.params import set_flags, show
from balance.seeds import MAX_EPISODES, MAX_SEED
from balance.sweeps.samples import METHODS

FORMAT_VERSION = 1


def _names(given: Any) -> Any:
    items = given if isinstance(given, list | tuple) else [given]
    return [str(item) if isinstance(item, Path) else item for item in items]


Names = Annotated[list[str], BeforeValidator(_names)]


class Choices(files.Spec):
    """What every command that plays episodes can be told."""

    game: str
    set: files.ByName = Field(default_factory=dict)
    agents: Names = Field(default_factory=lambda: ["ppo"])
    players: Names = Field(default_factory=lambda: ["perfect"])
    opponent: Annotated[str | None, BeforeValidator(lambda name: _names(name)[0])] = None
    max_steps: int | None = Field(None, ge=1, le=10**9)
    seed: int = Field(0, ge=0, le=MAX_SEED)
    actions: str = "deterministic"
    path: str | None = None
    score: str | None = None
    timeout: float | None = Field(None, gt=0)
    workers: int | None = None


class Playing(Choices):
    """With what only the person who runs it may decide, and so no file can."""

    allow_pickle: bool = False
    ray_address: str | None = None
    fresh: bool = False


class SweepFile(Choices):
    format_version: int = FORMAT_VERSION
    params: files.ByName
    episodes: int = Field(100, ge=1, le=MAX_EPISODES)
    samples: int | None = Field(None, ge=2, le=100_000)
    sampler: str | None = None
    out: str | None = None


class SweepSpec(SweepFile, Playing):
    @property
    def method(self) -> str:
        return pick("sampler", self.sampler or "sobol", METHODS)

    @property
    def command(self) -> str:
        """The command that gives the same result, wherever it is written and however many workers play."""
        words = ["balance", "sweep", "--game", self.game]
        for name, values in self.params.items():
            listed = isinstance(values, list | tuple | range | np.ndarray)
            words += ["--param", name, ",".join(map(show, values)) if listed else show(values)]
        words += set_flags(self.set)
        for field in (
            "agents",
            "players",
            "opponent",
            "episodes",
            "max_steps",
            "seed",
            "actions",
            "path",
            "score",
            "samples",
            "sampler",
            "timeout",
        ):
            value = getattr(self, field)
            if value != type(self).model_fields[field].get_default(call_default_factory=True):
                flag = "--" + (field[:-1] if isinstance(value, list) else field.replace("_", "-"))
                words += [word for item in _names(value) for word in (flag, str(item))]
        return shlex.join(words + ["--allow-pickle"] * self.allow_pickle)


def gather(path: files.PathLike | None, given: dict[str, Any]) -> SweepSpec:
    """The spec in `path`, if any, with whatever else is `given` laid over it."""
    given = {key: value for key, value in given.items() if value is not None}
    table = _read(Path(path)) if path else {}
    for key in ("params", "set"):
        if key in table and isinstance(given.get(key), dict):
            other = table.get("set" if key == "params" else "params", {})
            for name in given[key]:
                other.pop(name, None)
            given[key] = table[key] | given[key]
    table |= given
    if "game" not in table:
        raise InputError("No game is given. Add --game NAME; `balance games` lists them.")
    if not table.get("params"):
        raise InputError(
            "No parameter is given to sweep. Add --param NAME VALUES; "
            f"`balance games {table['game']}` lists them."
        )
    return files.validate(SweepSpec, table, "Sweep")


def _read(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".toml":
        raise InputError(f"'{path}' is not a .toml sweep spec. To name a game, write --game {path}.")
    return anchored(files.read_spec(SweepFile, path, FORMAT_VERSION), path)


def anchored(spec: Choices, path: Path) -> dict[str, Any]:
    """Its table, with inputs found beside the file, so that it works from any folder."""
    named = {key: [files.beside(path, name) for name in getattr(spec, key)] for key in ("agents", "players")}
    table: dict[str, Any] = spec.model_dump() | named | {"game": files.beside(path, spec.game)}
    table["opponent"] = spec.opponent and files.beside(path, spec.opponent)
    for key in {"set", "params"} & table.keys() if not own.is_own(spec.game) else ():
        table[key] = {name: with_files_beside(path, value) for name, value in table[key].items()}
    return table


def with_files_beside(path: Path, given: Any) -> Any:
    """Values of a game of ours, with the levels and pictures among them found from the file's folder."""
    if isinstance(given, list):
        return [with_files_beside(path, item) for item in given]
    if not isinstance(given, str):
        return given
    items = [item.strip() for item in given.split(",")]
    is_file = [bool(re.search(r"\.(txt|png)$|[/\\]", item, re.IGNORECASE)) for item in items]
    found = [str(path.parent / item) if named else item for item, named in zip(items, is_file, strict=True)]
    return ",".join(found) if any(is_file) else given


def playing(command: str, arguments: Mapping[str, Any]) -> Playing:
    """From those of a function's `arguments` that say how to play, where None stands for the default."""
    named = {
        {"agent": "agents", "player": "players"}.get(key, key): value for key, value in arguments.items()
    }
    table = {key: value for key, value in named.items() if key in Playing.model_fields and value is not None}
    return files.validate(Playing, table | {"game": os.fspath(table["game"])}, command)
