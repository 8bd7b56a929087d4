"""Saving and restoring a stable-baselines3 training, so that it can resume after a kill."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.running_mean_std import RunningMeanStd

from balance.agents.network import Network, with_prefix
from balance.training.job import Job
from balance.training.log import Row

_MOMENTS = ("mean", "var", "count")


@dataclass
class History:
    """A training's progress so far: its steps, its log and its best network."""

    steps: int = 0
    seconds: float = 0.0
    rows: list[Row] = field(default_factory=list)
    best: Network | None = None
    best_score: float = -float("inf")
    best_step: int = 0
    past: list[Network] = field(default_factory=list)  # earlier versions of the agent, for self-play


def _running_means(model: Any) -> dict[str, RunningMeanStd]:
    normaliser = model.get_vec_normalize_env()
    if normaliser is None:
        return {}
    seen = normaliser.obs_rms if normaliser.norm_obs else {}
    return {"returns": normaliser.ret_rms} | (seen if isinstance(seen, dict) else {"observations": seen})


def save(job: Job, model: Any, history: History) -> None:
    """Write the model's weights, optimiser and normalisation, and the history, to the job's checkpoint."""
    arrays = {f"policy/{name}": tensor.numpy() for name, tensor in model.policy.state_dict().items()}
    for index, state in model.policy.optimizer.state_dict()["state"].items():
        arrays |= {f"optimizer/{index}/{name}": tensor.numpy() for name, tensor in state.items()}
    kept = {f"past{index}": network for index, network in enumerate(history.past)}
    if history.best:
        kept["best"] = history.best
    for key, network in kept.items():
        arrays |= {f"{key}/{name}": array for name, array in network.tensors().items()}
    for name, running in _running_means(model).items():
        arrays |= {f"{name}/{part}": np.asarray(getattr(running, part), float) for part in _MOMENTS}
    facts = {
        "history": {name: value for name, value in vars(history).items() if name not in ("best", "past")},
        "networks": {key: (network.architecture, network.wiring) for key, network in kept.items()},
    }
    job.write_checkpoint(facts, arrays)


def restore(job: Job, model: Any) -> History:
    """Put `model` where the job's checkpoint left it, if there is one, and return its history."""
    if (stored := job.read_checkpoint()) is None:
        return History()
    facts, arrays = stored
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    model.policy.load_state_dict(with_prefix("policy/", tensors))
    optimizer = model.policy.optimizer.state_dict()
    for key, tensor in with_prefix("optimizer/", tensors).items():
        index, name = key.split("/")
        optimizer["state"].setdefault(int(index), {})[name] = tensor
    model.policy.optimizer.load_state_dict(optimizer)
    for name, running in _running_means(model).items():
        vars(running).update({part: arrays[f"{name}/{part}"].copy() for part in _MOMENTS})
    if hasattr(model, "learning_starts"):  # a replay buffer is too large to keep, so it is filled again
        model.learning_starts += facts["history"]["steps"]
    kept = {
        key: Network.from_tensors(architecture, wiring, with_prefix(f"{key}/", arrays))
        for key, (architecture, wiring) in facts["networks"].items()
    }
    best = kept.pop("best", None)
    history = History(**facts["history"], best=best, past=list(kept.values()))
    model.num_timesteps = history.steps
    model.set_random_seed((job.seed + history.steps) % 2**32)  # or it would see its first episodes again
    return history
