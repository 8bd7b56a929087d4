"""Whether a recipe pays an agent for ending its episode early, judged from a little random play."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from balance.agents.agent import baseline
from balance.builtin.definition import Definition
from balance.envs.recipes import Recipe
from balance.evaluation import child, episode, general, pay
from balance.evaluation.games import AnyGame
from balance.evaluation.general import Setup
from balance.evaluation.policies import Policy
from balance.params import Values
from balance.seeds import validation_seeds
from balance.training.job import Job

_EPISODES, _STEPS, _LONGEST = 40, 3000, 500  # it stops at either of the first two
_GOOD_STEP = 0.75  # the quantile of pay that an agent which only wants to stay alive can count on
_CLEARLY = 1.5


class _Walk(NamedTuple):
    pay: list[float]
    score: float
    cause: str


def warning(job: Job) -> str | None:
    walks: list[_Walk] = []
    with suppress(child.Lost):
        setup = Setup(job.game, baseline("random"), min(job.settings.max_steps, _LONGEST))
        walks += general.stream(setup, _walks, job.recipe, job.changes)
    if not (steps := [paid for walk in walks for paid in walk.pay[:-1]]):
        return None
    each, longest = float(np.quantile(steps, _GOOD_STEP)), max(len(walk.pay) for walk in walks)
    gamma = job.settings.sb3.get("gamma", 0.99)
    if each >= 0 or not isinstance(gamma, int | float) or not 0 <= gamma <= 1:
        return None
    ends: dict[str, list[float]] = {}
    for walk in _failures(job.game, walks, float(np.median(steps))):
        ends.setdefault(walk.cause, []).extend(walk.pay[-1:] * (len(walk.pay) < longest))
    costs = {cause: -float(np.mean(paid)) for cause, paid in ends.items() if paid}
    staying = -each * float(np.sum(float(gamma) ** np.arange(longest)))
    if not costs or staying <= _CLEARLY * min(costs.values()):
        return None
    cause = min(costs, key=costs.__getitem__)
    how = f" ('{cause}')" if isinstance(job.game, Definition) else ""
    return (
        f"The recipe {job.recipe.name} pays the agent for ending its episode early. Most steps cost "
        f"{-each:.3g} or more, which over {longest:,} steps comes to {staying:.3g} as the agent weighs them, "
        f"while failing at once{how} costs {costs[cause]:.3g}. It may learn to die on purpose. "
        "Lower the cost of a step, or raise that of failing."
    )


def _failures(game: AnyGame, walks: list[_Walk], usual_pay: float) -> list[_Walk]:
    ended = [walk for walk in walks if walk.cause != "capped"]
    if isinstance(game, Definition):
        return [walk for walk in ended if walk.cause not in game.wins]
    if game.win_score is not None:
        return [walk for walk in ended if walk.score < game.win_score]
    # With no word on what a win is, an ending is bad if it is fined, or if lasting longer scores more.
    lengths, scores = np.array([(len(walk.pay), walk.score) for walk in walks]).T
    lasting_pays = np.ptp(lengths) and np.ptp(scores) and np.corrcoef(lengths, scores)[0, 1] > 0.5
    return [walk for walk in ended if lasting_pays or walk.pay[-1] < usual_pay - abs(usual_pay) / 2]


def _walks(setup: Setup, policy: Policy, recipe: Recipe, changes: Values) -> Iterator[_Walk]:
    steps = 0
    for seed in validation_seeds(_EPISODES).tolist():
        # Training itself will say what is wrong with a game or a term that fails.
        with (
            suppress(Exception, SystemExit),
            episode.opened(setup.game, changes, seed, policy, setup.max_steps) as one,
        ):
            paid, pay_step = [], pay.paymaster(recipe, one, changes)
            while one.is_running:
                one.step()
                paid.append(pay_step())
            score, _, _, cause, *_ = one.record()
            steps += len(paid)
            yield _Walk(paid, score, setup.game.cause_names[cause])
        if steps >= _STEPS:
            return
