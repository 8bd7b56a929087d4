"""Does `diff` find small patches that change the difficulty, and keep quiet when nothing has changed?"""

import numpy as np
import xarray as xr
from parts.common import play, print_table

import balance
from balance import kinds
from balance.players import player
from balance.training import lookup

PATCH = 0.1  # each parameter is raised, and lowered, by this share
CLEAR = (
    4  # standard errors, in a separate and larger run, for a patch to count as one that changes difficulty
)
# The sweep that is compared, its episodes, and those of the larger run at Normal.
SWEEPS = {
    "flappy": ({"gap": [125, 150, 175]}, 2000, 6000),
    "pong": ({"paddle": [60, 90, 120]}, 100, 400),
    "snake": ({"acceleration": [0.25, 0.5, 1]}, 1000, 6000),
}
UNCHANGED_RUNS, UNCHANGED_EPISODES = 150, 40


def sweep(name: str, **options: object) -> xr.Dataset:
    values, episodes, _ = SWEEPS[name]
    usual = {"episodes": episodes, "players": "casual", "workers": 1}
    return balance.sweep(name, values, **usual | options)


def patches_of(name: str) -> list[dict[str, float]]:
    game, limits = kinds.load(name), player.load("casual").limits
    (agent,) = lookup.AgentFinder(game, is_limited=True).agents(["ppo"])

    def scores(patch: dict[str, float]) -> np.ndarray:
        return play(game, agent, SWEEPS[name][2], game.max_steps, 10**9, **limits, **patch)["score"]

    before, found = scores({}), []
    for param in game.params:
        for sign in (-1, 1) if param.name not in SWEEPS[name][0] else ():
            value = param.default * (1 + sign * PATCH)
            patch = {param.name: round(value) if param.kind == "int" else value}
            change = scores(patch) - before
            found += [patch] if abs(change.mean()) > CLEAR * change.std() / np.sqrt(len(change)) else []
    return found


def main() -> None:
    rows = []
    for name in SWEEPS:
        old = sweep(name)
        pairs = [(patch, sweep(name, set=patch)) for patch in patches_of(name)]
        missed = [patch for patch, new in pairs if not balance.diff(old, new)["changed"]]
        tenth = {"episode": slice(old.sizes["episode"] // 10)}
        with_tenth = sum(balance.diff(old.isel(tenth), new.isel(tenth))["changed"] for _, new in pairs)
        runs = UNCHANGED_RUNS // (3 if name == "pong" else 1)
        many = sweep(name, episodes=2 * runs * UNCHANGED_EPISODES, players="novice", seed=7)
        parts = [many.isel(episode=slice(at, None, 2 * runs)) for at in range(2 * runs)]
        alarms = sum(balance.diff(*parts[at : at + 2])["changed"] for at in range(0, len(parts), 2))
        rows.append(
            [name, len(pairs), len(pairs) - len(missed), with_tenth, f"{alarms} of {runs}", missed or ""]
        )
    print_table(["Game", "Patches", "Found", "With a tenth of the episodes", "False alarms", "Missed"], rows)
