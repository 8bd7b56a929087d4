"""Everything needed to go on training after a kill, in one safetensors file."""

import json
from dataclasses import dataclass, field
from typing import Any

import safetensors
import safetensors.torch
import torch
from stable_baselines3.common.running_mean_std import RunningMeanStd

from balance import files
from balance.agents.network import Network, with_prefix
from balance.errors import InputError
from balance.training.job import CHECKPOINT, Job
from balance.training.log import Row

FORMAT_VERSION = 1
_MOMENTS = ("mean", "var", "count")


@dataclass
class History:
    """How far a training has come, and the best that it has done."""

    steps: int = 0
    seconds: float = 0.0
    rows: list[Row] = field(default_factory=list)
    best: Network | None = None
    best_score: float = -float("inf")
    best_step: int = 0
    past: list[Network] = field(default_factory=list)  # its earlier selves, in a game for two


def _running_means(model: Any) -> dict[str, RunningMeanStd]:
    normaliser = model.get_vec_normalize_env()
    if normaliser is None:
        return {}
    seen = normaliser.obs_rms if normaliser.norm_obs else {}
    return {"returns": normaliser.ret_rms} | (seen if isinstance(seen, dict) else {"observations": seen})


def save(job: Job, model: Any, history: History) -> None:
    """Write the job's checkpoint."""
    tensors = {f"policy/{name}": tensor.clone() for name, tensor in model.policy.state_dict().items()}
    for index, state in model.policy.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    kept = {f"past{index}": network for index, network in enumerate(history.past)}
    kept |= {"best": history.best} if history.best else {}
    for key, network in kept.items():
        tensors |= {f"{key}/{name}": torch.tensor(array) for name, array in network.tensors().items()}
    for name, running in _running_means(model).items():
        for part in _MOMENTS:
            tensors[f"{name}/{part}"] = torch.tensor(getattr(running, part), dtype=torch.float64)
    facts = {
        "format_version": FORMAT_VERSION,
        "job_digest": job.digest,
        "history": {name: value for name, value in vars(history).items() if name not in ("best", "past")},
        "networks": {key: (network.architecture, network.wiring) for key, network in kept.items()},
    }
    files.write(job.folder / CHECKPOINT, safetensors.torch.save(tensors, {"balance": json.dumps(facts)}))


def read(job: Job) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """The facts and tensors of the job's checkpoint. Raises InputError if it is damaged, or another job's."""
    path = job.folder / CHECKPOINT
    try:
        with safetensors.safe_open(path, "pt") as stored:
            facts = json.loads(stored.metadata()["balance"])
        tensors = safetensors.torch.load(path.read_bytes())
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
        raise InputError(f"The checkpoint {path} is damaged. Delete its folder to start again.") from None
    files.require_version(path, facts["format_version"], FORMAT_VERSION)
    if facts["job_digest"] != job.digest:
        raise InputError(
            f"{job.folder} holds an unfinished training with other settings or rules. "
            "Repeat its command to finish it, choose another --out, or start again with `train --fresh`."
        )
    return facts, tensors


def restore(job: Job, model: Any) -> History:
    """Put `model` where the job's checkpoint left it, if there is one, and return its history."""
    if not (job.folder / CHECKPOINT).exists():
        return History()
    facts, tensors = read(job)
    model.policy.load_state_dict(with_prefix("policy/", tensors))
    optimizer = model.policy.optimizer.state_dict()
    for key, tensor in with_prefix("optimizer/", tensors).items():
        index, name = key.split("/")
        optimizer["state"].setdefault(int(index), {})[name] = tensor.clone()
    model.policy.optimizer.load_state_dict(optimizer)
    for name, running in _running_means(model).items():
        vars(running).update({part: tensors[f"{name}/{part}"].numpy().copy() for part in _MOMENTS})
    if hasattr(model, "learning_starts"):  # a replay buffer is too large to keep, so it is filled again
        model.learning_starts += facts["history"]["steps"]
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    kept = {
        key: Network.from_tensors(architecture, wiring, with_prefix(f"{key}/", arrays))
        for key, (architecture, wiring) in facts["networks"].items()
    }
    best = kept.pop("best", None)
    history = History(**facts["history"], best=best, past=list(kept.values()))
    model.num_timesteps = history.steps
    model.set_random_seed((job.seed + history.steps) % 2**32)  # or it would see its first episodes again
    return history
