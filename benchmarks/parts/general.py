"""Sweeps and training on a user's game, beside a bare loop over the same env with a constant action."""

import contextlib
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium
import numpy as np
from parts.common import print_table, rates

import balance
from balance import kinds
from balance.agents.network import Network
from balance.evaluation.evaluator import Evaluator
from balance.isolation import child
from balance.planning import plan
from balance.training import job, lookup
from balance.training.race.actor import Behaviour
from balance.training.race.actors import Actors

# The values to sweep, the episodes at each, and the minutes to train for.
GAMES = {
    "gym:CartPole-v1": ({"force_mag": "6:14:1"}, 100, 0.3),
    "pygame.examples.aliens": ({"ALIEN_ODDS": "14:30:2"}, 20, 0.3),
}
SECONDS, ROUNDS = 2.0, 3


def bare_loop(reference: str, game: Any) -> int:
    """Runs in the game's process, and returns its steps."""
    is_gym = reference.startswith("gym:")
    with contextlib.closing(gymnasium.make(reference[4:])) if is_gym else game.make({}) as env:
        env.reset(seed=0)
        steps, deadline = 0, time.perf_counter() + SECONDS
        while time.perf_counter() < deadline:
            for _ in range(100):
                _, _, terminated, truncated, _ = env.step(0)
                if terminated or truncated:
                    env.reset()
            steps += 100
            child.heartbeat.count += 1
    return steps


def collect(actors: Actors, network: Network) -> int:
    before, deadline = actors.steps, time.perf_counter() + SECONDS
    while time.perf_counter() < deadline:
        actors.rollout(actors.start_rollout(Behaviour(network)))
    return actors.steps - before


def sweep(reference: str, folder: Path, params: dict[str, str], episodes: int) -> tuple[float, float]:
    """The steps a second of a whole sweep's play, and the share of that time which its checks take."""
    marks, prepare, play = [], plan.prepare, Evaluator.play

    def timed(function: Any) -> Any:
        def call(*arguments: Any) -> Any:
            started, answer = time.perf_counter(), function(*arguments)
            marks.append(time.perf_counter() - started)
            return answer

        return call

    with (
        patch("balance.studies.sweep.sweep.prepare", timed(prepare)),
        patch.object(Evaluator, "play", timed(play)),
    ):
        result = balance.sweep(
            reference, params, agents=folder, episodes=episodes, players="perfect", workers=1, fresh=True
        )
    checks, playing = marks
    return float(result["steps"].sum()) / playing, checks / playing


def row(reference: str, params: dict[str, str], episodes: int, minutes: float) -> list[str]:
    (folder,) = balance.train(reference, minutes=minutes)
    game, rounds = kinds.load(reference), []
    (agent,) = lookup.AgentFinder(game).agents([folder])
    # Acting at every step is the dearest case.
    network = replace(agent.network, decoder=replace(agent.network.decoder, repeat=1))
    with Actors(job.plan(game, job.JobOptions(minutes=minutes)), 1, SECONDS, [0]) as actors:
        for _ in range(ROUNDS):
            contenders = {"bare": partial(child.call, game.workspace, bare_loop, reference, game)}
            bare, collecting = rates(contenders | {"collect": partial(collect, actors, network)}, 1).values()
            swept, checks = sweep(reference, folder, params, episodes)
            rounds.append((bare, swept / bare, collecting / bare, checks))
    bare, *ratios = np.median(rounds, axis=0)
    return [game.name, f"{bare:,.0f}", *(f"{ratio:.2f}" for ratio in ratios)]


def main() -> None:
    warnings.simplefilter("ignore", balance.BalanceWarning)
    columns = ["Game", "Bare loop, steps/s", "Sweep ÷ that", "Collecting ÷ that", "Checks ÷ the sweep's play"]
    print_table(columns, [row(reference, *options) for reference, options in GAMES.items()])
