"""Saving and restoring a training of several competing learners (a race), so that it can resume.

Replay buffers and optimiser state are not kept.
"""

from dataclasses import asdict, dataclass, field

import numpy as np

from balance.agents.network import Network, with_prefix
from balance.training.candidates import Candidate
from balance.training.job import Job
from balance.training.race.standings import Entry
from balance.training.stopping import Check


@dataclass
class Progress:
    """The state needed to resume a race: time and steps used, and each learner's scores and weights."""

    seconds: float = 0.0
    steps: int = 0
    entries: list[Entry] = field(default_factory=list)
    states: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)  # by candidate's name


def save(job: Job, progress: Progress) -> None:
    """Write the competing learners' scores and weights, and the time used, to the job's checkpoint."""
    arrays, entries = dict[str, np.ndarray](), []
    for number, entry in enumerate(progress.entries):
        parts = {"best": entry.best.tensors() if entry.best else {}}
        parts["state"] = progress.states.get(entry.candidate.name, {})
        arrays |= {f"{number}/{part}/{name}": parts[part][name] for part in parts for name in parts[part]}
        as_json = {
            "candidate": entry.candidate.model_dump(),
            "checks": list(map(asdict, entry.checks)),
            "best": entry.best and (entry.best.architecture, entry.best.wiring),
            "best_check": entry.best_check and asdict(entry.best_check),
        }
        entries.append(vars(entry) | as_json)
    job.write_checkpoint({"entries": entries, "seconds": progress.seconds, "steps": progress.steps}, arrays)


def restore(job: Job) -> Progress:
    """Return the training progress saved in the job's checkpoint, or empty progress if there is none."""
    if (saved := job.read_checkpoint()) is None:
        return Progress()
    facts, arrays = saved
    progress = Progress(facts["seconds"], facts["steps"])
    for number, stored in enumerate(facts["entries"]):
        entry = Entry(**stored | {"candidate": Candidate(**stored["candidate"])})
        entry.checks = [Check(**check) for check in stored["checks"]]
        if stored["best"]:
            architecture, wiring = stored["best"]
            entry.best = Network.from_tensors(architecture, wiring, with_prefix(f"{number}/best/", arrays))
            entry.best_check = Check(**stored["best_check"])
        progress.entries.append(entry)
        progress.states[entry.candidate.name] = with_prefix(f"{number}/state/", arrays)
    return progress
