"""The `solve` study: the value of one parameter at which a player meets a target, or why there is none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from balance.agents.agent import PANEL
from balance.analysis import difficulty, support
from balance.analysis.difficulty import Outcomes
from balance.analysis.metrics import Metric
from balance.analysis.search import ParameterLine
from balance.analysis.solving import MAX_EPISODES, MIN_EPISODES, Answer, RangeSolver
from balance.analysis.targets import Target, parse
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.errors import InputError
from balance.isolation import child
from balance.params import Param, parse_range
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan, open_scenario, prepare
from balance.planning.request import Names, Request
from balance.players import limits
from balance.schema import CAPPED

_DIGITS = 9  # significant digits of the values that are played
_ByValue = dict[float, np.ndarray]  # the records at each value that was played


class SolveRequest(Request):
    """The arguments of `solve`."""

    command = "solve"
    pools_agents = True
    agents: Names = Field([PANEL])
    params: dict[str, Any]
    targets: Any  # text, a list of texts, or a dict of each metric's values
    episodes: int
    win_score: float | None = Field(None, allow_inf_nan=True)


@dataclass(frozen=True)
class SolvedTarget:
    """The answer for one target, with what was measured on the way to it."""

    target: Target
    answer: Answer
    doubts: list[Caveat]  # if there are any, the answer is withheld
    scanned: list[float]  # the values played first, from one end of the range to the other
    estimates: dict[float, float]  # the metric at every value played
    capped_shares: dict[float, float]


@dataclass(frozen=True)
class Solution:
    """The result of `solve`: the parameter value found for each target, and who played to find it."""

    game: str
    param: Param
    is_whole: bool  # whether the parameter takes only whole numbers in its range
    agent: str
    agents: list[str]  # the members of a panel, or the one agent
    player: str
    is_limited: bool  # whether the player has limits
    max_steps: int
    targets: list[SolvedTarget]
    episodes: int
    steps: int
    caveats: list[Caveat]
    command: str


@child.closing()
def solve(request: SolveRequest) -> Solution:
    """Find the value of one parameter at which a player meets each target, or why there is none."""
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
    new_line = partial(ParameterLine, param.name, float(low), float(high), whole, _DIGITS)
    typed = int if whole else float
    plan = prepare(scenario, {param.name: sorted(set(map(typed, np.linspace(low, high, 5))))})
    player, agent, fresh_seeds = plan.players[0], plan.setup.agent, FreshSeeds(plan)
    played: dict[float, list[np.ndarray]] = defaultdict(list)
    members: dict[tuple[Metric, float], list[int]] = defaultdict(list)  # which agent played each episode

    def play(metric: Metric, values: Sequence[float], episodes: int) -> np.ndarray:
        cells = [{**player.limits, **plan.cell({param.name: typed(value)})} for value in values]
        records = fresh_seeds.play(cells, episodes)
        for value, row, turns in zip(values, records, fresh_seeds.members, strict=True):
            members[metric, value] += turns.tolist()
            played[value].append(row)
        return metric.values(records)

    solvers: dict[Metric, RangeSolver] = {}
    solved = []
    with plan.warn_and_evaluate() as evaluator:
        for target in targets:
            if (metric := target.metric) not in solvers:
                solvers[metric] = RangeSolver(partial(play, metric), metric, new_line(), episodes)
            solver = solvers[metric]
            answer = solver.solve(target)
            if agent.members and answer.value is not None:
                answer = solver.across_panel(answer, target, np.array(members[metric, answer.value]))
            records = {value: np.concatenate(rows) for value, rows in played.items()}
            doubts = _doubts(plan, param.name, target, answer, solver.scanned, records)
            estimates = {value: metric.point_estimate(row) for value, row in solver.curve.samples.items()}
            capped_shares = {value: _capped_share(plan, row) for value, row in records.items()}
            solved.append(SolvedTarget(target, answer, doubts, solver.scanned, estimates, capped_shares))
    return Solution(
        game=plan.game.name,
        param=param,
        is_whole=whole,
        agent=agent.name,
        agents=[member.name for member in agent.members or [agent]],
        player=player.name,
        is_limited=bool(player.limits),
        max_steps=plan.setup.max_steps,
        targets=solved,
        episodes=fresh_seeds.episodes,
        steps=evaluator.steps,
        caveats=fresh_seeds.caveats,
        command=request.command_line(),
    )


def _capped_share(plan: Plan, records: np.ndarray) -> float:
    return float(((records["cause"] == CAPPED) & (records["steps"] >= plan.setup.max_steps)).mean())


def _doubts(
    plan: Plan, name: str, target: Target, answer: Answer, scanned: list[float], records: _ByValue
) -> list[Caveat]:
    """Return reasons to distrust the answer for one target, even if that answer is that no value meets it."""
    values, who = scanned if answer.value is None else [answer.value], plan.players[0].name
    doubts = plan.doubts(who, [{name: value} for value in values])
    if answer.value is None:
        doubts = support.at_any_value(doubts)
    sides = [plan.game.oriented(plan.scored(records[value])) for value in scanned]
    outcomes = Outcomes.side_by_side([plan.outcomes(side) for side in sides])
    if answer.status == "flat":
        doubts += support.of_saturation(outcomes, who, plan.game.is_timed)
    else:  # the scan has shown that the values do not all play alike
        doubts = [doubt for doubt in doubts if doubt.kind != "all_alike"]
    if target.name and target.metric.name in ("score", "median") and difficulty.score_misleads(outcomes):
        review = command_line("review", **plan.game.arguments)
        doubts.append(Caveat("score_is_no_target", name=name, command=review))
    for value in values:
        doubts += support.of_failures(target.metric.values(records[value])[None], target.margin())
    return doubts
