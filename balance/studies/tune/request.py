"""What a user asks of `tune`, from flags, Python or a TOML file."""

from pathlib import Path
from typing import Any

from pydantic import Field

from balance import files
from balance.errors import InputError, pick
from balance.planning.request import Names, Request
from balance.seeds import MAX_SEED

FORMAT_VERSION = 1
_OF_TRAINING = ["algo", "steps", "settings", "recipe", "terms", "player", "vary", "objective"]
_OF_TRAINING += ["space", "rewards"]
_OF_DESIGN = ("agent", "win_score", "tolerance", "designs")
_PATHS = ("game", "settings", "recipe", "terms", "player", "agent")
# A spec file must not set the other options of a request, least of all `allow_pickle`.
_NOT_IN_FILES = {"name", *Request.model_fields} - {"game", "set", "score", "seed", "workers"}


class TuneRequest(Request):
    """The arguments of `tune`. With `targets` it tunes the game's values, and else an agent's training."""

    command = "tune"
    format_version: int = FORMAT_VERSION
    name: str = ""  # of the spec file
    trials: int | None = Field(None, ge=1, le=100_000)
    seed: int = Field(0, ge=0, le=MAX_SEED // 10**6 - 1)
    params: files.ByName = Field(default_factory=dict)
    episodes: int | None = Field(None, ge=4, le=10_000)  # that judge a trial
    prune: bool = True
    out: str | None = None

    algo: str = "ppo"
    steps: int | None = Field(None, ge=1000)
    settings: str = "tuned"
    recipe: str | None = None
    terms: str | None = None
    player: str = "perfect"
    vary: Names | None = None
    objective: str = "score"
    space: dict[str, Any] = Field(default_factory=dict)
    rewards: dict[str, Any] = Field(default_factory=dict)
    finalists: int = Field(2, ge=1, le=10)
    repeats: int = Field(3, ge=2, le=30)

    targets: Names = Field(default_factory=list)
    agent: str = "auto"
    win_score: float | None = None
    tolerance: float = Field(0.1, gt=0, lt=1)
    designs: int = Field(3, ge=1, le=10)


def build_request(path: files.PathLike | None, **arguments: Any) -> TuneRequest:
    """Return the request in the file at `path`, if any, overridden by the arguments that are not None."""
    arguments = {key: str(value) if isinstance(value, Path) else value for key, value in arguments.items()}
    table = files.merged(_read(Path(path)) if path else {}, files.without_none(arguments))
    if "game" not in table:
        raise InputError("No game is given. Add --game NAME; `balance games` lists them.")
    request = files.validate(TuneRequest, table, "tune")
    if request.minutes is not None and not request.targets:
        raise InputError(
            "Trials of training are compared at equal steps. Give --steps in place of --minutes."
        )
    if stray := [key for key in (_OF_TRAINING if request.targets else _OF_DESIGN) if key in table]:
        raise InputError(
            f"{stray[0]} is for tuning how an agent is trained, and targets are for tuning the game. Keep "
            "one."
            if request.targets
            else f"{stray[0]} is for tuning the game's values. Add a --target, such as novice:score=5."
        )
    return request


def _read(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".toml":
        raise InputError(f"'{path}' is not a .toml spec. To name a game, write --game {path}.")
    table = files.read_spec(TuneRequest, path, FORMAT_VERSION).model_dump(exclude_unset=True)
    for key in table:
        pick("key", key, [name for name in TuneRequest.model_fields if name not in _NOT_IN_FILES])
    table |= {key: files.beside(path, table[key]) for key in _PATHS if table.get(key)}
    parts = [target.rpartition(".toml:") for target in table.get("targets", ())]
    targets = [f"{files.beside(path, who + '.toml')}:{aim}" if who else aim for who, _, aim in parts]
    return table | {"name": path.stem} | ({"targets": targets} if targets else {})
