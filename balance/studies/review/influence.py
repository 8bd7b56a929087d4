"""Global sensitivity analysis: varying all numeric parameters round Normal to see which move the score."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np

from balance.agents.agent import baseline
from balance.analysis import screening, sensitivity, support
from balance.caveats import Caveat
from balance.errors import InputError
from balance.evaluation import practice
from balance.game.protocol import Compiled, UserCode
from balance.game.seats import SEAT
from balance.params import Param, Value, Values
from balance.planning import probes
from balance.planning.plan import Plan
from balance.seeds import sweep_seeds
from balance.studies.review.result import Parameters

_SPREAD = 0.2  # each way
_MAX_PARAMETERS = 24
_STEPS = {"compiled": 120_000_000, "general": 600_000}  # that it may spend
_STEPS_TO_MAKE = 30
_BLOCKS, _EPISODES = (16, 512), (2, 16)  # fewest and most
_SCREENING_EPISODES = (3, 32)
_SCREENING_GAMES = 640  # at full effort
_CHECK_EPISODES, _MOST_PASSED_OVER = 6, 4
_SMOOTH_FRAME_RATE = 24  # a lower one is the pace of the game, as in Snake


@dataclass(frozen=True)
class SensitivityDesign:
    """The design of a sensitivity analysis: the parameters to vary, their ranges, and how much to play."""

    params: list[Param]
    ranges: dict[str, tuple[float, float]]
    untested: list[str]
    blocks: int  # of Sobol's design; 0 for the screening, which needs far fewer episodes
    episodes: int
    steps: float  # an estimate of the steps that it takes


def design_for(plan: Plan, mean_steps: float, is_limited: bool, effort: float) -> SensitivityDesign:
    """Choose the parameters, ranges and sample size of a sensitivity analysis.

    `effort` is the fraction of the usual budget of game steps to spend.
    """
    game = plan.game
    normal = {**game.normal, **plan.fixed}
    candidates = [param for param in game.params if param.name in normal]
    if not any(_is_number(normal[param.name]) for param in candidates):  # then try its attributes
        candidates = list(game.listed_params)
    ranges: dict[str, tuple[float, float]] = {}
    for param in (each for each in candidates if each != SEAT):
        # One that sets the scale of the score would seem to matter most.
        value = None if param.name == game.score.limit else normal.get(param.name, param.default)
        if not _is_number(value) or len(ranges) == _MAX_PARAMETERS:
            continue
        if span := _range(plan, param, float(value)):
            ranges[param.name] = span
    params = [game.param(name) for name in ranges]
    # In a user's game, making it and a limited player's practice at each point cost as much as many steps.
    is_general = plan.path == "general"
    per_episode = mean_steps + (_STEPS_TO_MAKE if is_general else 0)
    per_point = practice.STEPS if is_limited and not isinstance(game, Compiled) else 0
    per_block = effort * _STEPS[plan.path] / (len(params) + 2)
    affordable = per_block / (per_point + _EPISODES[0] * per_episode)
    blocks = int(np.clip(2 ** math.floor(math.log2(affordable)), *_BLOCKS))
    episodes = int(np.clip((per_block / blocks - per_point) // per_episode, *_EPISODES))
    steps = blocks * (len(params) + 2) * (per_point + episodes * mean_steps) if params else 0
    untested = [param.name for param in candidates if param.name not in ranges]
    if is_general and params and (per_point or affordable < _BLOCKS[0]):
        points = len(screening.design(len(params)))
        blocks, episodes = 0, int(np.clip(effort * _SCREENING_GAMES // points, *_SCREENING_EPISODES))
        steps = points * episodes * mean_steps
    return SensitivityDesign(params, ranges, untested, blocks, episodes, steps)


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < abs(value) < math.inf


def _range(plan: Plan, param: Param, normal: float) -> tuple[float, float] | None:
    reach = max(round(_SPREAD * abs(normal)), 1) if param.is_whole else _SPREAD * abs(normal)
    low, high = max(normal - reach, param.low), min(normal + reach, param.high)
    low = normal if low == 0 else low  # zero of something would be another game
    return (low, high) if low < high and keeps_spaces(plan, param, normal, [low, high]) else None


def keeps_spaces(plan: Plan, param: Param, normal: float, values: list[float]) -> bool:
    """Return whether the game runs with `param` at each of `values`, with unchanged Gymnasium spaces."""
    if not isinstance(plan.game, UserCode):
        return True
    setup = replace(plan.setup, agent=baseline("random"), max_steps=20)
    typed = int if param.is_whole else float
    requests = [probes.Probe({**plan.fixed, param.name: typed(value)}) for value in (normal, *values)]
    usual, *others = probes.play(setup, requests)
    return not any(one.error or (one.spaces, one.shapes) != (usual.spaces, usual.shapes) for one in others)


def play(plan: Plan, design: SensitivityDesign, limits: Values) -> sensitivity.Sensitivity:
    """Run the sensitivity analysis, and return how much each parameter moves the score.

    `limits` are the reflexes to play with, such as the reaction time.
    """
    if not design.params:
        return sensitivity.Sensitivity([], [])
    if not design.blocks:
        points = screening.design(len(design.params))
        seeds = np.tile(sweep_seeds(plan.request.seed, design.episodes), (len(points), 1))
        return screening.analyse(list(design.ranges), points, _scores(plan, design, limits, points, seeds))
    points = sensitivity.design(len(design.params), design.blocks, plan.request.seed)
    flat = points.reshape(-1, len(design.params))
    pairs = sweep_seeds(plan.request.seed, 2 * design.blocks * design.episodes).reshape(design.blocks, 2, -1)
    seeds = pairs[:, [0] * (len(design.params) + 1) + [1]].reshape(len(flat), -1)
    scores = _scores(plan, design, limits, flat, seeds)
    return sensitivity.analyse(list(design.ranges), points, scores.reshape(*points.shape[:2], -1))


def _scores(
    plan: Plan, design: SensitivityDesign, limits: Values, points: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """Return the scores at the sampled `points`, shaped (point, episode); NaN where the game rejects one."""
    cells = [{**limits, **plan.fixed, **_cell(design, point)} for point in points]
    fits = np.array([plan.allows(cell) for cell in cells])
    scores = np.full(seeds.shape, np.nan)
    series = plan.play([cells[at] for at in np.flatnonzero(fits)], seeds[fits], store=False)
    scores[fits] = plan.scored(series.by_cell)["score"]
    return scores


def described(plan: Plan, design: SensitivityDesign, found: sensitivity.Sensitivity) -> Parameters:
    """Bundle the sensitivity results with the ranges tested, and the parameters skipped or unreliable."""
    doubted = {caveat.facts.get("name") for caveat in _caveats(plan, design)}
    stale = [name for name in design.ranges if name in doubted]
    return Parameters(found, design.ranges, design.untested, stale)


def _caveats(plan: Plan, design: SensitivityDesign) -> list[Caveat]:
    return plan.game.caveats(design.ranges) if isinstance(plan.game, UserCode) else []


def worth_following(
    plan: Plan, design: SensitivityDesign, found: sensitivity.Sensitivity, limits: Values
) -> str:
    """Return the name of the parameter that a review should vary: usually the one that moves the score most.

    One that can go both above and below Normal is preferred, since Easy and Hard need that. One that changes
    only how points are counted is skipped, and so is the frame rate if another will do.
    """

    def normal_of(name: str) -> Any:
        return plan.fixed.get(name, plan.game.param(name).default)

    def is_promising(each: sensitivity.Influence) -> bool:
        has_effect = each.verdict == "matters" or bool(each.direction)
        return has_effect and normal_of(each.name) not in design.ranges[each.name]

    if not found.influences:
        raise InputError(
            f"{plan.game.name} has no number to vary. Give it one, or add --param NAME LOW:HIGH."
        )
    stale = {caveat.facts.get("name") for caveat in support.doubts(_caveats(plan, design))}
    sound = [each for each in found.influences if each.name not in stale] or found.influences
    ranked = sorted(sound, key=is_promising, reverse=True)[:_MOST_PASSED_OVER]
    frame_rate = None
    for each in ranked:
        name, typed = each.name, int if plan.game.param(each.name).is_whole else float
        if frame_rate and not (each.direction or each.total >= sensitivity.LITTLE):
            break
        cells = [{**limits, **plan.fixed, name: typed(value)} for value in design.ranges[name]]
        if not all(map(plan.allows, cells)):
            return name
        records = plan.play(cells, sweep_seeds(plan.request.seed, _CHECK_EPISODES)).by_cell
        low, high = records["steps"]
        if _is_frame_rate(design.ranges[name], records) and normal_of(name) >= _SMOOTH_FRAME_RATE:
            frame_rate = name
        elif not np.ptp(low) or (low != high).any():
            return name
    return frame_rate or ranked[0].name


def _is_frame_rate(values: tuple[float, float], records: np.ndarray) -> bool:
    """Return whether a parameter is the frame rate, judging by whether steps per second scale with it.

    `records` has a row of episodes for each of the parameter's two `values`.
    """
    low, high = records["steps"].sum(axis=1) / records["seconds"].sum(axis=1) / values
    return math.isclose(low, high, rel_tol=0.05)


def _cell(design: SensitivityDesign, point: np.ndarray) -> dict[str, Value]:
    cell: dict[str, Value] = {}
    for param, share in zip(design.params, point.tolist(), strict=True):
        low, high = design.ranges[param.name]
        offset = share * (high - low + param.is_whole)
        cell[param.name] = int(min(low + offset // 1, high)) if param.is_whole else low + offset
    return cell
