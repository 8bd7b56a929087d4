"""From a game to its review."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypedDict

from pydantic import BeforeValidator, Field

from balance import files, progress
from balance.agents.agent import PANEL
from balance.analysis.review import Provenance
from balance.analysis.targets import as_texts, for_presets
from balance.errors import InputError
from balance.isolation import child
from balance.params import Value
from balance.planning.plan import Scenario, open_scenario
from balance.planning.request import Name, Names, Request
from balance.players import limits, player
from balance.reports import outputs, page
from balance.reports.review import compose
from balance.studies.review.stages import Stages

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

    def repeat_command(self, episodes: int) -> str:
        """Return the command that makes the same review, with as many episodes as this one played."""
        ranges = self.params.items()
        spans = {name: span if isinstance(span, str) else ":".join(map(str, span)) for name, span in ranges}
        return self.command_line(params=spans, episodes=episodes, seed=self.seed)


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
    verdict: str
    recommendations: list[Recommendation]
    findings: dict[str, str]
    warnings: list[str]
    steps: int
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
    if limits.of_game(scenario.fixed) != scenario.fixed:
        raise InputError("A review compares whole players. Put those limits in a .toml file for --player.")
    path = Path(out) if out else files.RUNS / f"{files.safe_name(scenario.game.name)}-review.html"
    page.require_output(path)
    wanted = for_presets(scenario.game, request.targets, scenario.score, request.win_score)
    stages = Stages(scenario, request.params, episodes, request.win_score, request.fine_tune)
    data = stages.play(wanted, has_named_players=bool(request.players))

    plan, budget = stages.plan, stages.budget
    provenance = Provenance(
        command=request.repeat_command(budget.episodes),
        agent=plan.setup.agent.name,
        agent_origin=plan.setup.agent.origin,
        players={who.name: player.describe(who.limits) for who in plan.players},
        normal=plan.game.complete(plan.fixed),
        episodes=budget.episodes,
        episodes_of_others=budget.of_others,
        max_steps=plan.setup.max_steps,
        steps=plan.evaluator.steps,
        seconds=time.monotonic() - started,
    )
    opening, *sections = compose.sections(data, provenance)
    path = _write(request, [opening, *sections], path)
    assert opening.first_screen is not None
    return ReviewResult(
        report=path,
        parameter=data.axis.param.name,
        player=data.main,
        verdict=opening.first_screen.verdict,
        recommendations=[
            {"preset": each.target.name, "values": dict(each.values), "predicted": each.predicted}
            | {"low": each.low, "high": each.high}  # type: ignore[misc]
            for each in data.advice.recommendations
        ],
        findings={anchor: text for _, text, anchor in opening.links},
        warnings=list(opening.warnings),
        steps=plan.evaluator.steps,
        _table=opening.first_screen.as_text(),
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
    has_presets = scenario.game.is_timed and not request.players
    return replace(scenario, players=player.load_all(player.PRESETS)) if has_presets else scenario
