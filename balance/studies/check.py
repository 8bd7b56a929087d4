"""The `check` command: testing claims about a game's balance, such as "Hard is harder than Normal".

A claim passes if its confidence interval is wholly within the claimed bounds, and fails if wholly outside.
"""

import math
import shlex
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from balance import files
from balance.agents.agent import PANEL
from balance.analysis import agent_spread, difficulty, intervals, metrics, support
from balance.analysis.metrics import Metric
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.errors import InputError
from balance.game.protocol import UserCode
from balance.isolation import child
from balance.planning.plan import Plan, open_scenario, prepare
from balance.planning.request import Name, Names, Request
from balance.players import player
from balance.schema import CAPPED
from balance.seeds import sweep_seeds
from balance.studies import assertions
from balance.studies.assertions import Assertion

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
_LOOKS = (16, 4, 1)  # each look plays the file's `episodes` divided by this
_FEWEST_EPISODES = 50
_NEGLIGIBLE = 0.02  # share of episodes, capped or failed


class CheckRequest(Request):
    """The arguments of `check`, which override the options in its file."""

    command = "check"
    pools_agents = True
    agents: Names = Field([PANEL])
    junit: Name | None = None
    markdown: Name | None = None
    allow_inconclusive: bool = False


class Measurement(NamedTuple):
    """The estimate, confidence interval and pass/fail status that one claim got from its episodes."""

    status: str
    metric: Metric
    estimates: list[tuple[float, float, float]]  # at its cell, then any other cell and the difference
    low: float  # of the last estimate; infinite where capped or failed episodes leave that side open
    high: float
    episodes: int
    capped_shares: dict[int, float]  # at its cell (0) and the other (1), where too large to ignore
    failed_share: float  # 0 if small enough to ignore
    by_member: tuple[float, ...] = ()  # the last estimate, for each agent of a panel
    doubts: tuple[Caveat, ...] = ()  # raised by these episodes


class JudgedCheck(NamedTuple):
    """A claim about the game, its measured result, and any reason not to trust that result."""

    claim: Assertion
    measured: Measurement
    doubt: Caveat | None = None
    cure: str = ""  # the command most likely to remove the doubt

    @property
    def status(self) -> str:
        """The verdict: pass, fail or inconclusive."""
        return INCONCLUSIVE if self.doubt else self.measured.status


@dataclass(frozen=True)
class CheckRun:
    """The result of `balance check`: a verdict on each claim in the file, and whether all passed."""

    game_title: str
    agents: list[str]  # the members of a panel, or the one agent
    checks: list[JudgedCheck]
    passed: bool
    caveats: list[Caveat]


@child.closing()
def check(path: Path, **arguments: Any) -> CheckRun:
    """Test each claim about a game's balance in the TOML file at `path`, and return the verdicts."""
    spec = assertions.read(path)
    table = {key: value for key, value in spec.anchored(path).items() if key in Request.model_fields}
    if "agents" not in spec.model_fields_set:
        del table["agents"]
    players = [
        [files.beside(path, entry.player)] if entry.player else table["players"] for entry in spec.checks
    ]
    table |= files.without_none(arguments) | {"players": list(dict.fromkeys(chain(*players)))}
    request = files.validate(CheckRequest, table, path)
    for out in map(Path, filter(None, (request.junit, request.markdown))):
        if out.suffix.lower() == ".toml":
            raise InputError(f"The report would be written to {out}. End its name in .xml or .md.")
        files.require_writable(out)
    scenario, claims = open_scenario(request), []
    for number, (entry, names) in enumerate(zip(spec.checks, players, strict=True), 1):
        try:
            claims += [assertions.build(entry, spec, scenario, player.load(name).source) for name in names]
        except InputError as error:
            raise InputError(f"{path}, check {number}: {error}") from None
    pairs = {pair for claim in claims for pair in (*claim.cell.items(), *(claim.other or {}).items())}
    changed = sorted(pairs - set(scenario.fixed.items()))
    plan = prepare(scenario, {name: [value for key, value in changed if key == name] for name, _ in changed})
    if len(spec.agents) > 1 and plan.setups[1:]:
        raise InputError(f"{path} lists several agents. Only trained ones can form a panel, so give one.")
    with plan.warn_and_evaluate():
        measured = _judge_all(plan, claims, spec.episodes)
    command = shlex.join(["balance", "check", str(path)])
    checks = [_with_doubt(plan, claims[at], found, command) for at, found in measured.items()]
    allowed = (PASS, INCONCLUSIVE) if request.allow_inconclusive else (PASS,)
    passed = all(judged.status in allowed for judged in checks)
    agents = [agent.name for agent in plan.setup.agent.members or [plan.setup.agent]]
    return CheckRun(plan.game.title, agents, checks, passed, plan.caveats)


def _with_doubt(plan: Plan, claim: Assertion, measured: Measurement, command: str) -> JudgedCheck:
    cells = [claim.cell] if claim.other is None else [claim.cell, claim.other]
    if not (doubts := plan.doubts(claim.player.name, cells) + list(measured.doubts)):
        return JudgedCheck(claim, measured)
    cure = plan.cure(doubts[0])
    if cure.startswith("balance check"):  # it has no flags for this, so the cure is training or an edit
        cure = command_line("train", **plan.game.arguments) if "--agent auto" in cure else command
    return JudgedCheck(claim, measured, doubts[0], cure)


def _judge_all(plan: Plan, claims: list[Assertion], most: int) -> dict[int, Measurement]:
    """Test the claims sequentially, in up to three rounds of growing size that share a 5% error rate.

    The last round plays `most` episodes. Returns each claim's measurement, by its index.
    """
    looks = sorted({max(most // divisor, min(_FEWEST_EPISODES, most)) for divisor in _LOOKS})
    confidence = 1 - (1 - intervals.CONFIDENCE) / len(looks)
    undecided = {
        at: [{**claim.player.limits, **cell} for cell in (claim.cell, claim.other) if cell is not None]
        for at, claim in enumerate(claims)
    }
    # A user's game may record nothing but a win, so its records can be equal by chance.
    may_repeat = not isinstance(plan.game, UserCode) or any(one.kind == "one_episode" for one in plan.caveats)
    measured = {}
    for episodes in looks:
        cells = {frozenset(cell.items()): cell for cell in chain(*undecided.values())}
        seeds = sweep_seeds(plan.request.seed, episodes)
        played, members = plan.play(list(cells.values()), seeds), plan.setup.agent.turns(seeds)
        by_cell, only_rises = dict(zip(cells, played.by_cell, strict=True)), plan.only_rises([played])
        for at, needed in undecided.items():
            records = [by_cell[frozenset(cell.items())] for cell in needed]
            claim, doubts = claims[at], list[Caveat]()
            if claim.other is not None:
                claim, doubts = _by_difficulty(plan, claim, records, only_rises)
            found = judge(claim, records, confidence, plan.setup.max_steps, only_rises, may_repeat, members)
            measured[at] = found._replace(doubts=tuple(doubts))
        if not (undecided := {at: undecided[at] for at in undecided if measured[at].status == INCONCLUSIVE}):
            break
    return measured


def _by_difficulty(
    plan: Plan, claim: Assertion, records: list[np.ndarray], only_rises: bool
) -> tuple[Assertion, list[Caveat]]:
    """Adapt a "harder than" or "easier than" claim to the game. Return it, with any reasons to distrust it.

    Where a higher score does not mean an easier game, the claim is restated in a metric such as the win rate.
    """
    outcomes = plan.outcomes(plan.game.oriented(plan.scored(np.stack(records))), only_rises)
    if claim.metric.name != "score":
        return claim, []
    if doubts := support.of_saturation(outcomes, "", False) or support.of_endings(outcomes):
        return claim, doubts
    if field := difficulty.in_place_of_score(outcomes, plan.game):
        return claim._replace(metric=metrics.find(plan.game, field, plan.score)), []
    if plan.score == "score" and plan.game.score.lower_is_better:
        return claim._replace(low=-claim.high, high=-claim.low), []
    return claim, []


def judge(
    claim: Assertion,
    records: list[np.ndarray],
    confidence: float,
    max_steps: int,
    only_rises: bool,
    may_repeat: bool = False,
    members: np.ndarray | None = None,
) -> Measurement:
    """Decide whether a claim passes, fails or is inconclusive, from a confidence interval on its metric.

    `records` has an array of episodes for each set of parameter values in the claim (one or two, on the same
    seeds). `may_repeat` says that identical episodes come from a deterministic game, not from chance. If
    several agents shared the episodes, `members` says which one played each seed.
    """
    metric, values = claim.metric, list(map(claim.metric.values, records))
    estimates = [metric.estimate(row, confidence, members) for row in values]
    if claim.other is not None:
        difference = intervals.of_differences(values[0], values[1], metric.bounds, confidence)
        if members is not None:
            widest = (-1.0, 1.0) if metric.kind == "share" else (-math.inf, math.inf)
            difference = agent_spread.of_turns(difference, values[0] - values[1], members, widest, confidence)
        value, low, high = map(float, difference)
        estimates.append((value, low, high))
    value, low, high = estimates[-1]
    repeats = may_repeat and all(len(set(map(bytes, episodes))) == 1 for episodes in records)
    if metric.kind != "median" and (not low < high or (repeats and metric.kind == "mean")):  # all alike
        estimates[-1] = value, low, high = value, value, value
    # Equal episodes are neither harder nor easier, unless both cells may have won or lost all by chance.
    is_same = claim.other is not None and not np.nan_to_num(values[0] - values[1]).any()
    is_same &= repeats or low == high or len(set(values[0][np.isfinite(values[0])])) > 1

    # Episodes that were cut short would have gone on, so on that side the interval is open.
    rises = only_rises or metric.field in ("seconds", "steps") or metric.kind == "share"
    capped_shares, negligible = {}, 0.4 if metric.kind == "median" else _NEGLIGIBLE
    for side, (episodes, counted) in enumerate(zip(records, values, strict=True)):
        stopped = (episodes["cause"] == CAPPED) & (episodes["steps"] >= max_steps)
        settled = metric.name == "capped_rate" or (metric.kind == "share" and counted == 1)
        if (share := (stopped & ~np.asarray(settled)).mean()) > negligible:
            capped_shares[side] = share
            low = low if rises and side == 0 else -math.inf
            high = high if rises and side == 1 else math.inf
    failed_share = max((share for row in values if (share := np.isnan(row).mean()) > _NEGLIGIBLE), default=0)
    if failed_share:
        low, high = -math.inf, math.inf

    if (is_same and math.isfinite(high - low)) or high < claim.low or low > claim.high:
        status = FAIL
    else:
        status = PASS if claim.low <= low and high <= claim.high else INCONCLUSIVE
    compared = values[0] - values[1] if values[1:] else values[0]
    by_member = () if members is None or not members.any() else metric.of_each(compared, members)
    counts = len(records[0]), capped_shares, failed_share
    return Measurement(status, metric, estimates, low, high, *counts, by_member)
