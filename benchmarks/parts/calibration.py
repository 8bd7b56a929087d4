"""Can `calibrate` predict values that it has not seen? It fits ten simulated players with hidden limits."""

from pathlib import Path

import numpy as np
from parts.common import play, print_table

import balance
from balance import kinds
from balance.players import limits, player
from balance.training import lookup

PLAYED, PREDICTED = (120, 160, 240), (140, 200)
# Drawn evenly on a log scale, each on its own: not as the fit's prior has them.
HIDDEN = np.log([(180, 350), (18, 50), (4.5, 9), (0.3, 4), (250, 500), (3, 25)])


def main() -> None:
    game, rows, passed = kinds.load("flappy"), [], 0
    (agent,) = lookup.AgentFinder(game, is_limited=True).agents(["ppo"])

    def mean_at(gap: float, own: dict[str, float]) -> float:
        return play(game, agent, 1500, game.max_steps, gap=gap, **own)["score"].mean()

    for trial in range(10):
        hidden = dict(
            zip(limits.PERFECT, np.exp(np.random.default_rng(trial).uniform(*HIDDEN.T)), strict=True)
        )
        lines = ["gap,score"]
        for at, gap in enumerate(PLAYED):
            first = 10**9 + 1000 * trial + 100 * at
            scores = play(game, agent, 30, game.max_steps, first, gap=gap, **hidden)["score"]
            lines += [f"{gap},{score:g}" for score in scores]
        Path("playtest.csv").write_text("\n".join(lines), encoding="utf-8")
        fitted = player.load(balance.calibrate("flappy", "playtest.csv", seed=trial + 1, workers=1)["player"])
        means = [(mean_at(gap, hidden), mean_at(gap, fitted.limits)) for gap in PREDICTED]
        passed += all(abs(guess / truth - 1) <= 0.3 for truth, guess in means)
        rows.append(
            [trial, *(f"{guess:.1f} for {truth:.1f} ({guess / truth - 1:+.0%})" for truth, guess in means)]
        )
    print_table(["Trial", *(f"Mean at gap {gap}" for gap in PREDICTED)], rows)
    print(f"\nBoth within 30%: {passed} of 10.")
