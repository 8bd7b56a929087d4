"""Running the study that a TOML file describes, and writing its pages."""

from pathlib import Path
from typing import Any

from balance import files
from balance.api import pages
from balance.errors import InputError
from balance.evaluation.evaluator import most_workers
from balance.files.outputs import Owner, require_absent
from balance.isolation import child
from balance.reports import appearance as appearance_report
from balance.reports import benchmark as benchmark_report
from balance.reports import training as training_report
from balance.reports import transfer as transfer_report
from balance.studies import appearance, benchmark, study, training_logs, transfer

_SPECS: dict[str, Any] = {
    "benchmark": benchmark.Spec,
    "transfer": transfer.Spec,
    "appearance": appearance.Spec,
}


@child.closing()
def run(path: Path, shipped: bool, workers: int | None, out: files.PathLike | None) -> dict[str, Any]:
    """Run the study in the file, write its report, and return its kind, report and measures."""
    kind = study.kind_of(path)
    if shipped and kind != "benchmark":
        raise InputError("Only a benchmark can use the shipped agents. Leave out --shipped.")
    spec = files.read_spec(_SPECS[kind], path, study.FORMAT_VERSION)
    most_workers(workers)  # refuses a wrong number before any training
    folder = Path(out or files.RUNS / (f"{path.stem}-shipped" if shipped else path.stem))
    report, owner = folder / "report.html", Owner(f"{kind} study")
    pages.require_output(report)
    owner.require(report)
    if kind == "benchmark":
        measures = _benchmark(spec, path, report, owner, workers, shipped)
    elif kind == "transfer":
        measures = _transfer(spec, path, report, owner, workers)
    else:
        measures = _appearance(spec, path, report, owner, workers)
    return {"kind": kind, "report": report, **measures}


def _benchmark(
    spec: benchmark.Spec, path: Path, report: Path, owner: Owner, workers: int | None, shipped: bool
) -> dict:
    on_training = report.with_name("training.html")
    owner.require(on_training)
    found = benchmark.train_and_measure(spec, path, report.parent, workers, shipped)
    pages.write(found.title, benchmark_report.sections(found), report, owner)
    curves = training_report.sections(list(map(training_logs.read, found.agent_folders)))
    pages.write("Training", curves, on_training, owner)
    return {name: getattr(found, name).to_dict("records") for name in ("scores", "ranking", "cost")}


def _transfer(spec: transfer.Spec, path: Path, report: Path, owner: Owner, workers: int | None) -> dict:
    found = transfer.train_and_measure(spec, path, report.parent, workers)
    section = transfer_report.section(found)
    pages.write(found.title, [section], report, owner)
    return {"findings": list(section.findings), **found.means()}


def _appearance(spec: appearance.Spec, path: Path, report: Path, owner: Owner, workers: int | None) -> dict:
    table = report.with_name("scores.csv")
    if not report.exists():  # a CSV file has no stamp, so only the report shows that it is this study's
        require_absent([table])
    found = appearance.train_and_measure(spec, path, report.parent, workers)
    overview, *scenes = appearance_report.sections(found)
    pages.write(found.title, [overview, *scenes], report, owner)
    pages.write(found.title, [overview], table)
    return {
        "findings": list(overview.findings),
        "warnings": list(overview.warnings),
        "scores": found.table().to_dict("records"),
        "effects": found.effects().to_dict("records"),
    }
