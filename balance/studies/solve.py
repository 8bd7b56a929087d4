"""The value of a parameter at which a player meets a target, or why there is none."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from balance.analysis import metrics
from balance.analysis.metrics import Metric
from balance.errors import InputError
from balance.isolation import child
from balance.params import Param, Value, parse_range, show
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Plan, Scenario, open_scenario, prepare
from balance.planning.request import Request
from balance.players import limits
from balance.reports.caveats import sentences
from balance.schema import CAPPED
from balance.studies.search import Answer, Search

MAX_TARGETS = 20
EPISODES = range(50, 100_001)
_LADDERS = {2: ("Easy", "Hard"), 3: ("Easy", "Normal", "Hard")}
_MANY_CAPPED = 0.02


class SolveRequest(Request):
    """The arguments of `solve`."""

    command = "solve"
    params: dict[str, Any]
    targets: Any  # text, a list of texts, or a dict of each metric's values
    episodes: int
    win_score: float | None = Field(None, allow_inf_nan=True)


@dataclass(frozen=True)
class Target:
    name: str
    metric: Metric
    value: float


@child.closing()
def solve(request: SolveRequest) -> dict[str, Any]:
    """The value that meets each target, or why there is none."""
    params, episodes = request.params, request.episodes
    if len(params) != 1:
        raise InputError("solve finds one parameter's value. Give one --param NAME LOW:HIGH.")
    if episodes not in EPISODES:
        raise InputError(f"episodes must be from {EPISODES.start} to {EPISODES.stop - 1:,}, not {episodes}.")
    scenario = open_scenario(request)
    ((name, span),) = params.items()
    param = limits.param(scenario.game, name)
    if param.name in scenario.fixed:
        raise InputError(f"{param.name} is both solved for and set. Keep one.")
    low, high, whole = parse_range(param, span, scenario.game.presets)
    targets = _targets(scenario, request.targets, request.win_score)
    for end in (low, high):
        scenario.cell({param.name: end})
    typed = int if whole else float
    plan = prepare(scenario, {param.name: sorted(set(map(typed, np.linspace(low, high, 5))))})
    with plan.evaluating() as evaluator:
        solver = _Solver(plan, param, typed, FreshSeeds(plan))
        searches: dict[Metric, Search] = {}
        rungs = []
        for target in targets:
            if target.metric not in searches:
                searches[target.metric] = Search(
                    solver.player_of(target.metric), target.metric, low, high, whole, episodes
                )
            rungs.append(solver.describe(target, searches[target.metric]))
    return {key: rungs[0][key] for key in ("status", "value", "low", "high")} | {
        "game": plan.game.name,
        "parameter": param.name,
        "unit": param.unit,
        "agent": plan.setup.agent.name,
        "player": plan.players[0].name,
        "targets": rungs,
        "episodes": solver.fresh_seeds.episodes,
        "steps": evaluator.steps,
        "warnings": sentences(solver.fresh_seeds.caveats),
    }


def _targets(scenario: Scenario, given: Any, win_score: float | None) -> list[Target]:
    if isinstance(given, Mapping):
        given = [f"{metric}={value}" for metric, values in given.items() for value in np.ravel(values)]
    targets = []
    for text in [given] if isinstance(given, str) else given:
        name, measure, value = metrics.parse_target(text, "score=20")
        metric = metrics.find(scenario.game, measure, scenario.score, win_score)
        targets.append(Target(name, metric, metric.amount(value)))
        if metric.kind == "share" and targets[-1].value in (0, 1):
            raise InputError(f"No number of episodes can show that {text} holds exactly. Aim for 1% or 99%.")
    if not 1 <= len(targets) <= MAX_TARGETS:
        raise InputError(f"Give from 1 to {MAX_TARGETS} targets, such as --target score=20.")
    # Only of a score or a win rate is it known that more means easier.
    is_ladder = len({(target.name, target.metric) for target in targets}) == 1 and not targets[0].name
    if is_ladder and targets[0].metric.name in ("score", "median", "win_rate") and len(targets) in _LADDERS:
        easiest_first = sorted(targets, key=lambda target: -target.value)
        return [
            replace(one, name=name) for one, name in zip(easiest_first, _LADDERS[len(targets)], strict=True)
        ]
    return targets


class _Solver:
    def __init__(self, plan: Plan, param: Param, typed: type, fresh_seeds: FreshSeeds) -> None:
        self._plan, self._param, self._typed, self.fresh_seeds = plan, param, typed, fresh_seeds
        self._capped: dict[float, list[float]] = defaultdict(list)

    def player_of(self, metric: Metric) -> Any:
        def play(values: Sequence[float], episodes: int) -> np.ndarray:
            cells = [self._plan.cell({self._param.name: self._typed(value)}) for value in values]
            records = self.fresh_seeds.play(
                [{**self._plan.players[0].limits, **cell} for cell in cells], episodes
            )
            stopped = (records["cause"] == CAPPED) & (records["steps"] >= self._plan.setup.max_steps)
            for value, row in zip(values, stopped, strict=True):
                self._capped[value] += row.tolist()
            return metric.values(records)

        return play

    def describe(self, target: Target, search: Search) -> dict[str, Any]:
        answer = search.solve(target.value)
        solved = answer.value is not None
        numbers: list[Value | None] = [None] * 3
        if solved:
            numbers = [self._typed(number) for number in (answer.value, *answer.between)]
        confirmed = answer.confirmed and dict(zip(("value", "low", "high"), answer.confirmed, strict=True))
        return {
            "name": target.name,
            "metric": target.metric.name,
            "target": target.value,
            "status": answer.status,
            **dict(zip(("value", "low", "high"), numbers, strict=True)),
            "confirmed": confirmed and confirmed | {"episodes": answer.episodes},
            "text": self._sentence(target, search, answer),
        }

    def _sentence(self, target: Target, search: Search, answer: Answer) -> str:
        metric, name, between = target.metric, self._param.name, answer.between
        goal = f"a {metric.label} of {metric.show(target.value)}"
        span = f"{name} {show(search.low)} to {self._amount(search.high)}"

        def at(value: float) -> str:
            return f"{metric.show(search.estimate(value))} at {show(value)}"

        if answer.confirmed:
            measured, low, high = answer.confirmed
            interval = f" ({metric.show(low, False)} to {metric.show(high, False)})" if low < high else ""
            fresh = f"{answer.episodes:,} episodes on fresh seeds gave {metric.show(measured)}{interval}"
            span_of_answer = f" (95% interval {show(between[0])} to {show(between[1])})" * (
                between[0] < between[1]
            )
            if answer.value is None:
                return f"No value is confirmed for {goal}: at the best guess, {fresh}. Try more --episodes."
            return (
                f"{name} = {self._amount(answer.value)}{span_of_answer} gives {goal}. "
                f"{fresh}.{self._cap_note(answer.value, metric)}"
            )
        if answer.status == "unreachable":
            return (
                f"No value from {span} gives {goal}. It goes from {at(search.low)} to {at(search.high)}. "
                f"Widen the range past {show(between[0])}, or change the target or the player."
                + self._cap_note(between[0], metric)
            )
        if answer.status == "jumps":
            return (
                f"No value gives {goal}: it jumps from {at(between[0])} to {at(between[1])}. "
                "Change the target, or another parameter."
            )
        if answer.status == "not_monotone":
            turn = show(between[0])
            return (
                f"The {metric.label} is not monotone from {span}: it is {at(search.low)}, {at(between[0])} "
                f"and {at(search.high)}. More than one value may give {goal}, and a fall may be the agent's "
                f"and not the game's. Solve within {show(search.low)}:{turn} or {turn}:{show(search.high)}."
            )
        if between:
            return (
                f"The profile is flat at the target: any {name} from {between[0]:.3g} to {between[1]:.3g} "
                f"may give {goal}, so it does not decide a value."
            )
        estimates = [search.estimate(value) for value in search.scanned]
        level = " to ".join(dict.fromkeys(metric.show(end) for end in (min(estimates), max(estimates))))
        hint = (
            "" if self._plan.players[0].limits else " A player with limits may feel it: try --player casual."
        )
        return (
            f"The profile is flat from {span}: the {metric.label} ({level}) changes no more than luck "
            f"would, so no value is picked for {goal}.{self._cap_note(search.high, metric)}{hint}"
        )

    def _amount(self, value: float) -> str:
        return f"{show(value)} {self._param.unit}".strip()

    def _cap_note(self, value: float, metric: Metric) -> str:
        share = float(np.mean(self._capped[value] or [math.nan]))
        if not share > (0.5 if metric.kind == "median" else _MANY_CAPPED) or metric.name == "capped_rate":
            return ""
        return (
            f" At {show(value)}, {share:.0%} of episodes were stopped at the cap of "
            f"{self._plan.setup.max_steps:,} steps, so this holds only for games that end there."
        )
