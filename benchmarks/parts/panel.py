"""Whether the shipped agents' panel foretells newly trained agents, and how far apart they all score.

Trained agents are kept in the folder BENCHMARK_KEEP, if that is set.
"""

import os
from pathlib import Path

import numpy as np
import xarray as xr
from parts.common import THESIS_GAMES, print_table

import balance
from balance import results
from balance.analysis import panel

NEW = [("ppo", 11), ("a2c", 12), ("trpo", 13), ("ppo", 14)]
VALUES = {
    "flappy": {"gap": [110, 130, 150, 200, 300]},
    "pong": {"paddle": [45, 70, 90, 135, 180]},
    "snake": {"acceleration": [0.0, 0.25, 0.5, 0.75, 1.0]},
}
EPISODES, NEW_EPISODES = 100, 400


def share_held(cells: xr.Dataset, means: np.ndarray) -> str:
    return f"{np.sum((cells['low'].values <= means) & (means <= cells['high'].values))} of {means.size}"


def main() -> None:
    kept, rows = Path(os.environ.get("BENCHMARK_KEEP", "kept")), []
    for game in THESIS_GAMES:
        new = [
            balance.train(game, algo=algo, seed=seed, out=kept / f"{game}-{algo}-{seed}")[0]
            for algo, seed in NEW
        ]
        shipped = balance.sweep(game, VALUES[game], agents="panel", players="casual", episodes=EPISODES)
        cells = panel.summarise(shipped).isel(player=0)
        agents = [*shipped["agent_source"].values.tolist(), *new]
        fresh = balance.sweep(
            game, VALUES[game], agents=agents, players="casual", episodes=NEW_EPISODES, seed=1
        )
        (name,), means = results.swept(fresh), fresh["score"].isel(player=0).mean("episode")
        newcomers = means.values[-len(new) :]
        held = [share_held(cells.sel(agent=agent), newcomers) for agent in (panel.NAME, "ppo")]
        pooled = cells.sel(agent=panel.NAME).sel({name: fresh[name].attrs["normal"]})
        on_normal = means.sel({name: fresh[name].attrs["normal"]}).values
        interval = f"{float(pooled['mean']):.1f} ({float(pooled['low']):.1f} to {float(pooled['high']):.1f})"
        span = f"{on_normal.min():.1f} to {on_normal.max():.1f}"
        rows.append([game, *held, interval, span, f"{on_normal.max() / on_normal.min():.2f}"])
    columns = ["Game", "Held by the panel's interval", "By ppo's alone", "The panel on Normal"]
    print_table([*columns, "All eight agents on Normal", "Best over worst"], rows)
