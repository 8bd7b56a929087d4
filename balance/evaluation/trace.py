"""A few recorded games, kept with an agent, that show later whether the rules have changed.

Replaying the same actions notices a change in behaviour that no version number announced, and lets a
change of wording pass.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from balance.agents.agent import Agent, baseline
from balance.evaluation import child, episode, general
from balance.evaluation.games import AnyGame
from balance.evaluation.general import Setup
from balance.evaluation.policies import Act, Policy, policy_of
from balance.params import Values

_EPISODES = 4
_SKILLED_STEPS = 600  # then random play, so that the trace holds endings too
_MAX_STEPS = 1000
_MAX_SUMS = 256
_NO_TRACE = {"unrepeatable": np.zeros(1)}


def record(game: AnyGame, agent: Agent, values: Values) -> dict[str, np.ndarray]:
    """Only a mark for a game that does not repeat itself, where a replay could show nothing."""
    skilled, random = policy_of(game, agent), policy_of(game, baseline("random"))

    def policy(env: Any, seed: int) -> Act:
        acts = itertools.chain([skilled(env, seed)] * _SKILLED_STEPS, itertools.repeat(random(env, seed)))
        return lambda observation: next(acts)(observation)

    tensors: dict[str, np.ndarray] = {}
    for seed in range(_EPISODES):
        try:
            summary, actions = _play(game, values, seed, policy, _MAX_STEPS)
        except Exception:  # a user's game that fails now and then is no reason to lose the agent
            return _NO_TRACE
        tensors |= {f"{seed}.summary": summary, f"{seed}.actions": np.array(actions)}
    return tensors if still_holds(game, values, tensors) else _NO_TRACE


def still_holds(game: AnyGame, values: Values, trace: Mapping[str, np.ndarray]) -> bool:
    if "unrepeatable" in trace:
        return True
    games = [(trace[f"{seed}.actions"], trace[f"{seed}.summary"]) for seed in range(_EPISODES)]
    try:
        return all(list(general.stream(Setup(game, baseline("random"), _MAX_STEPS), _replays, values, games)))
    except child.Lost:
        return False


def _replays(
    setup: Setup, _: Policy, values: Values, games: list[tuple[np.ndarray, np.ndarray]]
) -> Iterator[bool]:
    for seed, (actions, before) in enumerate(games):
        script = iter(actions.tolist() if actions.ndim == 1 else actions)
        try:
            now = _play(setup.game, values, seed, lambda *_, s=script: lambda _: next(s), len(actions))[0]
        except Exception:
            yield False
        else:
            yield now.shape == before.shape and bool(np.allclose(now, before, rtol=1e-6, atol=1e-4))


def _play(
    game: AnyGame, values: Values, seed: int, policy: Policy, max_steps: int
) -> tuple[np.ndarray, list[Any]]:
    """Sums over the episode of observations and score, then its length and ending; and its actions."""
    leaves = [leaf for leaf in game.spaces.observation if leaf.kind != "other"]
    sums: Any = 0.0
    actions = []
    with episode.opened(game, values, seed, policy, max_steps) as one:
        while one.is_running:
            one.step()
            actions.append(one.action)
            seen = np.concatenate([np.ravel(leaf.of(one.observation)) for leaf in leaves], dtype=float)
            seen = np.add.reduceat(seen, np.arange(0, len(seen), -(-len(seen) // _MAX_SUMS)))
            sums += np.append(seen, one.scorer.score or 0.0)
    return np.append(sums, (len(actions), one.terminated)), actions
