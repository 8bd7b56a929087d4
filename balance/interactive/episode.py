"""One episode to look at: a new one, or one of a result's, played again from its seed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from balance import builtin, files, progress, results
from balance.agents.agent import Agent
from balance.builtin.game import Game
from balance.envs.builtin_env import BuiltinEnv
from balance.errors import InputError, pick, shorten
from balance.evaluation import compiled
from balance.evaluation.policies import Episode, policy_of
from balance.params import Values, show, show_all
from balance.seeds import require_episode_seed
from balance.training import roster


@dataclass(frozen=True)
class Replay:
    game: Game
    agent: Agent
    changes: Values
    seed: int
    max_steps: int

    def ending(self) -> dict[str, Any]:
        seeds = np.array([self.seed])
        (record,) = compiled.play(self.game, self.agent, [self.changes], seeds * 0, seeds, self.max_steps)
        ending = {name: record[name].item() for name in ("score", "steps", "seconds")}
        return ending | {"cause": self.game.cause_names[record["cause"]], "seed": self.seed}

    def moments(self) -> Iterator[tuple[float, BuiltinEnv]]:
        """The game's time and the game, at the start and after each step."""
        env = BuiltinEnv(self.game.name, "rgb_array", max_steps=self.max_steps, **self.changes)  # type: ignore[arg-type]
        episode, policy = Episode(env, self.seed, env.reset(seed=self.seed)[0]), policy_of(self.agent, 1)
        yield 0.0, env
        terminated = truncated = False
        while not (terminated or truncated):
            episode.observation, _, terminated, truncated, info = env.step(policy.act([episode])[0])
            episode.steps += 1
            yield info["seconds"], env


def from_game(name: str, agent: files.PathLike | None, given: Mapping[str, Any], seed: int | None) -> Replay:
    game = builtin.load(name)
    changes = game.checked(given)
    game.complete(changes)
    require_episode_seed(seed or 0)
    (chosen,) = roster.resolve(game, [agent or "ppo"])
    progress.listener().say(f"Agent {chosen.name}: {chosen.origin}.")
    for warning in chosen.warnings:
        progress.listener().warn(warning)
    return Replay(game, chosen, changes, seed or 0, game.max_steps)


def from_result(
    path: Path, agent: files.PathLike | None, given: Mapping[str, Any], seed: int | None
) -> Replay:
    result = results.load(path)
    game = builtin.load(result.attrs["game"])
    values, held = game.checked(given), results.stored(result, "parameters")
    for name in values.keys() - results.swept(result):
        if values[name] != held.get(name):
            raise InputError(
                f"{path} did not sweep {name}. To try other values, use --game in place of the file."
            )
    for name in results.swept(result):
        choices = result[name].values.tolist()
        value = values.setdefault(name, choices[0]) if len(choices) == 1 else values.get(name)
        matching = [choice for choice in choices if show(choice) == show(value)]
        if not matching:
            raise InputError(
                f"Say which {name} to replay: "
                f"--set {name}, then one of {shorten(', '.join(map(show, choices)), 200)}."
            )
        values[name] = matching[0]
    seeds = result["seed"].values
    seed = int(seeds[0]) if seed is None else seed
    if seed not in seeds:
        raise InputError(
            f"{path} has no episode with seed {seed}. Its seeds run from {seeds[0]} to {seeds[-1]}."
        )
    names = result["agent"].values.tolist()
    where = {name: values[name] for name in results.swept(result)} | {
        "agent": pick("agent", str(agent or names[0]), names)
    }
    stored = result.sel(where).isel(player=0, episode=int((seeds == seed).argmax()))

    replay = Replay(
        game, _same_agent(game, stored), game.checked(held | values), seed, int(result.attrs["max_steps"])
    )
    ending = replay.ending()
    if (ending["score"], ending["steps"]) != (stored["score"].item(), stored["steps"].item()):
        raise InputError(
            f"The episode at {show_all(values)} no longer plays as {path} recorded it, so the rules have "
            "changed. "
            "Run the sweep again."
        )
    return replay


def _same_agent(game: Game, stored: Any) -> Agent:
    source = stored["agent_source"].item()
    shipped = roster.shipped_folder(game, stored["algorithm"].item())
    sampled = stored["agent_actions"].item() == "sampled"
    # A bare algorithm's name meant the shipped agent then, whatever the user has trained since.
    (agent,) = roster.resolve(
        game, [shipped if source == shipped.name and shipped.is_dir() else source], sampled
    )
    if agent.digest != stored["agent_digest"].item():
        raise InputError(
            f"The agent {source} is no longer the one that played this result. Run the sweep again."
        )
    return agent
