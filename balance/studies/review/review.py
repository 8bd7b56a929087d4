"""From a game to its review."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field

from balance import files, progress
from balance.agents.agent import PANEL
from balance.analysis.review import Provenance
from balance.errors import InputError, RunError
from balance.evaluation.evaluator import Evaluator
from balance.isolation import child
from balance.planning.plan import Plan, Scenario, open_scenario, prepare
from balance.planning.request import Name, Names, Request
from balance.players import limits, player
from balance.players.player import Player
from balance.reports import outputs, page
from balance.reports.caveats import warn
from balance.reports.review import compose
from balance.seeds import sweep_seeds
from balance.studies.review import influence
from balance.studies.review.collector import Collector, require_tunable
from balance.studies.review.grid import Grid, choose_grid, grid_around

_EPISODES = range(10, 10_001)
_VALUES, _FEWER_VALUES = 11, 7  # beside the presets'
_USUAL_EPISODES, _FEWEST_EPISODES = 100, 20
_GENERAL_STEPS = 3_000_000  # a slow game gets fewer episodes, to stay near this
_OVERHEAD_SECONDS = 20  # Ray, replays and the page


class ReviewRequest(Request):
    """The arguments of `review`."""

    command = "review"
    pools_agents = True
    agents: Names = Field([PANEL])
    players: Names = Field([])  # if none, all the presets that the game allows
    params: dict[str, Any] = Field({})
    episodes: int | None = None
    win_score: float | None = Field(None, allow_inf_nan=True)
    fine_tune: bool = False
    out: Name | None = None

    def repeat_command(self, episodes: int) -> str:
        """Return the command that makes the same review, with as many episodes as this one played."""
        ranges = self.params.items()
        spans = {name: span if isinstance(span, str) else ":".join(map(str, span)) for name, span in ranges}
        return self.command_line(params=spans, episodes=episodes, seed=self.seed)


class ReviewResult(TypedDict):
    """What `review` returns. The findings are by the anchor of their section."""

    report: Path
    parameter: str
    findings: dict[str, str]
    warnings: list[str]
    steps: int


@child.closing()
def review(request: ReviewRequest) -> ReviewResult:
    """Play all that a review needs, write its page, and return its findings."""
    episodes, win_score, fine_tune, out = request.episodes, request.win_score, request.fine_tune, request.out
    started = time.monotonic()
    if episodes is not None and episodes not in _EPISODES:
        raise InputError(f"episodes must be from {_EPISODES[0]} to {_EPISODES[-1]:,}, not {episodes}.")
    if win_score is not None and not math.isfinite(win_score):
        raise InputError(f"win_score must be a number, not {win_score}.")
    if out and Path(out).suffix.lower() != ".html":
        raise InputError(f"A review is a web page, so '{out}' should end in .html.")
    scenario = _open_with_players(request)
    if limits.of_game(scenario.fixed) != scenario.fixed:
        raise InputError("A review compares whole players. Put those limits in a .toml file for --player.")
    path = Path(out) if out else files.RUNS / f"{files.safe_name(scenario.game.name)}-review.html"
    page.require_output(path)
    count = _VALUES if scenario.game.is_fast else _FEWER_VALUES
    grid = choose_grid(scenario, request.params, count)
    plan = _prepare_grid(scenario, grid)
    if fine_tune:
        require_tunable(plan.setup)
    main = _main_player(plan, bool(request.players))

    with plan.evaluator as evaluator:
        seeds = sweep_seeds(request.seed, 48 if plan.path == "compiled" else 6)
        usual = plan.play([{**main.limits, **plan.fixed}], seeds, store=False)
        if len(usual.errors) == len(seeds):
            raise RunError(
                f"Every episode on Normal failed, the first with: {usual.errors[0]}. Fix the game."
            )
        effort = min((episodes or _USUAL_EPISODES) / _USUAL_EPISODES, 1)
        design = influence.design_for(plan, float(usual.records["steps"].mean()), bool(main.limits), effort)
        sensitivity = None
        if grid is None:  # only the sensitivity can say which parameter is worth following
            _announce(evaluator, 2.5 * design.steps)
            sensitivity = influence.play(plan, design, main.limits)
            if not sensitivity.influences:
                raise InputError(
                    f"{plan.game.name} has no number to vary. Give it one, or add --param NAME LOW:HIGH."
                )
            grid = grid_around(scenario, plan.game.param(sensitivity.influences[0].name), count)
            plan = _prepare_grid(scenario, grid)
        caveats = [caveat for caveat in plan.caveats if caveat.kind != "not_calibrated"]  # the page says so
        warn(*caveats)
        collector = Collector(plan, grid, main)
        per_seed = collector.steps_per_seed()
        affordable = math.inf if plan.path == "compiled" else 10 * round(_GENERAL_STEPS / per_seed / 10)
        episodes = episodes or int(min(max(affordable, _FEWEST_EPISODES), _USUAL_EPISODES))
        if sensitivity is None:
            _announce(evaluator, design.steps + episodes * per_seed, fine_tune)
            sensitivity = influence.play(plan, design, main.limits)
        data = collector.collect(design, sensitivity, episodes)
        if fine_tune:
            collector.add_fine_tuned(data)
    collector.add_replays(data)

    if win_score is not None:
        data.game = replace(data.game, win_score=win_score)
    data.caveats = caveats
    provenance = Provenance(
        command=request.repeat_command(episodes),
        agent=plan.setup.agent.name,
        agent_origin=plan.setup.agent.origin,
        players={who.name: player.describe(who.limits) for who in plan.players},
        normal=plan.game.complete(plan.fixed),
        episodes=episodes,
        max_steps=plan.setup.max_steps,
        steps=evaluator.steps,
        seconds=time.monotonic() - started,
    )
    opening, *sections = compose.sections(data, provenance)
    path = _write(request, [opening, *sections], path)
    findings, warnings = {anchor: text for _, text, anchor in opening.links}, list(opening.warnings)
    name, steps = grid.param.name, evaluator.steps
    return ReviewResult(report=path, parameter=name, findings=findings, warnings=warnings, steps=steps)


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


def _prepare_grid(scenario: Scenario, grid: Grid | None) -> Plan:
    for preset in grid.presets.values() if grid else ():
        scenario.cell(preset)
    return prepare(scenario, {grid.param.name: grid.values} if grid else {})


def _main_player(plan: Plan, named: bool) -> Player:
    """The first that the user names, else casual; but if possible, one for whom the game is not hopeless."""
    order = sorted(plan.players, key=lambda who: (not who.limits, not named and who.name != "casual"))
    too_limited = [caveat.facts for caveat in plan.caveats if caveat.kind == "too_limited"]
    hopeless = {facts["player"] for facts in too_limited if facts["agent"] == plan.setup.agent.name}
    return next((who for who in order if who.name not in hopeless), order[0])


def _announce(evaluator: Evaluator, steps: float, fine_tune: bool = False) -> None:
    seconds = steps * evaluator.play_seconds / max(evaluator.steps, 1)
    evaluator.expected_seconds = seconds
    wall = seconds / evaluator.most_workers + _OVERHEAD_SECONDS
    length = f"{10 * math.ceil(wall / 10)} seconds" if wall <= 80 else f"{max(round(wall / 60), 2)} minutes"
    more = " Fine-tuning adds to that." if fine_tune else ""
    progress.listener().say(f"The review will take about {length}.{more}")
