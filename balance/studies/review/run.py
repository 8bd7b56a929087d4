"""From a game to its review."""

import math
import shlex
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from balance import files, progress
from balance.builtin.definition import Definition
from balance.cluster import pool
from balance.errors import InputError, RunError
from balance.params import set_flags, show, show_all
from balance.players import limits, player
from balance.players.player import Player
from balance.reports import page
from balance.reports.review import compose
from balance.seeds import sweep_seeds
from balance.studies.review import gather, influence, layout
from balance.sweeps import stage
from balance.sweeps.runner import Runner
from balance.sweeps.spec import Playing
from balance.sweeps.stage import Opening, Stage
from balance.version import __version__

EPISODES = range(10, 10_001)
_VALUES = {"compiled": 11, "general": 7}  # beside the presets'
_USUAL_EPISODES, _FEWEST_EPISODES = 100, 20
_GENERAL_STEPS = 3_000_000  # a slow game gets fewer episodes, to stay near this
_OVERHEAD_SECONDS = 20  # Ray, replays and the page


def run(
    spec: Playing,
    params: Mapping[str, Any],
    episodes: int | None,
    win_score: float | None,
    fine_tune: bool,
    out: files.PathLike | None,
) -> dict[str, Any]:
    started, listener = time.monotonic(), progress.listener()
    if episodes is not None and episodes not in EPISODES:
        raise InputError(f"episodes must be from {EPISODES.start} to {EPISODES.stop - 1:,}, not {episodes}.")
    if win_score is not None and not math.isfinite(win_score):
        raise InputError(f"win_score must be a number, not {win_score}.")
    if out and Path(out).suffix.lower() != ".html":
        raise InputError(f"A review is a web page, so '{out}' should end in .html.")
    opening = _with_players(stage.open_game(spec))
    if limits.of_game(opening.fixed) != opening.fixed:
        raise InputError("A review compares whole players. Put those limits in a .toml file for --player.")
    path = Path(out) if out else files.RUNS / f"{files.safe_name(opening.game.name)}-review.html"
    page.require_output(path)
    count = _VALUES["compiled" if isinstance(opening.game, Definition) else "general"]
    plan = layout.chosen(opening, params, count)
    ready = _prepared(opening, plan)
    if fine_tune:
        gather.require_tunable(ready.setups[0])
    main = _main_player(ready)

    with Runner(spec.workers, None, "review") as runner:
        seeds = sweep_seeds(spec.seed, 48 if ready.path == "compiled" else 6)
        usual = runner.records(ready.setups[0], ready.path, [{**main.limits, **ready.fixed}], seeds)
        if len(usual.errors) == len(seeds):
            raise RunError(
                f"Every episode on Normal failed, the first with: {usual.errors[0]}. Fix the game."
            )
        effort = min((episodes or _USUAL_EPISODES) / _USUAL_EPISODES, 1)
        design = influence.plan(ready, float(usual.records["steps"].mean()), bool(main.limits), effort)
        steps = design.steps
        sensitivity = None
        if plan is None:  # only the sensitivity can say which parameter is worth following
            _announce(runner, spec, 2.5 * steps)
            sensitivity = influence.play(ready, runner, design, main.limits)
            if not sensitivity.influences:
                raise InputError(
                    f"{ready.game.name} has no number to vary. Give it one, or add --param NAME LOW:HIGH."
                )
            plan = layout.around(opening, ready.game.param(sensitivity.influences[0].name), count)
            ready = _prepared(opening, plan)
        for suspicion in ready.suspicions:
            if not (suspicion.of_calibration or suspicion.is_told):
                listener.warn(suspicion.text)
        gatherer = gather.Gatherer(ready, runner, plan, main)
        each = gatherer.steps_per_episode()
        affordable = _USUAL_EPISODES if ready.path == "compiled" else 10 * round(_GENERAL_STEPS / each / 10)
        episodes = episodes or min(max(affordable, _FEWEST_EPISODES), _USUAL_EPISODES)
        if sensitivity is None:
            _announce(runner, spec, steps + episodes * each, " Fine-tuning adds to that." * fine_tune)
            sensitivity = influence.play(ready, runner, design, main.limits)
        found = gatherer.evidence(design, sensitivity, episodes)
        if fine_tune:
            gatherer.add_fine_tuned(found)
        played = f"{runner.steps:,} steps"
    gatherer.add_replays(found)

    if win_score is not None:
        found.game = replace(found.game, win_score=win_score)
    found.is_incompetent = any(suspicion.disqualifies for suspicion in ready.suspicions)
    found.warnings = [suspicion.text for suspicion in ready.suspicions if not suspicion.of_calibration]
    found.facts = _facts(ready, params, episodes, win_score) | {
        "Run": f"{played} in {time.monotonic() - started:.0f} s, by balance {__version__}; "
        + datetime.now(UTC).isoformat(timespec="seconds")
    }
    sections = compose.sections(found)
    page.write(sections[0].title, sections, path)
    return {
        "report": path,
        "parameter": plan.param.name,
        "findings": {anchor: text for _, text, anchor in sections[0].links},
        "warnings": list(sections[0].warnings),
        "steps": runner.steps,
    }


def _with_players(opening: Opening) -> Opening:
    """All the presets, unless the user names players or the game does not know its time."""
    if "players" in opening.spec.model_fields_set or math.isnan(getattr(opening.game, "step_seconds", 0.0)):
        return opening
    return replace(opening, players=player.load_all(player.PRESETS))


def _prepared(opening: Opening, plan: layout.Layout | None) -> Stage:
    for preset in plan.presets.values() if plan else ():
        opening.cell(preset)
    return stage.prepare(opening, {plan.param.name: plan.values} if plan else {})


def _main_player(ready: Stage) -> Player:
    """The first that the user names, else casual; but if possible, one for whom the game is not hopeless."""
    named = "players" in ready.spec.model_fields_set
    order = sorted(ready.players, key=lambda one: (not one.limits, not named and one.name != "casual"))
    hopeless = {suspicion.overwhelms for suspicion in ready.suspicions}
    return next((one for one in order if (ready.setups[0].agent.name, one.name) not in hopeless), order[0])


def _announce(runner: Runner, spec: Playing, steps: float, more: str = "") -> None:
    seconds = steps * runner.play_seconds / max(runner.steps, 1)
    runner.expect(seconds)
    wall = seconds / (spec.workers or pool.cores()) + _OVERHEAD_SECONDS
    length = f"{10 * math.ceil(wall / 10)} seconds" if wall <= 80 else f"{max(round(wall / 60), 2)} minutes"
    progress.listener().say(f"The review will take about {length}.{more}")


def _facts(ready: Stage, params: Mapping[str, Any], episodes: int, win_score: float | None) -> dict[str, str]:
    spec, agent = ready.spec, ready.setups[0].agent
    words = ["balance", "review", *ready.game.flags, "--episodes", str(episodes), "--seed", str(spec.seed)]
    words += [
        word
        for name, span in params.items()
        for word in ("--param", name, span if isinstance(span, str) else ":".join(map(show, span)))
    ]
    words += set_flags(ready.fixed)
    for key in sorted({"agents", "players"} & spec.model_fields_set):
        words += [word for name in getattr(spec, key) for word in (f"--{key[:-1]}", name)]
    words += ["--opponent", spec.opponent] if spec.opponent else []
    words += ["--max-steps", str(spec.max_steps)] * bool(spec.max_steps)
    words += [] if win_score is None else ["--win-score", show(win_score)]
    facts = {"Command": shlex.join(words), "Agent": f"{agent.name}: {agent.origin}"}
    facts |= {f"Player {one.name}": player.describe(one.limits) for one in ready.players}
    return facts | {
        "Normal": show_all(ready.game.complete(ready.fixed)) or "the game's defaults",
        "Episodes": f"{episodes:,} at each value, on the same seeds, of at most "
        f"{ready.setups[0].max_steps:,} steps",
    }
