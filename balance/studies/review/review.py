"""From a game to its review."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NotRequired, TypedDict

from pydantic import BeforeValidator, Field

from balance import files, progress
from balance.agents.agent import PANEL, SEARCH
from balance.analysis.recommendations import Advice
from balance.analysis.review import Provenance
from balance.analysis.targets import as_texts, for_presets
from balance.analysis.turns import TurnsData
from balance.errors import InputError
from balance.files import outputs
from balance.game.protocol import Game
from balance.isolation import child
from balance.params import Value, join_values
from balance.planning.plan import Plan, Scenario, open_scenario
from balance.planning.request import Name, Names, Request
from balance.players import limits, player
from balance.reports import page
from balance.reports.review import compose
from balance.reports.review.turns import compose as turns_compose
from balance.reports.review.turns import summary
from balance.reports.support import CannotTell
from balance.studies.review.stages import Stages
from balance.studies.review.turns import stages as turns

_EPISODES = range(10, 10_001)


class ReviewRequest(Request):
    """The arguments of `review`."""

    command = "review"
    pools_agents = True
    agents: Names = Field([PANEL])
    players: Names = Field([])  # if none, all the presets that the game allows
    params: dict[str, Any] = Field({})
    targets: Annotated[list[str], BeforeValidator(as_texts)] = Field([])
    episodes: int | None = None
    win_score: float | None = Field(None, allow_inf_nan=True)
    fine_tune: bool = False
    out: Name | None = None

    def repeat_command(self, episodes: int | None) -> str:
        """Return the command that makes the same review, with as many episodes as this one played."""
        ranges = self.params.items()
        spans = {name: span if isinstance(span, str) else _as_text(span) for name, span in ranges}
        return self.command_line(params=spans, episodes=episodes, seed=self.seed)


def _as_text(span: Any) -> str:
    """A range, or a list of classes."""
    is_range = len(span) == 2 and not all(isinstance(item, str) and item[:1].isalpha() for item in span)
    return ":".join(map(str, span)) if is_range else join_values(span)


class Recommendation(TypedDict):
    """The values for a preset. The interval is for the mean of a new run, by other competent agents."""

    preset: str
    values: dict[str, Value]
    predicted: float
    low: float
    high: float


class ReviewResult(TypedDict):
    """What `review` returns. The findings are by the anchor of their section."""

    report: Path
    parameter: str
    player: str
    judged_by: str  # the metric of a proposed ladder: `score`, unless that misleads
    verdict: str
    cannot_tell: CannotTell | None
    recommendations: list[Recommendation]
    findings: dict[str, str]
    warnings: list[str]
    steps: int
    options: NotRequired[list[dict[str, Any]]]  # these five in a game of turns
    seats: NotRequired[list[dict[str, float]]]
    moving_first: NotRequired[dict[str, float] | None]
    unanswered: NotRequired[dict[str, str]]
    matchups: NotRequired[dict[str, Any] | None]
    _table: dict[str, Any]  # the first screen, for the terminal


@child.closing()
def review(request: ReviewRequest) -> ReviewResult:
    """Play all that a review needs, write its page, and return its findings."""
    started, episodes, out = time.monotonic(), request.episodes, request.out
    if episodes is not None and episodes not in _EPISODES:
        raise InputError(f"episodes must be from {_EPISODES[0]} to {_EPISODES[-1]:,}, not {episodes}.")
    if request.win_score is not None and not math.isfinite(request.win_score):
        raise InputError(f"win_score must be a number, not {request.win_score}.")
    if out and Path(out).suffix.lower() != ".html":
        raise InputError(f"A review is a web page, so '{out}' should end in .html.")
    scenario = _open_with_players(request)
    if limits.PERFECT.keys() & scenario.fixed.keys():
        raise InputError("A review compares whole players. Put those limits in a .toml file for --player.")
    path = Path(out) if out else files.RUNS / f"{files.safe_name(scenario.game.name)}-review.html"
    page.require_output(path)
    play = _of_turns if _is_of_turns(scenario.game, request) else _of_difficulty
    reviewed = play(request, scenario, started)
    opening = reviewed.sections[0]
    assert opening.first_screen is not None
    result = ReviewResult(
        report=_write(request, reviewed.sections, path),
        parameter=reviewed.parameter,
        player=reviewed.player,
        judged_by=reviewed.judged_by or "score",
        verdict=opening.first_screen.verdict,
        cannot_tell=opening.first_screen.withheld,
        recommendations=[
            {"preset": each.target.name, "values": dict(each.values), "predicted": each.predicted}
            | {"low": each.low, "high": each.high}  # type: ignore[misc]
            for each in reviewed.advice.recommendations
        ],
        findings={anchor: text for _, text, anchor in opening.links},
        warnings=list(opening.warnings),
        steps=scenario.evaluator.steps,
        _table=opening.first_screen.as_text(),
    )
    return result | summary.as_json(reviewed.turns) if reviewed.turns else result  # type: ignore[return-value]


class _Reviewed(NamedTuple):
    sections: list[page.Section]
    parameter: str
    player: str
    advice: Advice
    turns: TurnsData | None
    judged_by: str = ""


def _is_of_turns(game: Game, request: ReviewRequest) -> bool:
    """A game of turns for one gets the review of difficulty, with its options, if that is asked about."""
    if not game.is_turn_based:
        return False
    names_other_agent = "agents" in request.model_fields_set and request.agents != [SEARCH]
    has_range = any(game.param(name).kind != "str" for name in request.params)
    return game.players > 1 or not (has_range or request.targets or request.fine_tune or names_other_agent)


def _of_turns(request: ReviewRequest, scenario: Scenario, started: float) -> _Reviewed:
    if request.fine_tune:
        raise InputError("A review of turns has no collapse to fine-tune at. Leave out --fine-tune.")
    wanted = for_presets(scenario.game, request.targets, scenario.score, request.win_score)
    plan, data = turns.play(scenario, request.params, wanted, request.episodes)
    provenance = _provenance(request, plan, data.episodes, data.episodes, started)
    moved = [name for each in data.advice.recommendations for name in each.values]
    sections = turns_compose.sections(data, provenance)
    return _Reviewed(sections, next(iter(moved), ""), player.PERFECT.name, data.advice, data)


def _of_difficulty(request: ReviewRequest, scenario: Scenario, started: float) -> _Reviewed:
    wanted = for_presets(scenario.game, request.targets, scenario.score, request.win_score)
    stages = Stages(scenario, request.params, request.episodes, request.win_score, request.fine_tune)
    of_options: list[TurnsData] = []

    def play_options(plan: Plan) -> None:
        of_options.append(turns.options_alone(plan, request.episodes))

    data = stages.play(wanted, bool(request.players), play_options if scenario.game.is_turn_based else None)
    provenance = _provenance(request, stages.plan, stages.budget.episodes, stages.budget.of_others, started)
    sections = compose.sections(data, provenance)
    for found in of_options:
        sections = turns_compose.with_options(sections, found)
    return _Reviewed(
        sections, data.axis.param.name, data.main, data.advice, next(iter(of_options), None), data.judged_by
    )


def _provenance(
    request: ReviewRequest, plan: Plan, episodes: int, of_others: int, started: float
) -> Provenance:
    return Provenance(
        command=request.repeat_command(episodes),
        agent=plan.setup.agent.name,
        agent_origin=plan.setup.agent.origin,
        players={who.name: player.describe(who.limits) for who in plan.players},
        normal=plan.game.complete(plan.fixed),
        episodes=episodes,
        episodes_of_others=of_others,
        max_steps=plan.setup.max_steps,
        steps=plan.evaluator.steps,
        seconds=time.monotonic() - started,
    )


def _write(request: ReviewRequest, sections: list[page.Section], path: Path) -> Path:
    """Write the page, and return its path. A default name is taken over only from the same command."""

    def flags_of(command: str) -> set[str]:
        """In any order, and without those that the first release wrote though they were not given."""
        flags = set(command.casefold().split(" --")) - {"agent ppo", "agent panel"}
        return {flag for flag in flags if request.episodes or not flag.startswith("episodes ")}

    command, findings = request.repeat_command(request.episodes or 0), sections[0].links
    owner = outputs.Owner(
        command, lambda text: [*map(flags_of, outputs.commands_in(text))] == [flags_of(command)]
    )
    if not request.out:
        path = owner.place(path)
        if copy := outputs.keep_earlier(path, findings):
            progress.listener().say(f"The earlier review is kept as {copy}.")
    page.write(sections[0].title, sections, path, owner, findings)
    return path


def _open_with_players(request: ReviewRequest) -> Scenario:
    """With all the preset players, unless the user names some or the game does not know its time."""
    scenario = open_scenario(request.model_copy(update={"players": request.players or ["perfect"]}))
    game = scenario.game
    if request.players or not (game.is_timed or game.is_turn_based):
        return scenario
    return replace(scenario, players=[who.in_game(game) for who in player.load_all(player.PRESETS)])
