"""A few recorded games, kept with an agent, that show later whether the rules have changed.

Replaying the same actions notices a change in behaviour that no version number announced, and lets a
change of wording pass.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from balance import usercode
from balance.agents.agent import Agent, baseline
from balance.agents.policy import copied
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator, policy_of
from balance.game.episode import Episode
from balance.game.protocol import Game
from balance.isolation import child
from balance.params import Values
from balance.spaces import Spaces

_EPISODES, _MOST_SEEDS = 4, 20
_SKILLED_STEPS = 600  # then random play, so that the trace holds endings too
_MAX_STEPS = 1000
_MAX_SUMS = 256
_NO_TRACE = "unrepeatable"


def record(game: Game, agent: Agent, values: Values) -> dict[str, np.ndarray]:
    """Each episode's actions and summary. Only a mark if the game does not repeat itself, or mostly fails."""
    trace: dict[str, np.ndarray] = {}
    with suppress(child.Lost):  # not in this process, where copies of the game may be in training
        for episode in general.stream(Setup(game, agent, _MAX_STEPS), _recorded, values):
            trace |= episode
    is_sound = len(trace) == 2 * _EPISODES and still_holds(game, values, trace)
    return trace if is_sound else {_NO_TRACE: np.zeros(1)}


def _recorded(simulator: Simulator, values: Values) -> Iterator[dict[str, np.ndarray]]:
    random, count = policy_of(simulator.setup.game, baseline("random")), 0

    def choose(episode: Episode) -> Any:
        return (episode.policy if episode.steps < _SKILLED_STEPS else random).act(episode.observation)

    for seed in range(_MOST_SEEDS):
        # A game that fails now and then is no reason to lose the agent, so the next seed is tried.
        with suppress(*usercode.FAILURES), simulator.episode(values, seed) as episode:
            random.begin(episode.seat(seed))
            summary, actions = _play(episode, choose)
            count += 1
            yield {f"{seed}.summary": summary, f"{seed}.actions": np.array(actions)}
        if count == _EPISODES:
            return


def still_holds(game: Game, values: Values, trace: Mapping[str, np.ndarray]) -> bool | None:
    """Whether the recorded games play out the same; None if there are none. KeyError: it is damaged."""
    if _NO_TRACE in trace:
        return None
    seeds = sorted({int(name.partition(".")[0]) for name in trace if name[:1].isdecimal()})
    games = {seed: (trace[f"{seed}.actions"], trace[f"{seed}.summary"]) for seed in seeds}
    if len(games) < _EPISODES:
        raise KeyError("summary")
    setup = Setup(game, baseline("random"), _MAX_STEPS)
    repeats, errors = general.inspect_episodes(setup, values, seeds, partial(_repeats, games))
    return all(repeats) and not errors


def _repeats(games: Mapping[int, tuple[np.ndarray, np.ndarray]], episode: Episode) -> bool:
    actions, before = games[episode.seed]
    script = actions.tolist() if actions.ndim == 1 else actions
    summary = _play(episode, lambda _: script[episode.steps], len(script))[0]
    return summary.shape == before.shape and bool(np.allclose(summary, before, rtol=1e-6, atol=1e-4))


def _play(
    episode: Episode, choose: Callable[[Episode], Any], steps: int = _MAX_STEPS
) -> tuple[Any, list[Any]]:
    """Sums over the episode of observations and score, then its length and ending; and its actions."""
    leaves = [leaf for leaf in Spaces.of(episode.env).observation if leaf.kind != "other"]
    sums: Any = 0.0
    actions: list[Any] = []
    while episode.is_running and len(actions) < steps:
        actions.append(copied(choose(episode)))
        episode.step(actions[-1])
        seen = np.concatenate([np.ravel(leaf.of(episode.observation)) for leaf in leaves], dtype=float)
        seen = np.add.reduceat(seen, np.arange(0, len(seen), -(-len(seen) // _MAX_SUMS)))
        sums += np.append(seen, episode.score or 0.0)
    return np.append(sums, (len(actions), episode.terminated)), actions
