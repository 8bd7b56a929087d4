"""What a user asks of a command that plays, from flags, Python or a TOML file."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field

from balance import files, kinds
from balance.command_line import command_line
from balance.params import Value, split_values
from balance.seeds import MAX_SEED

_NOT_REPEATED = {"format_version", "workers", "ray_address", "fresh", "out"}  # they change no score
# The order of the flags in a command. Any others follow, and then --allow-pickle.
_FLAG_ORDER = ["game", "params", "set", "agents", "players", "opponent", "episodes", "max_steps", "seed"]
_FLAG_ORDER += ["actions", "path", "score", "samples", "sampler", "timeout", "minutes"]


def _text(name: Any) -> Any:
    return os.fspath(name) if isinstance(name, os.PathLike) else name


def _texts(names: Any) -> list[Any]:
    return list(map(_text, names if isinstance(names, list | tuple) else [names]))


Name = Annotated[str, BeforeValidator(_text)]  # a name or a path
Names = Annotated[list[str], BeforeValidator(_texts)]  # one name or path, or a list of them
Axes = Mapping[str, Sequence[Value]]  # the values that will be played of each parameter, in order


class PlayOptions(files.Spec):
    """The options, such as game, agents and seed, that can come from a TOML file or a command's arguments."""

    game: Name
    set: files.ByName = Field(default_factory=dict)
    agents: Names = Field(["auto"])
    players: Names = Field(["perfect"])
    opponent: Annotated[str | None, BeforeValidator(lambda name: _texts(name)[0])] = None
    max_steps: int | None = Field(None, ge=1, le=10**9)
    seed: int = Field(0, ge=0, le=MAX_SEED)
    actions: str = "auto"
    path: str | None = None
    score: str | None = None
    timeout: float | None = Field(None, gt=0)
    minutes: float | None = None
    workers: int | None = None

    def anchored(self, path: Path) -> dict[str, Any]:
        """Return the options as a dict, with file names resolved relative to the TOML file at `path`."""
        table: dict[str, Any] = self.model_dump() | {"game": files.beside(path, self.game)}
        table |= {key: [files.beside(path, name) for name in table[key]] for key in ("agents", "players")}
        table["opponent"] = self.opponent and files.beside(path, self.opponent)
        if kinds.is_users(self.game):
            return table
        for key in {"set", "params"} & table.keys():
            table[key] = {
                name: with_files_beside(path, value, key == "params") for name, value in table[key].items()
            }
        return table


class Request(PlayOptions):
    """A command's validated arguments, including those that a TOML file may not set, like `allow_pickle`."""

    command: ClassVar[str]
    pools_agents: ClassVar[bool] = False  # whether several trained agents are combined into one panel
    allow_pickle: bool = False
    ray_address: str | None = None
    fresh: bool = False

    @classmethod
    def of(cls, **arguments: Any) -> Self:
        """Build the request from a public function's arguments. Raises InputError if any is invalid.

        None stands for the default. `agent` and `player` are taken as `agents` and `players`.
        """
        given = files.without_none(arguments)
        for singular in ("agent", "player"):
            if singular in given and singular not in cls.model_fields:
                given[f"{singular}s"] = given.pop(singular)
        return files.validate(cls, given, cls.command)

    def command_line(self, **overrides: Any) -> str:
        """Return the command line that repeats this request, with only the flags that affect scores."""
        fields = type(self).model_fields
        names = [name for name in (*_FLAG_ORDER, *fields) if name in fields and name not in _NOT_REPEATED]
        names.sort(key=lambda name: name == "allow_pickle")
        arguments = {name: getattr(self, name) for name in names}
        arguments["set"] = {name: str(value) for name, value in self.set.items()}  # so that 1.0 stays 1.0
        changed = {name: value for name, value in arguments.items() if value != fields[name].default}
        return command_line(self.command, **changed | overrides)


def with_files_beside(path: Path, values: Any, is_swept: bool = False) -> Any:
    """Return parameter values, with level and picture file names resolved from the folder holding `path`."""
    if isinstance(values, list):
        return [with_files_beside(path, item) for item in values]
    if not isinstance(values, str) or not re.search(r'\.(txt|png)\s*([,;"]|$)|[/\\]', values, re.IGNORECASE):
        return values
    if is_swept:
        return with_files_beside(path, split_values(str(path), values))
    return str(path.parent / values.strip())
