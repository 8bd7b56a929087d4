"""The keys that all studies' TOML files share, and which kind of study a file asks for."""

from pathlib import Path

from pydantic import Field

from balance import files
from balance.errors import InputError, pick
from balance.seeds import MAX_EPISODES, MAX_SEED

_KINDS = ("benchmark", "transfer", "appearance")
FORMAT_VERSION = 1


class StudySpec(files.Spec):
    """The keys that every study's file may have."""

    format_version: int = FORMAT_VERSION
    kind: str = "benchmark"
    title: str = ""
    settings: str = "tuned"
    steps: int | None = Field(None, ge=1, le=10**11)
    episodes: int = Field(100, ge=2, le=MAX_EPISODES)
    max_steps: int | None = Field(None, ge=1, le=10**9)
    seed: int = Field(0, ge=0, le=MAX_SEED)


def kind_of(path: Path) -> str:
    """Return the kind of study that a TOML file asks for: benchmark, transfer or appearance."""
    table = {key.casefold(): value for key, value in files.read_toml(path).items()}
    if "kind" not in table and "game" in table:
        raise InputError(
            f'{path} names no kind of study. Add kind = "transfer" or "appearance"; '
            "or, if it is an Optuna study, run it with `balance tune`."
        )
    return pick("kind of study", str(table.get("kind", _KINDS[0])), _KINDS)
