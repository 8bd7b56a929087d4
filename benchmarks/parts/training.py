"""Default training on games that we did not write, beside trivial play, a bot and SB3's defaults.

It takes hours, so rows are kept in the folder BENCHMARK_KEEP, if that is set, and a later run goes on from
them. BENCHMARK_SCRIPTS names more scripts, BENCHMARK_GAMES picks games by name, and BENCHMARK_SEEDS is 3.
With BENCHMARK_CORPUS, a folder as for `run.py corpus`, it trains on each of those games once instead.
"""

import json
import os
import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from parts import bots, corpus_training
from parts.common import print_table

import balance
from balance import kinds
from balance.agents import folder
from balance.agents.agent import Agent
from balance.evaluation import baselines, paths
from balance.evaluation.setup import Setup
from balance.isolation import child
from balance.training.lookup import AgentFinder

ROOT = Path(__file__).parents[2]
GYMNASIUM = [
    "CartPole-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "Pendulum-v1",
    "LunarLander-v3",
]
EXAMPLES = [ROOT / "games" / "breakout" / "breakout.toml", *sorted((ROOT / "envs").glob("*.toml"))]
EPISODES, FEWEST_EPISODES, SECONDS = 100, 10, 15  # an agent plays a hundred, or what that time allows
MOST_RIVALS, SCREENING_STEPS = 40, 300
KEPT = Path(os.environ.get("BENCHMARK_KEEP", "kept"))
SEEDS = range(int(os.environ.get("BENCHMARK_SEEDS", 3)))


def kept(name: str, measure: Callable[..., Any], *arguments: Any) -> Any:
    path = KEPT / f"{name}.json"
    if not path.exists():
        with child.closing():
            path.write_text(json.dumps(measure(*arguments)))
    return json.loads(path.read_text())


def mean_score(game: Any, agent: Agent, seconds: float = SECONDS, fewest: int = FEWEST_EPISODES) -> float:
    """On a sweep's seeds, which no training has seen."""
    scores, deadline = [], time.monotonic() + seconds
    while len(scores) < EPISODES and (len(scores) < fewest or time.monotonic() < deadline):
        seeds = np.arange(len(scores), len(scores) + 2)
        scores += paths.trial(Setup(game, agent, game.max_steps), {}, seeds).records["score"].tolist()
    return float(np.nanmean(scores))


def yardstick_scores(reference: str) -> dict[str, Any]:
    game = kinds.load(reference)
    trivial = {agent.name: mean_score(game, agent, 3, 4) for agent in baselines.trivial_agents(game)}
    name = "scripted" if game.has_scripted_player else f"{bots.__file__}:{game.name}"
    has_bot = game.has_scripted_player or hasattr(bots, game.name)
    bot = mean_score(game, AgentFinder(game).agents([name])[0]) if has_bot else None
    return {"trivial": trivial, "bot": bot, "mark": game.score.solved}


def trained(reference: str, out: Path, is_scored: bool = True, **options: Any) -> dict[str, Any]:
    started = time.monotonic()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        balance.train(reference, out=out, fresh=True, **options)
    seconds, game, manifest = time.monotonic() - started, kinds.load(reference), folder.read_manifest(out)
    assert manifest.timed is not None
    return {
        "score": mean_score(game, AgentFinder(game).in_folder(out, "agent")) if is_scored else None,
        "seconds": seconds,
        "stopped": manifest.timed.stopped,
        "method": manifest.algorithm,
        "flagged": any(str(out) in str(warning.message) for warning in caught),
    }


def by_default(reference: str, name: str, seed: int) -> dict[str, Any]:
    return trained(reference, KEPT / f"{name}-{seed}", seed=seed)


def with_sb3(reference: str, name: str, seconds: float) -> dict[str, Any]:
    """They use one core, so two games train at once."""
    warnings.simplefilter("ignore")
    options = {"algo": "ppo", "settings": "sb3", "steps": 10**9, "minutes": seconds / 60, "workers": 1}
    return kept(f"{name}-sb3", lambda: trained(reference, KEPT / f"{name}-sb3", **options))


def target(yardstick: dict[str, Any]) -> float:
    """The published threshold; else five times the best trivial score, or a fifth of it if that is a loss."""
    best = max(yardstick["trivial"].values())
    return yardstick["mark"] if yardstick["mark"] is not None else 5 * best if best > 0 else best / 5


def shown(score: float | None) -> str:
    return "" if score is None else f"{score:,.0f}" if abs(score) >= 100 else f"{score:.3g}"


def best_trivial(reference: str) -> dict[str, Any]:
    game = kinds.load(reference)
    rivals = baselines.trivial_agents(game)
    if len(rivals) > MOST_RIVALS:  # one click, over and over, does nothing
        rivals = rivals[:2]
    screened = replace(game, max_steps=SCREENING_STEPS)
    best = max(rivals, key=lambda agent: mean_score(screened, agent, 1, 2))
    found = [
        corpus_training.scores(game, agent, "perfect", None, 3) for agent in dict.fromkeys((rivals[0], best))
    ]
    return max(found, key=lambda each: statistics.mean(each["scores"])) | {
        "won": max(each["won"] for each in found)
    }


def on_corpus(folder: Path) -> None:
    """Training has both cores. The rest uses one, and so does two games at once."""
    labels = corpus_training.labels_in(folder, KEPT)
    names = os.environ.get("BENCHMARK_GAMES", ",".join(labels)).split(",")
    given = {name: (labels[name]["reference"], KEPT / f"{name}-corpus") for name in names}
    runs = {name: kept(f"{name}-corpus", partial(trained, is_scored=False), *given[name]) for name in names}
    with ProcessPoolExecutor(
        2, get_context("spawn"), initializer=warnings.simplefilter, initargs=("ignore",)
    ) as pool:
        trivial = {name: pool.submit(kept, f"{name}-trivial", best_trivial, given[name][0]) for name in names}
        played = {
            name: pool.submit(
                kept, f"{name}-players", corpus_training.as_players, labels[name], given[name][1]
            )
            for name in names
        }
    rivals, players = ({name: each[name].result() for name in names} for each in (trivial, played))
    corpus_training.report(rivals, runs, players, labels)


def main() -> None:
    warnings.filterwarnings("ignore", category=balance.BalanceWarning)
    KEPT.mkdir(parents=True, exist_ok=True)
    if corpus := os.environ.get("BENCHMARK_CORPUS"):
        on_corpus(Path(corpus))
        return
    scripts = [
        "pygame.examples.aliens",
        *filter(None, os.environ.get("BENCHMARK_SCRIPTS", "").split(os.pathsep)),
    ]
    games = {}
    for reference in [*scripts, *map(str, EXAMPLES), *(f"gym:{name}" for name in GYMNASIUM)]:
        with child.closing():
            games[kinds.load(reference).name] = reference
    if wanted := os.environ.get("BENCHMARK_GAMES"):
        games = {name: games[name] for name in wanted.split(",")}
    measured = {name: kept(f"{name}-baselines", yardstick_scores, games[name]) for name in games}
    runs: dict[str, list[Any]] = {name: [] for name in games}
    for seed in SEEDS:
        for name, reference in games.items():
            runs[name].append(kept(f"{name}-{seed}", by_default, reference, name, seed))
    times = [statistics.median(run["seconds"] for run in runs[name]) for name in games]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        plain = dict(zip(games, pool.map(with_sb3, games.values(), games, times), strict=True))
    report(measured, runs, plain)


def report(measured: dict[str, Any], runs: dict[str, list[Any]], plain: dict[str, Any]) -> None:
    rows, short, beaten = [], [], []
    for name, yardstick in measured.items():
        trivial, goal, bot = yardstick["trivial"], target(yardstick), yardstick["bot"]
        short += [run for run in runs[name] if run["score"] < goal or run["score"] <= max(trivial.values())]
        beaten += [] if bot is None else [statistics.median(run["score"] for run in runs[name]) >= bot]
        scores = ", ".join(shown(run["score"]) + "!" * run["flagged"] for run in runs[name])
        seconds = ", ".join(f"{run['seconds']:.0f}" for run in runs[name])
        others = trivial["idle"], trivial["random"], max(trivial.values()), goal, bot, plain[name]["score"]
        rows.append(
            [name, *map(shown, others), scores, seconds, ", ".join(run["method"] for run in runs[name])]
        )
    columns = ["Game", "Idle", "Random", "Best trivial", "Target", "Bot", "SB3's defaults"]
    print_table([*columns, "Default training (!: flagged)", "Seconds", "Winners"], rows)
    count = len(measured) * len(SEEDS)
    print(f"\n{count - len(short)} of {count} runs reach the target. Of the other {len(short)}, ", end="")
    print(f"{sum(run['flagged'] for run in short)} are flagged. ", end="")
    print(f"The median is at least the bot's in {sum(beaten)} of {len(beaten)} games.")
