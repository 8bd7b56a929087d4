"""`solve` against an independent check of its answer, and against a grid of the same resolution."""

import numpy as np
from parts.common import play, print_table

import balance
from balance import kinds
from balance.analysis import metrics
from balance.players import player
from balance.training import lookup

CASES = (
    ("flappy", "gap", 75, 300, "casual", "score", 20),
    ("flappy", "gap", 75, 300, "expert", "median", 50),
    ("flappy", "pipe_speed", 2, 12, "novice", "seconds", 10),
    ("pong", "paddle", 20, 180, "casual", "win_rate", 0.5),
    ("snake", "start_speed", 4, 26, "casual", "score", 15),
)
GRID_EPISODES, GRID_POINTS_PLAYED = 100, 25


def main() -> None:
    rows = []
    for name, param, low, high, who, aim, target in CASES:
        game, limits = kinds.load(name), player.load(who).limits
        (agent,), metric = lookup.AgentFinder(game, is_limited=True).agents(["ppo"]), metrics.find(game, aim)
        found = balance.solve(
            name, {param: (low, high)}, f"{aim}={target}", agent="ppo", player=who, workers=1
        )
        fresh = play(game, agent, 4000, game.max_steps, 10**9, **limits, **{param: found["value"]})
        measured = metric.estimate(metric.values(fresh))[0]
        # The grid's step is the width of the interval. Its cost is measured at some of its points.
        points = round((high - low) / (found["high"] - found["low"])) + 1
        per_point = np.mean(
            [
                play(game, agent, GRID_EPISODES, game.max_steps, **limits, **{param: value})["steps"].sum()
                for value in np.linspace(low, high, GRID_POINTS_PLAYED)
            ]
        )
        equal_precision = per_point * points * found["targets"][0]["confirmed"]["episodes"] / GRID_EPISODES
        rows.append(
            [
                f"{name}, {who}, {aim}={target}",
                f"{param} {found['value']:g} ({found['low']:g} to {found['high']:g})",
                f"{measured / target - 1:+.1%}",
                f"{found['steps'] / 1e6:.0f} M",
                points,
                f"{found['steps'] / equal_precision:.3f}",
                f"{found['steps'] / (per_point * points):.2f}",
            ]
        )
    columns = ["Case", "Answer", "Miss", "Steps", "Grid points", "÷ an equally precise grid"]
    print_table([*columns, f"÷ a grid of {GRID_EPISODES} episodes a point"], rows)
