"""The value of a parameter at which a player meets a target, or why there is none."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np
from pydantic import Field

from balance.agents.agent import PANEL
from balance.analysis import difficulty, support
from balance.analysis.difficulty import Outcomes
from balance.analysis.metrics import Metric
from balance.analysis.search import MAX_EPISODES, MIN_EPISODES, TOLERANCE, Answer, Profile, Search
from balance.analysis.targets import Target, parse
from balance.caveats import Caveat
from balance.caveats.wording import sentences
from balance.command_line import command_line
from balance.errors import InputError
from balance.isolation import child
from balance.params import parse_range
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan, open_scenario, prepare
from balance.planning.request import Names, Request
from balance.players import limits
from balance.reports import solution as report
from balance.reports.support import CannotTell, cannot_tell, headline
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
    cannot_tell: CannotTell | None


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
    played: dict[float, list[np.ndarray]] = defaultdict(list)
    members: dict[tuple[Metric, float], list[int]] = defaultdict(
        list
    )  # who played each of a search's episodes

    def play(metric: Metric, values: Sequence[float], episodes: int) -> np.ndarray:
        cells = [{**player.limits, **plan.cell({param.name: typed(value)})} for value in values]
        records = fresh_seeds.play(cells, episodes)
        for value, row, turns in zip(values, records, fresh_seeds.members, strict=True):
            members[metric, value] += turns.tolist()
            played[value].append(row)
        return metric.values(records)

    searches: dict[Metric, Search] = {}
    results, is_limited = list[TargetResult](), bool(player.limits)
    with plan.warn_and_evaluate() as evaluator:
        for target in targets:
            if (metric := target.metric) not in searches:
                searches[metric] = Search(partial(play, metric), metric, low, high, whole, episodes)
            search = searches[metric]
            answer = search.solve(target.value)
            if plan.setup.agent.members and answer.value is not None:
                answer = search.across_panel(answer, target.value, np.array(members[metric, answer.value]))
            records = {value: np.concatenate(rows) for value, rows in played.items()}
            estimates = {value: search.estimate(value) for value in search.played}
            shares = {
                value: float(((row["cause"] == CAPPED) & (row["steps"] >= max_steps)).mean())
                for value, row in records.items()
            }
            profile = Profile(param, metric, search.scanned, estimates, shares, max_steps, is_limited)
            doubts = _doubts(plan, answer, target, profile, records)
            results.append(
                _result(target, answer, profile, typed, cannot_tell(doubts, request.command_line()))
            )
    return {
        **{key: results[0][key] for key in _Solution.__annotations__},  # type: ignore[literal-required,typeddict-item]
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


def _doubts(
    plan: Plan, answer: Answer, target: Target, profile: Profile, records: dict[float, np.ndarray]
) -> list[Caveat]:
    """An answer rests on the episodes at its value or, if it has none, on those of the whole range."""
    values, who = profile.scanned if answer.value is None else [answer.value], plan.players[0].name
    doubts = plan.doubts(who, [{profile.param.name: value} for value in values])
    if answer.value is None:
        doubts = support.at_any_value(doubts)
    sides = [plan.game.oriented(plan.scored(records[value])) for value in profile.scanned]
    outcomes = Outcomes.side_by_side([plan.outcomes(side) for side in sides])
    if answer.status == "flat":
        doubts += support.of_saturation(outcomes, who, plan.game.is_timed)
    else:  # the values have been told apart
        doubts = [doubt for doubt in doubts if doubt.kind != "all_alike"]
    if target.name and target.metric.name in ("score", "median") and difficulty.score_misleads(outcomes):
        doubts.append(
            Caveat(
                "score_is_no_target",
                name=profile.param.name,
                command=command_line("review", **plan.game.arguments),
            )
        )
    for value in values:
        measured = target.metric.values(records[value])
        doubts += support.of_failures(measured[None], TOLERANCE * target.value)
    return doubts


def _result(
    target: Target, answer: Answer, profile: Profile, typed: type, withheld: CannotTell | None
) -> TargetResult:
    confirmed = answer.confirmed and dict(zip(("value", "low", "high"), answer.confirmed, strict=True))
    value, low, high = [None] * 3 if answer.value is None else map(typed, (answer.value, *answer.between))
    result = TargetResult(
        name=target.name,
        metric=target.metric.name,
        target=target.value,
        status=answer.status,
        value=value,
        low=low,
        high=high,
        best_guess=value if answer.best_guess is None else typed(answer.best_guess),
        cannot_tell=withheld,
        confirmed=confirmed | {"episodes": answer.episodes} if confirmed else None,
        text=report.describe(answer, target.value, profile),
    )
    if withheld:
        result["value"] = result["low"] = result["high"] = result["best_guess"] = result["confirmed"] = None
        result["status"] = "cannot_tell"
        result["text"] = f"{headline(withheld)}\n{report.measured(profile)}"
    return result
