"""All that is needed to go on with a race after a kill. Replays and optimisers' moments are not kept."""

import json
from dataclasses import asdict, dataclass, field

import numpy as np
import safetensors.numpy

from balance import files
from balance.agents.network import Network, with_prefix
from balance.training import checkpoint
from balance.training.job import CHECKPOINT, Job
from balance.training.race.candidates import Candidate
from balance.training.race.standings import Entry
from balance.training.stopping import Check


@dataclass
class Progress:
    """How far a race has come."""

    seconds: float = 0.0
    steps: int = 0
    entries: list[Entry] = field(default_factory=list)
    states: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)  # of learners, by candidate


def save(job: Job, progress: Progress) -> None:
    """Write the job's checkpoint."""
    arrays, entries = dict[str, np.ndarray](), []
    for number, entry in enumerate(progress.entries):
        parts = {"best": entry.best.tensors() if entry.best else {}}
        parts["state"] = progress.states.get(entry.candidate.name, {})
        arrays |= {f"{number}/{part}/{name}": parts[part][name] for part in parts for name in parts[part]}
        entries.append(
            vars(entry)
            | {
                "candidate": entry.candidate.model_dump(),
                "checks": list(map(asdict, entry.checks)),
                "best": entry.best and (entry.best.architecture, entry.best.wiring),
                "best_check": entry.best_check and asdict(entry.best_check),
            }
        )
    facts = {"format_version": checkpoint.FORMAT_VERSION, "job_digest": job.digest, "entries": entries}
    facts |= {"seconds": progress.seconds, "steps": progress.steps}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    files.write(job.folder / CHECKPOINT, safetensors.numpy.save(arrays, {"balance": json.dumps(facts)}))


def restore(job: Job) -> Progress:
    """Return where the job's checkpoint left the race; the start, if there is none."""
    if not (job.folder / CHECKPOINT).exists():
        return Progress()
    facts, tensors = checkpoint.read(job)
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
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
