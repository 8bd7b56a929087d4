"""The value of a parameter at which a player meets a target, or why there is none."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np
from pydantic import Field

from balance.agents.agent import PANEL
from balance.analysis.metrics import Metric
from balance.analysis.search import MAX_EPISODES, MIN_EPISODES, Answer, Profile, Search
from balance.analysis.targets import Target, parse
from balance.errors import InputError
from balance.isolation import child
from balance.params import parse_range
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import open_scenario, prepare
from balance.planning.request import Names, Request
from balance.players import limits
from balance.reports import solution as report
from balance.reports.caveats import sentences
from balance.schema import CAPPED


class SolveRequest(Request):
    """The arguments of `solve`."""

    command = "solve"
    pools_agents = True
    agents: Names = Field([PANEL])
    params: dict[str, Any]
    targets: Any  # text, a list of texts, or a dict of each metric's values
    episodes: int
    win_score: float | None = Field(None, allow_inf_nan=True)


class _Solution(TypedDict):
    status: str
    value: float | None  # with its 95% interval, if the status is "solved"
    low: float | None
    high: float | None
    best_guess: float | None  # the value if there is one; else the nearest that was found, if any


class TargetResult(_Solution):
    """The value that meets one target, or why there is none."""

    name: str
    metric: str
    target: float
    confirmed: dict[str, float] | None  # the metric's value, low and high, over that many fresh episodes
    text: str


class SolveResult(_Solution):
    """What `solve` returns. Its own status and value are the first target's."""

    game: str
    parameter: str
    unit: str
    agent: str
    agents: list[str]  # its members, if it is a panel
    player: str
    targets: list[TargetResult]
    episodes: int
    steps: int
    warnings: list[str]


@child.closing()
def solve(request: SolveRequest) -> SolveResult:
    """Find the value that meets each target, or why there is none."""
    if len(request.params) != 1:
        raise InputError("solve finds one parameter's value. Give one --param NAME LOW:HIGH.")
    if not MIN_EPISODES <= (episodes := request.episodes) <= MAX_EPISODES:
        raise InputError(f"episodes must be from {MIN_EPISODES} to {MAX_EPISODES:,}, not {episodes}.")
    scenario = open_scenario(request)
    ((name, span),) = request.params.items()
    param = limits.param(scenario.game, name)
    if param.name in scenario.fixed:
        raise InputError(f"{param.name} is both solved for and set. Keep one.")
    low, high, whole = parse_range(param, span, scenario.game.presets)
    targets = parse(scenario.game, request.targets, scenario.score, request.win_score)
    for end in (low, high):
        scenario.cell({param.name: end})
    typed = int if whole else float
    plan = prepare(scenario, {param.name: sorted(set(map(typed, np.linspace(low, high, 5))))})
    player, max_steps, fresh_seeds = plan.players[0], plan.setup.max_steps, FreshSeeds(plan)
    capped: dict[float, list[bool]] = defaultdict(list)
    members: dict[tuple[Metric, float], list[int]] = defaultdict(
        list
    )  # who played each of a search's episodes

    def play(metric: Metric, values: Sequence[float], episodes: int) -> np.ndarray:
        cells = [{**player.limits, **plan.cell({param.name: typed(value)})} for value in values]
        records = fresh_seeds.play(cells, episodes)
        for value, row, turns in zip(values, records, fresh_seeds.members, strict=True):
            members[metric, value] += turns.tolist()
            capped[value] += ((row["cause"] == CAPPED) & (row["steps"] >= max_steps)).tolist()
        return metric.values(records)

    searches: dict[Metric, Search] = {}
    answers, results, is_limited = [], [], bool(player.limits)
    with plan.warn_and_evaluate() as evaluator:
        for target in targets:
            if (metric := target.metric) not in searches:
                searches[metric] = Search(partial(play, metric), metric, low, high, whole, episodes)
            search = searches[metric]
            answers.append(answer := search.solve(target.value))
            if plan.setup.agent.members and answer.value is not None:
                answers[-1] = search.across_panel(
                    answer, target.value, np.array(members[metric, answer.value])
                )
            estimates = {value: search.estimate(value) for value in search.played}
            shares = {value: sum(row) / len(row) for value, row in capped.items()}
            profile = Profile(param, metric, search.scanned, estimates, shares, max_steps, is_limited)
            results.append(_result(target, answers[-1], profile, typed))
    return {
        **_solution(answers[0], typed),
        "game": plan.game.name,
        "parameter": param.name,
        "unit": param.unit,
        "agent": plan.setup.agent.name,
        "agents": [agent.name for agent in plan.setup.agent.members or [plan.setup.agent]],
        "player": player.name,
        "targets": results,
        "episodes": fresh_seeds.episodes,
        "steps": evaluator.steps,
        "warnings": sentences(fresh_seeds.caveats),
    }


def _solution(answer: Answer, typed: type) -> _Solution:
    value, low, high = [None] * 3 if answer.value is None else map(typed, (answer.value, *answer.between))
    guess = value if answer.best_guess is None else typed(answer.best_guess)
    return {"status": answer.status, "value": value, "low": low, "high": high, "best_guess": guess}


def _result(target: Target, answer: Answer, profile: Profile, typed: type) -> TargetResult:
    confirmed = answer.confirmed and dict(zip(("value", "low", "high"), answer.confirmed, strict=True))
    return {
        "name": target.name,
        "metric": target.metric.name,
        "target": target.value,
        **_solution(answer, typed),
        "confirmed": confirmed | {"episodes": answer.episodes} if confirmed else None,
        "text": report.describe(answer, target.value, profile),
    }
