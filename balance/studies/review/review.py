"""From a game to its review."""

import math
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from balance import files, progress
from balance.errors import InputError, RunError
from balance.evaluation.evaluator import Evaluator
from balance.game.protocol import Compiled
from balance.isolation import child
from balance.params import show, show_all
from balance.planning.plan import Plan, Scenario, open_scenario, prepare
from balance.planning.request import Name, Names, Request
from balance.players import limits, player
from balance.players.player import Player
from balance.reports import page
from balance.reports.caveats import sentences, warn
from balance.reports.review import compose
from balance.seeds import sweep_seeds
from balance.studies.review import gather, influence, layout
from balance.version import __version__

EPISODES = range(10, 10_001)
_VALUES = {"compiled": 11, "general": 7}  # beside the presets'
_USUAL_EPISODES, _FEWEST_EPISODES = 100, 20
_GENERAL_STEPS = 3_000_000  # a slow game gets fewer episodes, to stay near this
_OVERHEAD_SECONDS = 20  # Ray, replays and the page


class ReviewRequest(Request):
    """The arguments of `review`."""

    command = "review"
    players: Names = Field([])  # if none, all the presets that the game allows
    params: dict[str, Any] = Field({})
    episodes: int | None = None
    win_score: float | None = Field(None, allow_inf_nan=True)
    fine_tune: bool = False
    out: Name | None = None


@child.closing()
def review(request: ReviewRequest) -> dict[str, Any]:
    """Play all that a review needs, write its page, and return its findings."""
    episodes, win_score, fine_tune, out = request.episodes, request.win_score, request.fine_tune, request.out
    started = time.monotonic()
    if episodes is not None and episodes not in EPISODES:
        raise InputError(f"episodes must be from {EPISODES.start} to {EPISODES.stop - 1:,}, not {episodes}.")
    if win_score is not None and not math.isfinite(win_score):
        raise InputError(f"win_score must be a number, not {win_score}.")
    if out and Path(out).suffix.lower() != ".html":
        raise InputError(f"A review is a web page, so '{out}' should end in .html.")
    scenario = _open(request)
    if limits.of_game(scenario.fixed) != scenario.fixed:
        raise InputError("A review compares whole players. Put those limits in a .toml file for --player.")
    path = Path(out) if out else files.RUNS / f"{files.safe_name(scenario.game.name)}-review.html"
    page.require_output(path)
    count = _VALUES["compiled" if isinstance(scenario.game, Compiled) else "general"]
    grid = layout.chosen(scenario, request.params, count)
    plan = _prepared(scenario, grid)
    if fine_tune:
        gather.require_tunable(plan.setup)
    main = _main_player(plan, bool(request.players))

    with plan.evaluator as evaluator:
        seeds = sweep_seeds(request.seed, 48 if plan.path == "compiled" else 6)
        usual = plan.play([{**main.limits, **plan.fixed}], seeds, store=False)
        if len(usual.errors) == len(seeds):
            raise RunError(
                f"Every episode on Normal failed, the first with: {usual.errors[0]}. Fix the game."
            )
        effort = min((episodes or _USUAL_EPISODES) / _USUAL_EPISODES, 1)
        design = influence.plan(plan, float(usual.records["steps"].mean()), bool(main.limits), effort)
        steps = design.steps
        sensitivity = None
        if grid is None:  # only the sensitivity can say which parameter is worth following
            _announce(evaluator, 2.5 * steps)
            sensitivity = influence.play(plan, design, main.limits)
            if not sensitivity.influences:
                raise InputError(
                    f"{plan.game.name} has no number to vary. Give it one, or add --param NAME LOW:HIGH."
                )
            grid = layout.around(scenario, plan.game.param(sensitivity.influences[0].name), count)
            plan = _prepared(scenario, grid)
        caveats = [caveat for caveat in plan.caveats if caveat.kind != "not_calibrated"]  # the page says so
        warn(*caveats)
        gatherer = gather.Gatherer(plan, grid, main)
        each = gatherer.steps_per_episode()
        affordable = _USUAL_EPISODES if plan.path == "compiled" else 10 * round(_GENERAL_STEPS / each / 10)
        episodes = episodes or min(max(affordable, _FEWEST_EPISODES), _USUAL_EPISODES)
        if sensitivity is None:
            _announce(evaluator, steps + episodes * each, " Fine-tuning adds to that." * fine_tune)
            sensitivity = influence.play(plan, design, main.limits)
        found = gatherer.evidence(design, sensitivity, episodes)
        if fine_tune:
            gatherer.add_fine_tuned(found)
        played = f"{evaluator.steps:,} steps"
    gatherer.add_replays(found)

    if win_score is not None:
        found.game = replace(found.game, win_score=win_score)
    found.is_incompetent = plan.is_disqualified
    found.warnings = sentences(caveats)
    found.facts = _facts(request, plan, episodes) | {
        "Run": f"{played} in {time.monotonic() - started:.0f} s, by balance {__version__}; "
        + datetime.now(UTC).isoformat(timespec="seconds")
    }
    sections = compose.sections(found)
    page.write(sections[0].title, sections, path)
    return {
        "report": path,
        "parameter": grid.param.name,
        "findings": {anchor: text for _, text, anchor in sections[0].links},
        "warnings": list(sections[0].warnings),
        "steps": evaluator.steps,
    }


def _open(request: ReviewRequest) -> Scenario:
    """With all the preset players, unless the user names some or the game does not know its time."""
    scenario = open_scenario(request.model_copy(update={"players": request.players or ["perfect"]}))
    has_presets = scenario.game.is_timed and not request.players
    return replace(scenario, players=player.load_all(player.PRESETS)) if has_presets else scenario


def _prepared(scenario: Scenario, grid: layout.Layout | None) -> Plan:
    for preset in grid.presets.values() if grid else ():
        scenario.cell(preset)
    return prepare(scenario, {grid.param.name: grid.values} if grid else {})


def _main_player(plan: Plan, named: bool) -> Player:
    """The first that the user names, else casual; but if possible, one for whom the game is not hopeless."""
    order = sorted(plan.players, key=lambda one: (not one.limits, not named and one.name != "casual"))
    hopeless = {
        (each.facts["agent"], each.facts["player"]) for each in plan.caveats if each.kind == "too_limited"
    }
    return next((one for one in order if (plan.setup.agent.name, one.name) not in hopeless), order[0])


def _announce(evaluator: Evaluator, steps: float, more: str = "") -> None:
    seconds = steps * evaluator.play_seconds / max(evaluator.steps, 1)
    evaluator.expected_seconds = seconds
    wall = seconds / evaluator.most_workers + _OVERHEAD_SECONDS
    length = f"{10 * math.ceil(wall / 10)} seconds" if wall <= 80 else f"{max(round(wall / 60), 2)} minutes"
    progress.listener().say(f"The review will take about {length}.{more}")


def _facts(request: ReviewRequest, plan: Plan, episodes: int) -> dict[str, str]:
    spans = {
        name: at if isinstance(at, str) else ":".join(map(show, at)) for name, at in request.params.items()
    }
    command = request.command_line(params=spans, episodes=episodes, seed=request.seed)
    facts = {"Command": command, "Agent": f"{plan.setup.agent.name}: {plan.setup.agent.origin}"}
    facts |= {f"Player {one.name}": player.describe(one.limits) for one in plan.players}
    return facts | {
        "Normal": show_all(plan.game.complete(plan.fixed)) or "the game's defaults",
        "Episodes": f"{episodes:,} at each value, on the same seeds, of at most "
        f"{plan.setup.max_steps:,} steps",
    }
