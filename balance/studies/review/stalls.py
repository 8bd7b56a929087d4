"""Does an agent earn reward without scoring, as a Snake that circles its apple does?"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balance.analysis.evidence import Stall
from balance.envs.recipes import Recipe
from balance.evaluation import child, episode, general
from balance.evaluation.general import Setup
from balance.evaluation.pay import paymaster
from balance.evaluation.policies import Policy
from balance.params import Values

_EPISODES, _MAX_STEPS = 4, 8000
_LONG, _SHORTEST = (
    6,
    100,
)  # a stall is this many times the usual wait for a point, and this many steps at least


class _Stretch(NamedTuple):
    """Of an episode, from one change of the score to the next or to the end."""

    steps: int
    reward: float
    late_reward: float  # in its second half
    scores: bool
    seed: int


def unknowable(setup: Setup) -> str:
    """Why the question cannot be asked of this agent, if it cannot."""
    if not setup.agent.recipe:
        return "this agent was not trained here, so its rewards are not known"
    if not {name for name, _ in setup.agent.recipe} <= set(setup.game.terms):
        return "it learnt from reward terms of your own"
    return ""


def worst(setup: Setup, changes: Values, records: np.ndarray, seeds: np.ndarray) -> Stall | None:
    """Replays the episodes that scored most slowly, and one that scored fast, and follows their rewards."""
    scored = np.flatnonzero(np.isfinite(records["score"]))
    pace = (records["score"][scored] - records["score"][scored].min() + 1) / records["steps"][scored].clip(
        _SHORTEST
    )
    pace[records["steps"][scored] < _SHORTEST] = np.inf
    order = scored[np.argsort(pace, kind="stable")]
    chosen = seeds[np.unique([*order[: _EPISODES - 1], *order[len(order) // 2 :][:1]]).astype(int)].tolist()
    stretches: list[_Stretch] = []
    with suppress(child.Lost):
        short = replace(setup, max_steps=min(setup.max_steps, _MAX_STEPS))
        for found in general.stream(short, _stretches, changes, chosen):
            stretches += found
    usual = [(one.steps, one.reward) for one in stretches if one.scores]
    steps, reward = np.median(usual, axis=0).tolist() if usual else (0.0, 0.0)
    # Pay for coming nearer stops once the agent is near. Farming is pay that keeps coming.
    long = [one for one in stretches if one.steps >= max(_LONG * steps, _SHORTEST) and not one.scores]
    paid = [one for one in long if one.late_reward > max(reward, 0.0) / 2]
    most = max(paid, key=lambda one: one.reward, default=None)
    return Stall(most.steps, most.reward, steps, reward, most.seed) if most else None


def _stretches(
    setup: Setup, policy: Policy, changes: Values, seeds: Sequence[int]
) -> Iterator[list[_Stretch]]:
    recipe = Recipe("", dict(setup.agent.recipe))
    for seed in seeds:
        found, pay = [], []
        with (
            suppress(Exception, SystemExit),
            episode.opened(setup.game, changes, seed, policy, setup.max_steps) as one,
        ):
            pay_step = paymaster(recipe, one, changes)
            while one.is_running:
                score = one.scorer.score or 0.0
                one.step()
                gain = (one.scorer.score or 0.0) - score
                paid = pay_step()
                # What ends an episode is left out: a fine for starving does not undo the pay for circling.
                pay.append(paid if one.is_running or gain else 0.0)
                if gain or not one.is_running:
                    found.append(_Stretch(len(pay), sum(pay), sum(pay[len(pay) // 2 :]), bool(gain), seed))
                    pay = []
        yield found
