"""Detecting changes to a game's rules, by replaying a few recorded episodes that are saved with an agent."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy  # which imports `optimize` on first use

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
_SKILLED_SHARE = 0.6  # of the steps; then random play, so that the trace holds endings too
_FEWEST_STEPS, _MAX_STEPS, _MOST_SECONDS = 100, 1000, 4.0  # of each episode, and of all together
_MOST_KEPT_APART, _MAX_SUMS = 4096, 256  # more numbers than the first are added up in so many groups
_OUTCOME = 3  # numbers at the end of a summary
_NO_TRACE = "unrepeatable"


def record(
    game: Game, agent: Agent, values: Values, steps_a_second: float = math.inf
) -> dict[str, np.ndarray]:
    """Play a few episodes and return their actions and summaries, to detect later changes to the rules.

    If the episodes cannot be recorded and replayed reliably, the result holds only a placeholder. A slow
    game's are cut short, since every command replays them.
    """
    trace: dict[str, np.ndarray] = {}
    steps = int(np.clip(_MOST_SECONDS * steps_a_second / _EPISODES, _FEWEST_STEPS, _MAX_STEPS))
    with suppress(child.Lost):  # not in this process, where copies of the game may be in training
        for episode in general.stream(Setup(game, agent, steps), _recorded, values):
            trace |= episode
    is_sound = len(trace) == 2 * _EPISODES and still_holds(game, values, trace)
    return trace if is_sound else {_NO_TRACE: np.zeros(1)}


def _recorded(simulator: Simulator, values: Values) -> Iterator[dict[str, np.ndarray]]:
    random, count = policy_of(simulator.setup.game, baseline("random")), 0

    def choose(episode: Episode) -> Any:
        is_early = episode.steps < _SKILLED_SHARE * episode.max_steps
        return (episode.policy if is_early else random).act(episode.observation)

    for seed in range(_MOST_SEEDS):
        # A game that fails now and then is no reason to lose the agent, so the next seed is tried.
        with suppress(*usercode.FAILURES), simulator.episode(values, seed) as episode:
            random.begin(episode.seat(seed))
            summary, actions = _play(episode, partial(choose, episode))
            count += 1
            yield {f"{seed}.summary": summary, f"{seed}.actions": np.array(actions)}
        if count == _EPISODES:
            return


class Replay(NamedTuple):
    """Whether recorded games give the same results and observations when they are played again today."""

    is_same_game: bool  # in their scores, lengths and endings
    is_same_observation: bool
    order: tuple[int, ...] = ()  # where each observed number now stands, if they have only changed places


def still_holds(game: Game, values: Values, trace: Mapping[str, np.ndarray]) -> bool | None:
    """Return whether the games recorded in `trace` still play out the same, or None if it holds none.

    Raises KeyError if the recording is damaged.
    """
    found = replay(game, values, trace)
    return found and found.is_same_game and found.is_same_observation


def replay(game: Game, values: Values, trace: Mapping[str, np.ndarray]) -> Replay | None:
    """Replay the games recorded in `trace`, and return whether their results and observations still match.

    The result is None if it holds no games. Raises KeyError if the recording is damaged.
    """
    if _NO_TRACE in trace:
        return None
    seeds = sorted({int(name.partition(".")[0]) for name in trace if name[:1].isdecimal()})
    games = {seed: (trace[f"{seed}.actions"], trace[f"{seed}.summary"]) for seed in seeds}
    if len(games) < _EPISODES:
        raise KeyError("summary")
    setup = Setup(game, baseline("random"), _MAX_STEPS)
    summaries, errors = general.inspect_episodes(setup, values, seeds, partial(_summary_today, games))
    if errors or len({each.shape for each in (*summaries, *(summary for _, summary in games.values()))}) > 1:
        return Replay(False, False)
    before, now = np.array([summary for _, summary in games.values()]), np.array(summaries)
    is_same = np.asarray(_are_close(before, now).all(axis=0))
    found = Replay(bool(is_same[-_OUTCOME:].all()), bool(is_same[:-_OUTCOME].all()))
    leaf, *others = game.spaces.observation
    is_vector = not (others or leaf.path) and leaf.shape == (before.shape[1] - _OUTCOME,)
    if found.is_same_game and not found.is_same_observation and is_vector:
        return found._replace(order=_order(before[:, :-_OUTCOME], now[:, :-_OUTCOME]))
    return found


def _are_close(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=1e-6, atol=1e-4)


def _order(before: np.ndarray, now: np.ndarray) -> tuple[int, ...]:
    """Return where each element of the observation has moved to, or () if that cannot be worked out.

    `before` and `now` hold each element's sum over each episode, as recorded and as replayed.
    """
    matches = np.all([_are_close(old[:, None], new) for old, new in zip(before, now, strict=True)], axis=0)
    if not len(sure := np.flatnonzero(matches.sum(axis=1) == 1)):
        return ()
    # Numbers move in blocks. So of equal sums, the likeliest has moved as far as a sure one beside it.
    places = np.arange(len(matches))
    moves, after = matches[sure].argmax(axis=1) - sure, np.searchsorted(sure, places)
    as_last, as_next = (places + moves[at.clip(0, len(sure) - 1)] for at in (after - 1, after))
    # On a tie it goes with the next, since a block tends to begin with a flag.
    costs = np.minimum(abs(as_last[:, None] - places) + 0.25, abs(as_next[:, None] - places))
    _, order = scipy.optimize.linear_sum_assignment(np.where(matches, costs, matches.size))
    return tuple(order.tolist()) if matches[places, order].all() else ()


def _summary_today(games: Mapping[int, tuple[np.ndarray, np.ndarray]], episode: Episode) -> np.ndarray:
    actions, before = games[episode.seed]
    script = actions.tolist() if actions.ndim == 1 else actions
    summary = _play(episode, lambda: script[episode.steps], len(script))[0]
    return np.asarray(_grouped(summary) if len(summary) > len(before) else summary)


def _play(episode: Episode, choose: Callable[[], Any], steps: int = _MAX_STEPS) -> tuple[Any, list[Any]]:
    """Play an episode with the actions that `choose()` gives, and return a summary array and those actions.

    The summary holds the sums over all steps of each observed number and of the score, then the episode's
    length and whether it terminated.
    """
    leaves = [leaf for leaf in Spaces.of(episode.env).observation if leaf.kind != "other"]
    sums: Any = 0.0
    actions: list[Any] = []
    while episode.is_running and len(actions) < steps:
        actions.append(copied(choose()))
        episode.step(actions[-1])
        seen = np.concatenate([np.ravel(leaf.of(episode.observation)) for leaf in leaves], dtype=float)
        sums += np.append(seen, episode.score or 0.0)
    summary = np.append(sums, (len(actions), episode.terminated))
    return _grouped(summary) if len(summary) > _MOST_KEPT_APART else summary, actions


def _grouped(summary: np.ndarray) -> np.ndarray:
    seen, outcome = np.split(summary, [-_OUTCOME])
    return np.append(np.add.reduceat(seen, np.arange(0, len(seen), -(-len(seen) // _MAX_SUMS))), outcome)
