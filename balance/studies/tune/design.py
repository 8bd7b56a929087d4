"""A study of the game itself: values of several parameters at which players meet a designer's targets.

No agent is trained. Optuna maps the ranges with few episodes; then the best trial is moved onto the targets
with many, and played once more on fresh seeds. Further designs start from it, where the scores change least.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import tomli_w
from optuna.trial import Trial, TrialState

from balance import files
from balance.analysis import support
from balance.caveats import Caveat
from balance.caveats.wording import sentences
from balance.command_line import command_line
from balance.evaluation import provenance
from balance.params import Values
from balance.planning.fresh_seeds import FreshSeeds
from balance.players.player import as_at_first
from balance.reports import page, tuning_pages
from balance.reports.support import CannotTell, cannot_tell, headline
from balance.reports.tuning_pages import Design, Measurement
from balance.studies.sweep.request import FORMAT_VERSION as SWEEP_VERSION
from balance.studies.tune.request import TuneRequest
from balance.studies.tune.store import OWNER, StudyStore, open_store
from balance.studies.tune.targets import DesignProblem
from balance.training import inputs
from balance.workspace import listing

_TRIALS, _AT_ONCE = 100, 6
_FINE, _FRESH = 5, 12  # times a trial's episodes: to move a design, and to confirm it
_MOVES, _LONGEST_MOVE = 6, 0.2  # as a share of the ranges
_APART = 0.2  # two designs differ by this share of some range, at least
_PROFILE_VALUES = 7


class DesignResult(TypedDict):
    """What `tune` returns for targets: the designs that meet them, or else the nearest."""

    study: Path
    report: Path
    designs: list[Design]
    nearest: Design | None
    cannot_tell: CannotTell | None
    findings: list[str]
    warnings: list[str]
    _table: dict[str, list[Any]]


def find_designs(request: TuneRequest) -> DesignResult:
    """Search for designs, and write the report and a sweep spec for each that meets the targets."""
    problem = DesignProblem(request)
    plan, targets = problem.plan, problem.targets
    unaimed = replace(plan.setup, agent=replace(plan.setup.agent, practised=None))
    at_first = {source: as_at_first(who) for source, who in problem.players.items()}
    facts = {
        "kind of study": "design",
        "game": plan.game.name,
        "version of the game's code": plan.game.identity,
        "agent": listing.core_of(unaimed.agent.digest),
        "set of targets": [[at_first[aim.player].limits, aim.metric, aim.value] for aim in targets],
        "--set or number of episodes": [plan.fixed, problem.episodes],
    }
    readers, code = inputs.readers(plan.game, {}), plan.setup.agent.code
    if code and code.file and plan.setup.workspace:
        readers["agent"] = listing.Reader(Path(code.file).parent, plan.setup.workspace)
    with (
        open_store(request, problem.folder, problem.space, ["minimize"], facts, plan.game, readers) as store,
        plan.warn_and_evaluate(),
    ):
        if not store.kept("aims", True, False):
            problem.plan = replace(plan, setups=[unaimed])
        if store.kept("presets", 2, 1) == 1:
            problem.players = at_first
        search = _DesignSearch(problem, store)
        designs = search.designs()
        doubts = plan.doubts(cells=[design["values"] for design in designs]) + search.doubts
        ranges = {name: [value] for name, value in designs[0]["values"].items()}
        withheld, warnings = (
            cannot_tell(doubts, command_line("sweep", **plan.game.arguments, params=ranges)),
            sentences(search.fresh_seeds.caveats),
        )
        for design in designs if withheld else ():
            design["meets"] = False
        meeting = designs if designs[0]["meets"] else []
        _write_sweep_specs(problem, meeting)
        metrics, profiles = [aim.metric for aim in targets], search.profiles(designs[0]["values"])
        section = tuning_pages.design_section(
            plan.game, metrics, request.tolerance, store.history(), designs, *profiles
        )
        section.warnings, section.findings = warnings, [headline(withheld)] if withheld else section.findings
        page.write(section.title, [section], store.report, OWNER)
    return DesignResult(
        study=store.path,
        report=store.report,
        designs=meeting,
        nearest=None if meeting else designs[0],
        cannot_tell=withheld,
        findings=list(section.findings),
        warnings=warnings,
        _table=vars(section.table),
    )


def _write_sweep_specs(problem: DesignProblem, designs: list[Design]) -> None:
    """Replace the folder's specs with one for each design, and note its path in the design."""
    for stale in range(1, 11):
        (problem.folder / f"design-{stale}.toml").unlink(missing_ok=True)
    sources = problem.request.game, problem.plan.setup.agent.source, *problem.players
    # Absolute, since a spec's paths start from its own folder.
    game, agent, *players = (files.beside(Path.cwd() / "spec", source) for source in sources)
    table: dict[str, Any] = {
        "format_version": SWEEP_VERSION,
        "game": game,
        "agents": [agent],
        "players": players,
    }
    table |= {"score": problem.request.score} if problem.request.score else {}
    for number, design in enumerate(designs, 1):
        params = {name: [value] for name, value in design["values"].items()}
        design["spec"] = problem.folder / f"design-{number}.toml"
        files.write(
            design["spec"], tomli_w.dumps(table | {"params": params, "set": dict(problem.plan.fixed)})
        )


class _DesignSearch:
    def __init__(self, problem: DesignProblem, store: StudyStore) -> None:
        self._problem, self._store, self._request = problem, store, problem.request
        self._wanted = problem.request.trials or _TRIALS
        used = len(store.trials()) * len(problem.players) * problem.episodes
        self.fresh_seeds = FreshSeeds(problem.plan, skip=used, allow_failures=True)
        self.doubts: list[Caveat] = []  # that the confirmations gave

    def designs(self) -> list[Design]:
        """Play the trials, and return the designs that meet the targets; if none does, the nearest."""
        while self._store.has_more(self._wanted):
            self._play_trials()
        self._store.require_complete_trial()
        problem, wanted = self._problem, self._request.designs
        ended = self._store.trials(TrialState.COMPLETE, TrialState.PRUNED)
        known = [trial for trial in ended if "misses" in trial.user_attrs]
        points = np.array([problem.point(trial.params) for trial in known])
        misses = np.array([trial.user_attrs["misses"] for trial in known])
        starts = [(points[at], misses[at]) for at in np.linalg.norm(misses, axis=1).argsort()]
        tried: list[np.ndarray] = []
        designs: list[Design] = []
        met: list[np.ndarray] = []
        while starts and len(met) < wanted and len(tried) < 2 * wanted:
            start, miss = starts.pop(0)
            if any(np.abs(start - other).max() < _APART for other in (*tried, *met)):
                continue
            tried.append(start)
            cell = self._move_onto_targets(start, miss, points, misses)
            end = problem.point(cell)
            if all(np.abs(end - other).max() >= _APART for other in met):
                designs.append(self._confirm(cell))
                if designs[-1]["meets"]:
                    met.append(end)
                    starts[:0] = [(other, 0 * miss) for other in _alternatives(end, points, misses)]
        nearest = min(designs, key=lambda design: design["worst_miss"])
        return [design for design in designs if design["meets"]] or [nearest]

    def _play_trials(self) -> None:
        """Play several at once: a quarter of their episodes, and the rest for those that are not pruned."""
        problem, store = self._problem, self._store
        live: list[Trial] = []
        while len(live) < _AT_ONCE and store.has_more(self._wanted):
            trial = store.ask()
            if problem.plan.allows(trial.params):
                live.append(trial)
            else:
                store.fail(trial, "The game does not allow these values together.")
        values, quarter = np.zeros((len(live), len(problem.targets), 0)), problem.episodes // 4
        for step, count in enumerate((quarter, problem.episodes - quarter), 1):
            if not live:
                return
            played = problem.play(self.fresh_seeds, [trial.params for trial in live], count)
            setup = problem.plan.setup
            store.note_files(
                {"game": provenance.of_game(setup.game), "agent": provenance.of_agent(setup, setup.agent)}
            )
            values, going_on = np.concatenate([values, played], axis=2), []
            for at, trial in enumerate(live):
                if np.isnan(values[at]).mean() > 0.5:
                    store.fail(trial, "The game crashed or hung in most of its episodes.")
                    continue
                misses = problem.misses(values[at])
                trial.set_user_attr("misses", misses.tolist())
                distance = float(np.linalg.norm(misses))
                if step not in store.trials()[trial.number].intermediate_values:
                    trial.report(distance, step)
                if step == 2:
                    store.study.tell(trial, distance)
                elif trial.should_prune():
                    store.study.tell(trial, state=TrialState.PRUNED)
                else:
                    going_on.append(at)
            live, values = [live[at] for at in going_on], values[going_on]

    def _move_onto_targets(
        self, point: np.ndarray, miss: np.ndarray, points: np.ndarray, misses: np.ndarray
    ) -> Values:
        """Take Newton's shortest steps, with slopes from the trials nearby, and return the best cell."""
        problem = self._problem
        best = np.inf, problem.cell(point)
        for _ in range(_MOVES):
            move = _shortest_move(_slopes(point, points, misses), miss, point)
            cell = problem.cell((point + move * min(_LONGEST_MOVE / (np.abs(move).max() or 1), 1)).clip(0, 1))
            if not problem.plan.allows(cell):
                break
            (values,) = problem.play(self.fresh_seeds, [cell], _FINE * problem.episodes)
            point, miss = problem.point(cell), problem.misses(values)
            if not np.isfinite(miss).all():
                break
            points, misses = np.vstack([points, point]), np.vstack([misses, miss])
            best = min(best, (np.abs(miss).max(), cell), key=lambda pair: pair[0])
            if best[0] < self._request.tolerance / 2:
                break
        return best[1]

    def _confirm(self, cell: Values) -> Design:
        problem, episodes = self._problem, _FRESH * self._problem.episodes
        (values,) = problem.play(self.fresh_seeds, [cell], episodes)
        measured: list[Measurement] = []
        for target, row in zip(problem.targets, values, strict=True):
            value, low, high = target.metric.estimate(row)
            player, metric, aim = problem.players[target.player].name, target.metric.name, target.value
            self.doubts += support.of_failures(row[None], self._request.tolerance * aim)
            miss = (value - aim) / (abs(aim) or 1)
            measured.append(
                Measurement(
                    player=player, metric=metric, target=aim, value=value, low=low, high=high, miss=miss
                )
            )
        worst = float(np.nan_to_num(np.abs([row["miss"] for row in measured]).max(), nan=np.inf))
        meets = worst <= self._request.tolerance
        return Design(values=dict(cell), measured=measured, episodes=episodes, worst_miss=worst, meets=meets)

    def profiles(self, design: Values) -> tuple[list[Values], dict[tuple[str, str], np.ndarray]]:
        """Return cells along the first parameter, and scores there with the rest at Normal or the design."""
        problem, plan, name = self._problem, self._problem.plan, next(iter(self._problem.space))
        points = np.linspace(np.zeros(len(design)), 1, _PROFILE_VALUES)
        cells: list[Values] = [
            {name: value} for value in dict.fromkeys(problem.cell(at)[name] for at in points)
        ]
        cells = [cell for cell in cells if plan.allows(cell) and plan.allows({**design, **cell})]
        lines = {}
        for player in problem.players.values() if cells else ():
            for when, rest in (("before", {}), ("after", design)):
                limited = [{**player.limits, **plan.cell({**rest, **cell})} for cell in cells]
                records = self.fresh_seeds.play(limited, problem.episodes // 2)
                lines[player.name, when] = plan.scored(records)["score"]
        return cells, lines


def _slopes(point: np.ndarray, points: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Fit the slopes of the misses, as (target, parameter), to the trials near `point`."""
    distances = np.linalg.norm(points - point, axis=1)
    reach = max(np.sort(distances)[: 4 * len(point) + 4][-1], _APART)
    weights = 1 / (1 + (distances / reach) ** 4)[:, None]
    terms = np.column_stack([points - point, np.ones(len(points))])
    return np.linalg.lstsq(terms * weights, misses * weights)[0][:-1].T


def _alternatives(point: np.ndarray, points: np.ndarray, misses: np.ndarray) -> list[np.ndarray]:
    """Points away from a design, in the directions that change the players' scores least."""
    slopes = _slopes(point, points, misses)
    directions = np.linalg.svd(slopes)[2][min(len(slopes), len(point) - 1) :]
    moves = [1.5 * _APART * way / np.abs(way).max() for way in directions]
    return [(point + sign * move).clip(0, 1) for move in moves for sign in (1, -1)]


def _shortest_move(slopes: np.ndarray, miss: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the shortest move that cancels `miss` and pushes no parameter past an end that it is at."""
    move = -np.linalg.pinv(slopes, 0.02) @ miss
    stuck = ((point <= 0) & (move < 0)) | ((point >= 1) & (move > 0))
    return -np.linalg.pinv(slopes * ~stuck, 0.02) @ miss if stuck.any() else move
