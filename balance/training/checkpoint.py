"""Everything needed to go on training after a kill, in one safetensors file."""

import json
from dataclasses import dataclass, field
from typing import Any

import safetensors
import safetensors.torch
import torch

from balance import files
from balance.agents.network import Network
from balance.errors import InputError
from balance.training.job import CHECKPOINT, Job
from balance.training.log import Row

FORMAT_VERSION = 1


@dataclass
class History:
    steps: int = 0
    seconds: float = 0.0
    rows: list[Row] = field(default_factory=list)
    best: Network | None = None
    best_score: float = -float("inf")
    best_step: int = 0


def save(job: Job, model: Any, history: History) -> None:
    tensors = {f"policy/{name}": tensor.clone() for name, tensor in model.policy.state_dict().items()}
    for index, state in model.policy.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    if history.best:
        tensors |= {f"best/{name}": torch.from_numpy(array) for name, array in history.best.tensors().items()}
    returns = model.get_vec_normalize_env() and model.get_vec_normalize_env().ret_rms
    facts = {
        "format_version": FORMAT_VERSION,
        "job_digest": job.digest,
        "history": vars(history) | {"best": history.best and history.best.architecture},
        "returns": returns and [float(returns.mean), float(returns.var), float(returns.count)],
    }
    files.write(job.folder / CHECKPOINT, safetensors.torch.save(tensors, {"balance": json.dumps(facts)}))


def restore(job: Job, model: Any) -> History:
    """Put `model` where the job's checkpoint left it, if there is one."""
    path = job.folder / CHECKPOINT
    if not path.exists():
        return History()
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
            "Repeat its command to finish it, choose another --out, or delete it."
        )
    model.policy.load_state_dict(_under("policy/", tensors))
    optimizer = model.policy.optimizer.state_dict()
    for key, tensor in _under("optimizer/", tensors).items():
        index, name = key.split("/")
        optimizer["state"].setdefault(int(index), {})[name] = tensor.clone()
    model.policy.optimizer.load_state_dict(optimizer)
    if facts["returns"]:
        returns = model.get_vec_normalize_env().ret_rms
        returns.mean, returns.var, returns.count = facts["returns"]
    architecture = facts["history"].pop("best")
    best = {name: tensor.numpy() for name, tensor in _under("best/", tensors).items()}
    history = History(**facts["history"], best=architecture and Network.from_tensors(architecture, best))
    model.num_timesteps = history.steps
    model.set_random_seed((job.seed + history.steps) % 2**32)  # or it would see its first episodes again
    return history


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
