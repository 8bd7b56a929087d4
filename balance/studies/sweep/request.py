"""What a user asks of a sweep, from flags, Python or a TOML file."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field

from balance import files
from balance.errors import InputError, pick
from balance.planning.request import Name, PlayOptions, Request
from balance.seeds import MAX_EPISODES
from balance.studies.sweep.samples import METHODS

FORMAT_VERSION = 1


class _SweepFile(PlayOptions):
    format_version: int = FORMAT_VERSION
    params: files.ByName
    episodes: int = Field(100, ge=1, le=MAX_EPISODES)
    samples: int | None = Field(None, ge=2, le=100_000)
    sampler: str | None = None
    out: Name | None = None


class SweepRequest(_SweepFile, Request):
    """The arguments of `sweep`."""

    command = "sweep"

    @classmethod
    def from_spec(cls, spec: files.PathLike | None, **arguments: Any) -> Self:
        """Build the request from the TOML file `spec`, if one is given, overridden by the arguments."""
        arguments, table = files.without_none(arguments), _read(Path(spec)) if spec else {}
        for key, other in (("params", "set"), ("set", "params")):
            if key in table and isinstance(arguments.get(key), dict):
                table[other] = {
                    name: item for name, item in table[other].items() if name not in arguments[key]
                }
                arguments[key] = table[key] | arguments[key]
        table |= arguments
        if "game" not in table:
            raise InputError("No game is given. Add --game NAME; `balance games` lists them.")
        if not table.get("params"):
            raise InputError(
                "No parameter is given to sweep. Add --param NAME VALUES; "
                f"`balance games {table['game']}` lists them."
            )
        return files.validate(cls, table, "Sweep")

    @property
    def method(self) -> str:
        """The sampler's name. Raises InputError if it is unknown."""
        return pick("sampler", self.sampler or "sobol", METHODS)


def _read(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".toml":
        raise InputError(f"'{path}' is not a .toml sweep spec. To name a game, write --game {path}.")
    spec = files.read_spec(_SweepFile, path, FORMAT_VERSION)
    left_open = {"players"} - spec.model_fields_set  # unset, so that the casual player may be added
    return {key: value for key, value in spec.anchored(path).items() if key not in left_open}
