"""From a plan to its result."""

import hashlib
import time
from pathlib import Path

import xarray as xr

from balance import files, progress, results
from balance.sweeps import dataset
from balance.sweeps.plan import Plan
from balance.sweeps.runner import Runner
from balance.sweeps.series import Series


def run(plan: Plan) -> xr.Dataset:
    """The result, which is also written to its file."""
    for suspicion in plan.stage.suspicions:
        progress.listener().warn(suspicion.text)
    with Runner(plan.spec.workers, plan.spec.ray_address) as runner:
        result = play(plan, runner)
    results.save(result, Path(plan.spec.out) if plan.spec.out else _default_path(plan, result))
    return result


def play(plan: Plan, runner: Runner) -> xr.Dataset:
    started, played_before, stage = time.monotonic(), runner.play_seconds, plan.stage
    cells = [[{**player.limits, **cell} for cell in plan.cells] for player in stage.players]
    series = [Series(setup, stage.path, own, plan.seeds) for setup in stage.setups for own in cells]
    reused = runner.complete(series, plan.spec.fresh)
    facts = {
        "engine": runner.engine,
        "workers": runner.first_workers,
        "reused_episodes": reused,
        "wall_seconds": round(time.monotonic() - started, 2),
        "play_seconds": round(runner.play_seconds - played_before, 2),
    }
    return dataset.build(plan, series, facts)


def _default_path(plan: Plan, result: xr.Dataset) -> Path:
    """Named after its content, so that no other result is ever overwritten."""
    digest = hashlib.sha256(
        repr(
            [result.attrs["command"], plan.stage.game.behaviour_digest, result["agent_digest"].values]
        ).encode()
    )
    for name in ("score", "steps"):
        digest.update(result[name].values.tobytes())
    return (
        files.RUNS
        / f"{files.safe_name('-'.join([plan.stage.game.name, *plan.axes]))}-{digest.hexdigest()[:6]}.nc"
    )
