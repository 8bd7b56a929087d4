"""Default training on the corpus's pygame games: its lead, its far goals, and its simulated players."""

import statistics
import time
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from parts.common import print_table

from balance import kinds
from balance.analysis import hazard, support
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.game.episode import Episode
from balance.hosts import expressions
from balance.players import player
from balance.training.lookup import AgentFinder

PLAYERS = ("perfect", "expert", "casual", "novice")
MOST_EPISODES, FEWEST_EPISODES, SECONDS = 60, 6, 6
SURE = 2.0  # standard errors


def labels_in(folder: Path, kept: Path) -> dict[str, dict[str, Any]]:
    """Each label gains its `reference`: the script, or a spec if the label answers a question."""
    labels = {label["name"]: label for label in tomllib.loads((folder / "labels.toml").read_text())["game"]}
    for name, label in labels.items():
        label["reference"] = script = (folder / name / label["entry"]).resolve().as_posix()
        if "answer" in label:
            label["reference"] = str(spec := kept / f"{name}.toml")
            spec.write_text(f'format_version = 1\nscript = "{script}"\n{label["answer"]}\n')
    return labels


def _played(goal: str | None, episode: Episode) -> tuple[tuple[Any, ...], bool]:
    has_reached = False
    for _ in episode.play():
        has_reached = has_reached or bool(goal and expressions.value(goal, episode.env.session.run.frame))
    return episode.record(), has_reached


def scores(game: Any, agent: Any, who: str, goal: str | None, seconds: float = SECONDS) -> dict[str, Any]:
    """On a sweep's seeds, which no training has seen."""
    setup, limits, played = Setup(game, agent, game.max_steps), player.load(who).in_game(game).limits, []
    deadline, tried = time.monotonic() + seconds, 0
    while tried < MOST_EPISODES and (tried < FEWEST_EPISODES or time.monotonic() < deadline):
        played += general.inspect_episodes(setup, limits, [tried, tried + 1], partial(_played, goal))[0]
        tried += 2
    records = np.array([record for record, _ in played], game.episode_dtype)
    reached = [has_reached for _, has_reached in played]
    return {
        "scores": records["score"].tolist(),
        "won": hazard.won(game, records).mean(),
        "goal": np.mean(reached),
    }


def as_players(label: dict[str, Any], out: Path) -> dict[str, Any]:
    game = kinds.load(label["reference"])
    agent = AgentFinder(game).in_folder(out, "agent")
    found = {"cannot_tell": bool(agent.disproof or support.doubts(agent.caveats))}
    players = PLAYERS[:1] if found["cannot_tell"] else PLAYERS
    return found | {who: scores(game, agent, who, label.get("goal")) for who in players}


def is_clearly_above(first: list[float], second: list[float]) -> bool:
    error = np.hypot(*(np.std(each, ddof=1) / np.sqrt(len(each)) for each in (first, second)))
    return bool(np.mean(first) - np.mean(second) > SURE * error)


def report(
    trivial: dict[str, Any], runs: dict[str, Any], played: dict[str, Any], labels: dict[str, Any]
) -> None:
    rows, ahead, sound, silent, goals = [], [], [], [], []
    for name, found in played.items():
        rival, own = trivial[name], found["perfect"]
        score, floor = statistics.mean(own["scores"]), statistics.mean(rival["scores"])
        is_ahead = (score > floor and score >= 5 * floor) or (own["won"] > 0 and not rival["won"])
        by_player = [found[who]["scores"] for who in PLAYERS[1:] if who in found]
        if is_ahead:
            ahead.append(name)
            is_in_order = not any(map(is_clearly_above, by_player[1:], by_player))
            sound += (
                [name]
                if by_player and is_in_order and is_clearly_above(by_player[1], rival["scores"])
                else []
            )
        elif found["cannot_tell"]:
            silent.append(name)
        goals += [own["goal"] >= 0.5] if "goal" in labels[name] else []
        means = [f"{statistics.mean(each):,.4g}" for each in by_player] or ["cannot tell", "", ""]
        goal = f"{own['goal']:.0%}" if "goal" in labels[name] else ""
        agent = f"**{score:,.4g}**" if is_ahead else f"{score:,.4g}"
        rows.append(
            [name, f"{floor:,.4g}", agent, *means, goal, f"{runs[name]['seconds']:.0f}", runs[name]["method"]]
        )
    print_table(
        ["Game", "Best trivial", "Agent", "Expert", "Casual", "Novice", "Goal reached", "Seconds", "Winner"],
        rows,
    )
    print(f"\nFive times trivial play, or wins where that never does: {len(ahead)} of {len(played)}.")
    print(f"Of those, casual clearly beats trivial play and the players are in order: {len(sound)}.")
    print(f"Of the others, cannot tell: {len(silent)} of {len(played) - len(ahead)}.")
    print(f"Goals reached in half of the games or more: {sum(goals)} of {len(goals)}.")
