"""What every study's file has, and choosing the kind of study that it asks for."""

from importlib import import_module
from pathlib import Path
from typing import TypedDict

from pydantic import Field

from balance import files
from balance.errors import InputError, pick
from balance.evaluation.evaluator import Evaluator
from balance.files import outputs
from balance.isolation import child
from balance.reports import page
from balance.seeds import MAX_EPISODES, MAX_SEED

_KINDS = ("benchmark", "transfer", "appearance")
_FORMAT_VERSION = 1


class StudySpec(files.Spec):
    """The keys that every study's file may have."""

    format_version: int = _FORMAT_VERSION
    kind: str = "benchmark"
    title: str = ""
    settings: str = "tuned"
    steps: int | None = Field(None, ge=1, le=10**11)
    episodes: int = Field(100, ge=2, le=MAX_EPISODES)
    max_steps: int | None = Field(None, ge=1, le=10**9)
    seed: int = Field(0, ge=0, le=MAX_SEED)

    @property
    def owner(self) -> outputs.Owner:
        """Whose the pages in its folder are."""
        return outputs.Owner(f"{self.kind.strip().casefold()} study")


class StudyResult(TypedDict):
    """What every kind of study returns, before its own measures."""

    kind: str
    report: Path


@child.closing()
def study(path: Path, shipped: bool, workers: int | None, out: files.PathLike | None) -> StudyResult:
    """Carry out the study that a TOML file describes, and return its measures."""
    table = {key.casefold(): value for key, value in files.read_toml(path).items()}
    if "kind" not in table and "game" in table:
        raise InputError(
            f'{path} names no kind of study. Add kind = "transfer" or "appearance"; '
            "or, if it is an Optuna study, run it with `balance tune`."
        )
    kind = pick("kind of study", str(table.get("kind", _KINDS[0])), _KINDS)
    if shipped and kind != "benchmark":
        raise InputError("Only a benchmark can use the shipped agents. Leave out --shipped.")
    module = import_module(f"{__package__}.{kind}")
    spec = files.read_spec(module.Spec, path, _FORMAT_VERSION)
    Evaluator("study", workers)  # refuses a wrong number of workers before any training
    folder = Path(out or files.RUNS / (path.stem + "-shipped" * shipped))
    page.require_output(folder / "report.html")
    spec.owner.require(folder / "report.html")
    return module.train_and_measure(spec, path, folder, workers, **{"shipped": True} if shipped else {})
