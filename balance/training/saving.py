"""Writing a trained agent's folder."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from balance.agents import folder
from balance.agents.network import Network
from balance.training import inputs, log
from balance.training.job import Job
from balance.version import __version__


def manifest(job: Job, network: Network, **facts: Any) -> folder.Manifest:
    """Return the contents of agent.json for a trained network. `facts` adds fields, such as `steps`."""
    fields = {
        "game": job.game.name,
        "rules_version": job.game.version,
        "parameters": job.game.complete(job.changes),
        "changes": dict(job.changes),
        "player": job.player.name,
        "limits": dict(job.player.limits),
        "algorithm": job.algorithm,
        "seed": job.seed,
        "settings": job.settings.model_dump(exclude={"recipe"}),
        "recipe": job.recipe_table,
        "architecture": network.architecture,
        "wiring": network.wiring,
        "spaces": str(job.game.spaces),
        "weights_digest": network.digest,
        "job_digest": job.digest,
        "command": job.command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"balance": __version__}
        | {name: version(name) for name in ("stable-baselines3", "sb3-contrib", "torch")},
    }
    return folder.Manifest(**fields | facts)


def save(
    job: Job,
    path: Path,
    described: folder.Manifest,
    network: Network,
    rows: list[log.Row],
    recorded: dict[str, np.ndarray],
) -> None:
    """Write an agent's folder: its manifest, weights, training log and list of the user's files read.

    `recorded` holds a few recorded games, which are saved too, to detect later changes to the rules.
    """
    log.write(path, rows)
    inputs.write(path, inputs.so_far(job.game, job.recipe))
    folder.save(path, described, network, recorded)
