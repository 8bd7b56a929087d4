"""Unedited pygame scripts, played by balance and run plainly with drawing off.

More scripts can be named in BENCHMARK_SCRIPTS, separated as in PATH.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import psutil
from parts.common import print_table

from balance import kinds
from balance.isolation import child

HERE = Path(__file__).parent
SCRIPTS = ["pygame.examples.aliens", str(HERE.parents[1] / "games" / "breakout" / "breakout.py")]
ROUNDS, FRAMES, LONGEST_STEPS = 5, 4000, 300
EPISODES, WARM_EPISODES, SHORT_STEPS = 1000, 100, 40


def play(game: Any) -> tuple[list[dict[str, Any]], float, float]:
    """Random games as the keys of each frame, the frames a second, and the seconds to start one."""
    from balance.hosts import keys
    from balance.stand_ins.pygame_input import KEY_CODES

    held = [sorted(map(KEY_CODES.get, keys.action(action).held)) for action in game.actions.names]
    lead = [
        [],
        *(
            down
            for step in game.rules.start
            for down in (sorted(map(KEY_CODES.get, keys.action(step).held)), [])
        ),
    ]
    games, playing, starting, frames = [], 0.0, 0.0, 0
    while frames < FRAMES:
        seed, actions = len(games), []
        draws = iter(random.Random(seed).choices(range(len(held)), k=LONGEST_STEPS))
        with game.make({}) as env:
            began = time.perf_counter()
            episode = game.begin(env, seed, LONGEST_STEPS)
            started = time.perf_counter()
            for action in draws:
                ended = time.perf_counter()  # the last step may look through a game-over screen
                episode.step(action)
                if not episode.is_running:
                    break
                actions.append(action)
        starting, playing = starting + started - began, playing + ended - started
        frames += len(actions) * game.rules.frames_per_step
        by_frame = [held[action] for action in actions for _ in range(game.rules.frames_per_step)]
        games.append({"seed": seed, "keys": [*lead, *by_frame], "lead": len(lead)})
    return games, frames / playing, starting / len(games)


def play_plainly(game: Any, games: list[dict[str, Any]]) -> tuple[float, float]:
    """The frames a second, and the seconds to start, with the same keys."""
    job = json.dumps({"script": str(game.host.project.path), "draws": False, "games": games})
    done = subprocess.run(
        [sys.executable, HERE / "plain_pygame.py"], input=job, capture_output=True, text=True, check=True
    )
    times = [
        result["times"][played["lead"] :]
        for played, result in zip(games, json.loads(done.stdout), strict=True)
    ]
    times = [shown for shown in times if len(shown) > 1]
    frames, seconds = sum(len(shown) - 1 for shown in times), sum(shown[-1] - shown[0] for shown in times)
    return frames / seconds, statistics.median(shown[0] for shown in times)


def memory(game: Any) -> list[float]:
    """Megabytes after the first hundred episodes, and after a thousand."""
    sizes = []
    for seed in range(EPISODES):
        with game.make({}) as env:
            episode, draws = game.begin(env, seed, SHORT_STEPS), random.Random(seed)
            while episode.is_running:
                episode.step(draws.randrange(len(game.actions.names)))
        if seed + 1 in (WARM_EPISODES, EPISODES):
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    return sizes


def main() -> None:
    warnings.filterwarnings("ignore", "These are guesses")
    rows = []
    for reference in [*SCRIPTS, *filter(None, os.environ.get("BENCHMARK_SCRIPTS", "").split(os.pathsep))]:
        with child.closing():
            game, rounds = kinds.load(reference), []
            for _ in range(ROUNDS):
                games, rate, start = child.call(game.workspace, play, game)
                plain_rate, plain_start = play_plainly(game, games)
                rounds.append((rate, plain_rate, rate / plain_rate, 1000 * start, 1000 * plain_start))
            before, after = child.call(game.workspace, memory, game)
        rate, plain_rate, ratio, start, plain_start = map(statistics.median, zip(*rounds, strict=True))
        speeds = f"{rate:,.0f}", f"{plain_rate:,.0f}", f"{ratio:.2f}", f"{start:.1f} ({plain_start:.1f})"
        rows.append((game.name, *speeds, f"{before:.0f}, {after:.0f}"))
    columns = ["Script", "Frames/s", "Plainly, drawing off", "Ratio", "Start in ms (plainly)"]
    print_table([*columns, "MB after 100 and 1,000 episodes"], rows)
