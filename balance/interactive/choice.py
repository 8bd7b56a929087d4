"""Which episode to watch: a new one, or one of a result's."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from balance import files, progress, results
from balance.agents.agent import Agent
from balance.envs.own import spec
from balance.errors import InputError, pick, shorten
from balance.evaluation import games
from balance.evaluation.games import AnyGame
from balance.evaluation.general import Setup
from balance.interactive.replay import Replay
from balance.params import Values, show, show_all
from balance.players import limits
from balance.players import player as players
from balance.seeds import require_episode_seed
from balance.training import lookup


def from_game(
    name: str,
    agent: files.PathLike | None,
    opponent: files.PathLike | None,
    player: files.PathLike | None,
    given: Mapping[str, Any],
    seed: int | None,
    score: str | None,
    allow_pickle: bool,
) -> Replay:
    require_episode_seed(seed or 0)
    game = games.load(name, score)
    who = players.load(player or "perfect")
    changes = {**who.limits, **limits.checked(game, given)}
    game.complete(changes)
    game = games.settled(game, limits.of_game(changes))
    if limits.bind(changes):
        games.require_real_time(game)
    lookup.require_opposable(game, opponent)
    options = (False, allow_pickle, [who], changes)
    chosen = lookup.resolve(game, [agent or "ppo"], *options)[-1]
    progress.listener().say(f"Agent {chosen.name}: {chosen.origin}.")
    for warning in chosen.warnings:
        progress.listener().warn(warning)
    second = lookup.opponent_of(game, opponent, [chosen], *options)
    return Replay(Setup(game, chosen, game.max_steps, opponent=second), changes, seed or 0)


def from_result(
    path: Path,
    name: str | None,
    agent: files.PathLike | None,
    opponent: files.PathLike | None,
    player: files.PathLike | None,
    given: Mapping[str, Any],
    seed: int | None,
    allow_pickle: bool,
) -> Replay:
    """A result never causes code to run: a game or a bot of the user's must be named again."""
    result = results.load(path)
    source, key = result.attrs["game_source"], result["score"].attrs["key"]
    if spec.is_own(source) and name is None:
        raise InputError(f"{path} is of a game that is code. To run it, name it: --game {source}")
    game = games.load(name or source, key)
    if game.name != result.attrs["game"]:
        raise InputError(
            f"{path} is of {result.attrs['game']}, not {game.name}. Leave out --game, or correct it."
        )
    who = {"agent": _label(result, "agent", agent), "player": _label(result, "player", player)}
    stored = _episode(path, result.sel(who), limits.checked(game, given), seed)

    fixed = limits.checked(game, json.loads(stored["player_limits"].item()) | results.stored(result, "fixed"))
    game = games.settled(game, limits.of_game(fixed))
    values = limits.checked(game, {name: stored[name].item() for name in results.swept(result)})
    facts = [stored[name].item() for name in ("agent_source", "algorithm", "agent_digest")]
    first = _same_agent(game, facts, "--agent", agent, allow_pickle)
    setup = Setup(game, first, int(result.attrs["max_steps"]))
    if game.players == 2:
        facts = [result.attrs[f"opponent_{name}"] for name in ("source", "algorithm", "digest")]
        second = (
            first
            if facts[2] == first.digest
            else _same_agent(game, facts, "--opponent", opponent, allow_pickle)
        )
        setup = replace(setup, opponent=second)
    replay = Replay(setup, fixed | values, stored["seed"].item())
    ending = replay.ending()
    compared = ("steps", "score") if key == "score" or spec.is_own(source) else ("steps",)
    if not np.allclose(
        [ending[name] for name in compared], [stored[name] for name in compared], equal_nan=True
    ):
        raise InputError(
            f"The episode at {show_all(values)} no longer plays as {path} recorded it, so the rules have "
            "changed or the game ignores its seed. Run the sweep again."
        )
    return replay


def _label(result: xr.Dataset, dimension: str, given: files.PathLike | None) -> str:
    """An agent or player of the result, by its name or by where it came from."""
    names, sources = (result[label].values.tolist() for label in (dimension, f"{dimension}_source"))
    if str(given) in sources:
        return str(names[sources.index(str(given))])
    return pick(dimension, str(given or names[0]), names)


def _episode(path: Path, own: xr.Dataset, values: Values, seed: int | None) -> xr.Dataset:
    swept, held = results.swept(own), results.stored(own, "parameters")
    for name in values.keys() - swept:
        if values[name] != held.get(name):
            raise InputError(
                f"{path} did not sweep {name}. To try other values, use --game in place of the file."
            )
    for name in sorted(swept, key=lambda name: name not in values):
        choices = [show(choice) for choice in own[name].values.tolist()]
        wanted = show(values[name]) if name in values else choices[0] if len(set(choices)) == 1 else None
        if wanted not in choices:
            listed = shorten(", ".join(dict.fromkeys(choices)), 200)
            raise InputError(f"Say which {name} to replay: --set {name}, then one of {listed}.")
        own = own.isel({own[name].dims[0]: [choice == wanted for choice in choices]})
    seeds = own["seed"].values
    if seed is not None and seed not in seeds:
        raise InputError(
            f"{path} has no episode with seed {seed}. Its seeds run from {seeds[0]} to {seeds[-1]}."
        )
    return own.isel(dict.fromkeys(own.dims, 0) | {"episode": int((seeds == seed).argmax())})


def _same_agent(
    game: AnyGame,
    facts: list[str],
    flag: str,
    given: files.PathLike | None,
    allow_pickle: bool,
) -> Agent:
    source, algorithm, digest = facts
    if ":" in Path(source).name and str(given) != source:
        raise InputError(f"That episode was played by code. To run it, name it: {flag} {source}")
    shipped = lookup.shipped_folder(game, algorithm)
    # A bare algorithm's name meant the shipped agent then, whatever the user has trained since.
    found = shipped if source == shipped.name and shipped.is_dir() else source
    (agent,) = lookup.resolve(game, [found], digest.endswith("-sampled"), allow_pickle)
    if agent.digest != digest:
        raise InputError(
            f"The agent {source} is no longer the one that played this result. Run the sweep again."
        )
    return agent
