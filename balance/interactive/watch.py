"""`balance watch`: showing a new episode, or replaying one that a sweep's result file recorded."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from pydantic import Field

from balance import kinds, progress, results
from balance.agents.agent import Agent
from balance.caveats.wording import warn
from balance.errors import InputError, pick, shorten
from balance.evaluation.setup import Setup
from balance.interactive import viewer
from balance.interactive.replay import Ending, Replay
from balance.isolation import child
from balance.params import Values, show, show_all
from balance.planning.plan import open_scenario
from balance.planning.request import Name, Request
from balance.players import limits
from balance.seeds import require_episode_seed
from balance.training import lookup
from balance.workspace import listing


class WatchRequest(Request):
    """The arguments of `balance watch`, which shows an agent playing one episode."""

    command = "watch"
    game: Name = ""  # may be left to the result
    result: Name | None = None
    seed: int = 0  # of the episode itself, so its range is wider than that of other commands
    start: float = 0.0
    seconds: float | None = Field(None, gt=0, allow_inf_nan=True)
    speed: float = Field(1.0, ge=0.05, le=100)
    out: Name | None = None

    def named(self, field: str) -> str | None:
        """Return the first value of `field` ("agents" or "players"), or None if the user did not set it."""
        return getattr(self, field)[0] if field in self.model_fields_set else None


@child.closing()
def watch(request: WatchRequest) -> Ending:
    """Show the episode that the request names, and return how it ends."""
    if not request.game and request.result is None:
        raise InputError("Give --game NAME, or a result file to replay an episode of.")
    if request.out is not None:
        viewer.require_gif(Path(request.out), (request.seconds or 0) / request.speed)
    if request.result is None:
        replay = _new_episode(request)
    else:
        replay = _stored_episode(request, Path(request.result))
    return viewer.show(replay, request.start, request.seconds, request.speed, request.out)


def _new_episode(request: WatchRequest) -> Replay:
    seed, scenario = require_episode_seed(request.seed), open_scenario(request)
    changes = {**scenario.players[0].limits, **scenario.fixed}
    scenario.game.complete(changes)  # refuses values that conflict
    game = scenario.game.settled(limits.of_game(changes))
    if limits.is_limited(changes):
        game.require_timed()
    finder = replace(scenario, game=game).agent_finder()
    agent = finder.agents(request.agents)[-1]
    progress.listener().say(f"Agent {agent.name}: {agent.origin}.")
    setup = Setup(game, agent, game.max_steps, None, finder.opponent(request.opponent, agent))
    if agent.is_trained:  # a bot is not judged: it may be half written, and watched to see what it does
        if game.players == 1:
            setup = scenario.baselines.with_better_actions(setup)
        warn(*scenario.baselines.caveats(setup))
    warn(*setup.agent.caveats)
    return Replay(setup, changes, seed)


def _stored_episode(request: WatchRequest, path: Path) -> Replay:
    """Return the replay of a result's episode, after checking that it still plays as recorded.

    A result file never causes code to run: the user must name their own game or bot again.
    """
    result = results.load(path)
    source, key = result.attrs["game_source"], result["score"].attrs["key"]
    if kinds.is_users(source) and not request.game:
        raise InputError(f"{path} is of a game that is code. To run it, name it: --game {source}")
    game = kinds.load(request.game or source, key)
    if game.name != result.attrs["game"]:
        stored_game = result.attrs["game"]
        raise InputError(f"{path} is of {stored_game}, not {game.name}. Leave out --game, or correct it.")
    who = {name: _label(result, name, request.named(f"{name}s")) for name in results.SERIES}
    seed = request.seed if "seed" in request.model_fields_set else None
    stored = _episode(path, result.sel(who), limits.checked(game, request.set), seed)

    fixed = limits.checked(game, json.loads(stored["player_limits"].item()) | results.stored(result, "fixed"))
    game = game.settled(limits.of_game(fixed))
    values = limits.checked(game, {name: stored[name].item() for name in results.swept(result)})
    facts = [stored[name].item() for name in ("agent_source", "algorithm", "agent_digest")]
    finder = lookup.AgentFinder(game, allow_pickle=request.allow_pickle, fixed=limits.of_game(fixed))
    agent, opponent = _same_agent(finder, facts, "--agent", request.named("agents")), None
    if game.players > 1:
        facts = [result.attrs[f"opponent_{name}"] for name in ("source", "algorithm", "digest")]
        is_mirror = facts[2] == stored["agent_digest"].item()
        opponent = agent if is_mirror else _same_agent(finder, facts, "--opponent", request.opponent)
    setup = Setup(game, agent, int(result.attrs["max_steps"]), None, opponent)
    replay = Replay(setup, fixed | values, stored["seed"].item())
    ending = replay.ending()
    same_score = np.allclose(ending["score"], stored["score"], equal_nan=True)
    if ending["steps"] != stored["steps"] or (game.score_field(key) == "score" and not same_score):
        raise InputError(
            f"The episode at {show_all(values)} no longer plays as {path} recorded it, so the rules have "
            "changed or the game ignores its seed. Run the sweep again."
        )
    return replay


def _label(result: xr.Dataset, dimension: str, named: str | None) -> str:
    """Return a sweep result's label for the agent or player `named`, or its first label if that is None."""
    names, sources = (result[label].values.tolist() for label in (dimension, f"{dimension}_source"))
    if named in sources:
        return names[sources.index(named)]
    return pick(dimension, named or names[0], names)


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


def _same_agent(finder: lookup.AgentFinder, facts: list[str], flag: str, named: str | None) -> Agent:
    source, algorithm, digest = facts
    if ":" in Path(source).name and named != source:
        raise InputError(f"That episode was played by code. To run it, name it: {flag} {source}")
    shipped = lookup.shipped_folder(finder.game, algorithm)
    # A bare algorithm's name meant the shipped agent then, whatever the user has trained since.
    where = shipped if source == shipped.name and shipped.is_dir() else source
    finder = replace(finder, sampled=digest.endswith("-sampled"), is_limited="-aimed" in digest)
    (agent,) = finder.agents([where])
    if not listing.agree(agent.digest, digest):
        raise InputError(
            f"The agent {source} is no longer the one that played this result. Run the sweep again."
        )
    return agent
