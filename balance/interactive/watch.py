"""Watching an episode: a new one, or one of a result's."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from balance import files, kinds, progress, results
from balance.agents.agent import Agent
from balance.caveats.wording import warn
from balance.errors import InputError, pick, shorten
from balance.evaluation.setup import Setup
from balance.evaluation.yardsticks import Yardsticks
from balance.interactive import viewer
from balance.interactive.replay import Ending, Replay
from balance.isolation import child
from balance.params import Values, show, show_all
from balance.players import limits, player
from balance.seeds import require_episode_seed
from balance.training import job, lookup
from balance.workspace import listing


@dataclass(frozen=True)
class WatchRequest:
    """The arguments of `watch` that choose the episode."""

    game: files.PathLike | None
    result: files.PathLike | None
    agent: files.PathLike | None
    opponent: files.PathLike | None
    player: files.PathLike | None
    set: Mapping[str, Any]
    seed: int | None
    score: str | None
    allow_pickle: bool
    minutes: float | None = None


@child.closing()
def watch(
    request: WatchRequest, start: float, seconds: float | None, speed: float, out: files.PathLike | None
) -> Ending:
    """Show the episode that the request names, and return how it ends."""
    if request.game is None and request.result is None:
        raise InputError("Give --game NAME, or a result file to replay an episode of.")
    viewer.require_clip(start, seconds, speed, out)
    replay = (
        _new_episode(request) if request.result is None else _stored_episode(request, Path(request.result))
    )
    return viewer.show(replay, start, seconds, speed, out)


def _new_episode(request: WatchRequest) -> Replay:
    assert request.game is not None
    seed = require_episode_seed(request.seed or 0)
    job.require_minutes(request.minutes)
    game = kinds.load(os.fspath(request.game), request.score)
    who = player.load(request.player or "perfect").in_game(game)
    changes = {**who.limits, **limits.checked(game, request.set)}
    game.complete(changes)
    game = game.settled(limits.of_game(changes))
    if limits.is_limited(changes):
        game.require_timed()
    lookup.require_opposable(game, request.opponent)
    finder = lookup.AgentFinder(game, None, request.allow_pickle, [who], changes, request.minutes)
    agent = finder.agents([request.agent or "ppo"])[-1]
    progress.listener().say(f"Agent {agent.name}: {agent.origin}.")
    setup, yardsticks = (
        Setup(game, agent, game.max_steps, None, finder.opponent(request.opponent, agent)),
        Yardsticks(),
    )
    if agent.is_trained:  # a bot may be half written, and is watched to see what it does
        setup = yardsticks.with_better_actions(setup) if game.players == 1 else setup
        warn(*yardsticks.caveats(setup))
    warn(*setup.agent.caveats)
    return Replay(setup, changes, seed)


def _stored_episode(request: WatchRequest, path: Path) -> Replay:
    """A result never causes code to run: a game or a bot of the user's must be named again."""
    result = results.load(path)
    source, key = result.attrs["game_source"], result["score"].attrs["key"]
    if kinds.is_users(source) and request.game is None:
        raise InputError(f"{path} is of a game that is code. To run it, name it: --game {source}")
    game = kinds.load(os.fspath(request.game or source), key)
    if game.name != result.attrs["game"]:
        stored_game = result.attrs["game"]
        raise InputError(f"{path} is of {stored_game}, not {game.name}. Leave out --game, or correct it.")
    who = {
        "agent": _label(result, "agent", request.agent),
        "player": _label(result, "player", request.player),
    }
    stored = _episode(path, result.sel(who), limits.checked(game, request.set), request.seed)

    fixed = limits.checked(game, json.loads(stored["player_limits"].item()) | results.stored(result, "fixed"))
    game = game.settled(limits.of_game(fixed))
    values = limits.checked(game, {name: stored[name].item() for name in results.swept(result)})
    facts = [stored[name].item() for name in ("agent_source", "algorithm", "agent_digest")]
    finder = lookup.AgentFinder(game, allow_pickle=request.allow_pickle, fixed=limits.of_game(fixed))
    agent, opponent = _same_agent(finder, facts, "--agent", request.agent), None
    if game.players > 1:
        facts = [result.attrs[f"opponent_{name}"] for name in ("source", "algorithm", "digest")]
        is_mirror = facts[2] == stored["agent_digest"].item()
        opponent = agent if is_mirror else _same_agent(finder, facts, "--opponent", request.opponent)
    setup = Setup(game, agent, int(result.attrs["max_steps"]), None, opponent)
    replay = Replay(setup, fixed | values, stored["seed"].item())
    ending = replay.ending()
    same_score = game.score_field(key) != "score" or np.allclose(
        ending["score"], stored["score"], equal_nan=True
    )
    if ending["steps"] != stored["steps"] or not same_score:
        raise InputError(
            f"The episode at {show_all(values)} no longer plays as {path} recorded it, so the rules have "
            "changed or the game ignores its seed. Run the sweep again."
        )
    return replay


def _label(result: xr.Dataset, dimension: str, named: files.PathLike | None) -> str:
    """An agent or player of the result, by its name or by where it came from."""
    names, sources = (result[label].values.tolist() for label in (dimension, f"{dimension}_source"))
    if str(named) in sources:
        return str(names[sources.index(str(named))])
    return pick(dimension, str(named or names[0]), names)


def _episode(path: Path, part: xr.Dataset, values: Values, seed: int | None) -> xr.Dataset:
    swept, held = results.swept(part), results.stored(part, "parameters")
    for name in values.keys() - swept:
        if values[name] != held.get(name):
            raise InputError(
                f"{path} did not sweep {name}. To try other values, use --game in place of the file."
            )
    for name in sorted(swept, key=lambda name: name not in values):
        choices = [show(choice) for choice in part[name].values.tolist()]
        wanted = show(values[name]) if name in values else choices[0] if len(set(choices)) == 1 else None
        if wanted not in choices:
            listed = shorten(", ".join(dict.fromkeys(choices)), 200)
            raise InputError(f"Say which {name} to replay: --set {name}, then one of {listed}.")
        part = part.isel({part[name].dims[0]: [choice == wanted for choice in choices]})
    seeds = part["seed"].values
    if seed is not None and seed not in seeds:
        raise InputError(
            f"{path} has no episode with seed {seed}. Its seeds run from {seeds[0]} to {seeds[-1]}."
        )
    return part.isel(dict.fromkeys(part.dims, 0) | {"episode": int((seeds == seed).argmax())})


def _same_agent(
    finder: lookup.AgentFinder, facts: list[str], flag: str, named: files.PathLike | None
) -> Agent:
    source, algorithm, digest = facts
    if ":" in Path(source).name and str(named) != source:
        raise InputError(f"That episode was played by code. To run it, name it: {flag} {source}")
    shipped = lookup.shipped_folder(finder.game, algorithm)
    # A bare algorithm's name meant the shipped agent then, whatever the user has trained since.
    where = shipped if source == shipped.name and shipped.is_dir() else source
    (agent,) = replace(finder, sampled=digest.endswith("-sampled"), is_limited="-aimed" in digest).agents(
        [where]
    )
    if not listing.agree(agent.digest, digest):
        raise InputError(
            f"The agent {source} is no longer the one that played this result. Run the sweep again."
        )
    return agent
