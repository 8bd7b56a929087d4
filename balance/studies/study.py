"""From a study's file to the kind of study that it asks for."""

from importlib import import_module
from pathlib import Path
from typing import Any

from balance import files
from balance.errors import InputError, pick
from balance.evaluation.evaluator import Evaluator
from balance.isolation import child
from balance.reports import page
from balance.studies.spec import FORMAT_VERSION

KINDS = ("benchmark", "transfer", "appearance")


@child.closing()
def study(path: Path, shipped: bool, workers: int | None, out: files.PathLike | None) -> dict[str, Any]:
    table = {key.casefold(): value for key, value in files.read_toml(path).items()}
    if "kind" not in table and "game" in table:
        raise InputError(
            f'{path} names no kind of study. Add kind = "transfer" or "appearance"; '
            "or, if it is an Optuna study, run it with `balance tune`."
        )
    kind = pick("kind of study", str(table.get("kind", KINDS[0])), KINDS)
    if shipped and kind != "benchmark":
        raise InputError("Only a benchmark can use the shipped agents. Leave out --shipped.")
    module = import_module(f"{__package__}.{kind}")
    spec = files.read_spec(module.Spec, path, FORMAT_VERSION)
    Evaluator("study", workers)  # refuses a wrong number of workers before any training
    home = Path(out) if out else files.RUNS / (path.stem + "-shipped" * shipped)
    page.require_output(home / "report.html")
    return {"kind": kind} | module.conduct(
        spec, path, home, workers, **({"shipped": True} if shipped else {})
    )
