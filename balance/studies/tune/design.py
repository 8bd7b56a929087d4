"""Tuning several game parameters at once, so that players meet targets such as "novice:score=5".

A *design* is one set of parameter values. No agent is trained. Optuna explores the ranges with few episodes a
trial. The best trial is then moved onto the targets by line searches along Newton's direction, and confirmed
on fresh seeds. Further designs start from that one, in the directions that change the scores least.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import tomli_w
from optuna.trial import Trial, TrialState

from balance import files
from balance.analysis import support
from balance.analysis.curves import Curve
from balance.analysis.search import Search
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.evaluation import provenance
from balance.params import Values
from balance.planning.fresh_seeds import FreshSeeds
from balance.players.player import Player
from balance.studies.sweep.request import FORMAT_VERSION as SWEEP_VERSION
from balance.studies.tune.request import TuneRequest
from balance.studies.tune.results import Design, DesignStudy, Measurement, profile_table
from balance.studies.tune.store import StudyStore, open_store
from balance.studies.tune.targets import DesignProblem
from balance.training import inputs
from balance.workspace import listing

_TRIALS, _AT_ONCE = 100, 6
_FINE, _FRESH = 5, 12  # multiples of a trial's episodes: to move a design, and to confirm it
_LINE_SEARCHES = 6  # for one design, at most
_LONGEST_MOVE = 0.2  # as a share of the ranges
_APART = 0.2  # two designs differ by at least this share of some range
_PROFILE_VALUES = 7
# Earlier releases stored a preset's limits with these values of reaction_ms and jitter_ms.
_FORMER_REFLEXES = {"expert": (200, 20), "casual": (250, 30), "novice": (320, 45)}


def find_designs(request: TuneRequest) -> DesignStudy:
    """Search for sets of game parameter values that meet the targets, and write a sweep file for each."""
    problem = DesignProblem(request)
    plan = problem.plan
    targets = [(problem.players[each.name], each.metric, each.value) for each in problem.targets]
    facts = {
        "kind of study": "design",
        "game": plan.game.name,
        "version of the game's code": plan.game.identity,
        "agent": listing.core_of(replace(plan.setup.agent, practised=None).digest),
        "set of targets": [[who.limits, *aim] for who, *aim in targets],
        "--set or number of episodes": [plan.fixed, problem.episodes],
    }
    former = {"set of targets": [[_former_limits(who), metric, value] for who, metric, value in targets]}
    readers, code = inputs.readers(plan.game, {}), plan.setup.agent.code
    if code and code.file and plan.setup.workspace:
        readers["agent"] = listing.Reader(Path(code.file).parent, plan.setup.workspace)
    file = open_store(request, problem.folder, problem.space, ["minimize"], facts, plan.game, readers, former)
    with file as store, plan.warn_and_evaluate():
        search = _DesignSearch(problem, store)
        designs = search.designs()
        if doubts := plan.doubts(cells=[design["values"] for design in designs]) + search.doubts:
            designs = [design | {"meets": False} for design in designs]
        _write_sweep_specs(problem, [design for design in designs if design["meets"]])
        first = designs[0]["values"]
        return DesignStudy(
            game=plan.game,
            path=store.path,
            report=store.report,
            history=store.history(),
            profiles=search.profiles(first),
            metrics=[target.metric for target in problem.targets],
            tolerance=request.tolerance,
            designs=designs,
            doubts=doubts,
            command=command_line("sweep", **plan.game.arguments, params={key: [first[key]] for key in first}),
            caveats=search.fresh_seeds.caveats,
        )


def _former_limits(who: Player) -> Mapping[str, float]:
    names = "player.reaction_ms", "player.jitter_ms"
    former = dict(zip(names, _FORMER_REFLEXES.get(who.source, ()), strict=False))
    return {name: former.get(name, value) for name, value in who.limits.items()}


def _write_sweep_specs(problem: DesignProblem, designs: list[Design]) -> None:
    """Write design-N.toml, a sweep file, for each set of parameter values in `designs`.

    Older such files are deleted, and each path is stored as `design["spec"]`.
    """
    for stale in range(1, 11):
        (problem.folder / f"design-{stale}.toml").unlink(missing_ok=True)
    sources = problem.request.game, problem.plan.setup.agent.source, *problem.players
    # Absolute, since a spec's paths start from its own folder.
    game, agent, *players = (files.beside(Path.cwd() / "spec", source) for source in sources)
    table = {"format_version": SWEEP_VERSION, "game": game, "agents": [agent], "players": players}
    table |= {"score": problem.request.score} if problem.request.score else {}
    for number, design in enumerate(designs, 1):
        params = {name: [value] for name, value in design["values"].items()}
        design["spec"] = problem.folder / f"design-{number}.toml"
        text = tomli_w.dumps(table | {"params": params, "set": dict(problem.plan.fixed)})
        files.write(design["spec"], text)


class _Probe(NamedTuple):
    """One set of parameter values, its metrics over many episodes, and how far those are from each target."""

    cell: Values
    values: np.ndarray  # the metrics, as (target, episode)
    misses: np.ndarray

    @property
    def worst_miss(self) -> float:
        return float(np.abs(self.misses).max())


@dataclass
class _NewtonLine:
    """The path of a line search through parameter space: `start + position * step`, for a Newton `step`."""

    problem: DesignProblem
    start: np.ndarray
    step: np.ndarray
    curve: Curve

    def at(self, position: float) -> tuple[float, Values]:
        return position, self.problem.cell((self.start + position * self.step).clip(0, 1))

    def beyond(self, side: int) -> float | None:
        return 1.0 if self.curve.ends[1] < 1 else None


class _DesignSearch:
    def __init__(self, problem: DesignProblem, store: StudyStore) -> None:
        self._problem, self._store, self._request = problem, store, problem.request
        self._wanted = problem.request.trials or _TRIALS
        used = len(store.trials()) * len(problem.players) * problem.episodes
        self.fresh_seeds = FreshSeeds(problem.plan, skip=used, allow_failures=True)
        self.doubts: list[Caveat] = []  # raised by the confirmations

    def designs(self) -> list[Design]:
        """Search, and return the sets of parameter values that meet the targets, or else the nearest."""
        while self._store.has_more(self._wanted):
            self._play_trials()
        self._store.require_complete_trial()
        problem, wanted = self._problem, self._request.designs
        ended = self._store.trials(TrialState.COMPLETE, TrialState.PRUNED)
        known = [trial for trial in ended if "misses" in trial.user_attrs]
        points = np.array([problem.point(trial.params) for trial in known])
        misses = np.array([trial.user_attrs["misses"] for trial in known])
        starts = list(points[np.linalg.norm(misses, axis=1).argsort()])
        tried: list[np.ndarray] = []
        designs: list[Design] = []
        met: list[np.ndarray] = []
        while starts and len(met) < wanted and len(tried) < 2 * wanted:
            start = starts.pop(0)
            if any(np.abs(start - other).max() < _APART for other in (*tried, *met)):
                continue
            tried.append(start)
            cell = self._move_onto_targets(start, points, misses)
            end = problem.point(cell)
            if problem.plan.allows(cell) and all(np.abs(end - other).max() >= _APART for other in met):
                designs.append(self._confirm(cell))
                if designs[-1]["meets"]:
                    met.append(end)
                    starts[:0] = _alternatives(end, points, misses)
        if not designs:  # rounding took every start to values that the game refuses
            designs.append(self._confirm(self._store.study.best_params))
        nearest = min(designs, key=lambda design: design["worst_miss"])
        return [design for design in designs if design["meets"]] or [nearest]

    def _play_trials(self) -> None:
        """Play a batch of trials: a quarter of their episodes, then the rest for those not pruned."""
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
            read = {"game": provenance.of_game(setup.game), "agent": provenance.of_agent(setup, setup.agent)}
            store.note_files(read)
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

    def _move_onto_targets(self, point: np.ndarray, points: np.ndarray, misses: np.ndarray) -> Values:
        """Move from `point` towards the targets by Newton's method, and return the best values found.

        The Jacobian is estimated from earlier trials: `points` has their parameters, and `misses` their
        errors.
        """
        problem, cell = self._problem, self._problem.cell(point)
        if (start := self._probe(cell)) is None:
            return cell
        best = start
        for _ in range(_LINE_SEARCHES):
            if best.worst_miss < self._request.tolerance / 2:
                break
            point = problem.point(start.cell)
            points, misses = np.vstack([points, point]), np.vstack([misses, start.misses])
            step = _shortest_move(_slopes(point, points, misses), start.misses, point)
            probes = self._search_line(start, step * min(_LONGEST_MOVE / (np.abs(step).max() or 1), 1))
            if not probes:
                break
            start, best = probes[-1], min(best, *probes, key=lambda probe: probe.worst_miss)
        return best.cell

    def _search_line(self, start: _Probe, step: np.ndarray) -> list[_Probe]:
        """Search from `start` in the direction `step`, and return each point played.

        The search aims only at the target that `start` misses by most.
        """
        problem, worst = self._problem, int(np.abs(start.misses).argmax())
        curve = Curve(direction=1 if start.misses[worst] < 0 else -1)
        line = _NewtonLine(problem, problem.point(start.cell), step, curve)
        search, probes = Search(problem.targets[worst], line), []
        search.add(0.0, start.values[worst])
        while (position := search.next_position()) is not None and position not in curve.samples:
            if (probe := self._probe(line.at(position)[1])) is None:
                break
            probes.append(probe)
            search.confirm(position, probe.values[worst])
        return probes

    def _probe(self, cell: Values) -> _Probe | None:
        """Measure the parameter values `cell` over many episodes; None if they are refused or always fail."""
        problem = self._problem
        if not problem.plan.allows(cell):
            return None
        (values,) = problem.play(self.fresh_seeds, [cell], _FINE * problem.episodes)
        misses = problem.misses(values)
        return _Probe(cell, values, misses) if np.isfinite(misses).all() else None

    def _confirm(self, cell: Values) -> Design:
        problem, episodes, tolerance = self._problem, _FRESH * self._problem.episodes, self._request.tolerance
        (values,) = problem.play(self.fresh_seeds, [cell], episodes)
        measured, meets = [], True
        for target, row in zip(problem.targets, values, strict=True):
            value, low, high = estimate = target.metric.estimate(row)
            meets &= target.is_met(estimate, tolerance)
            self.doubts += support.of_failures(row[None], target.margin(tolerance))
            who, metric, aim = problem.players[target.name].name, target.metric.name, target.value
            miss = (value - aim) / (abs(aim) or 1)
            measured.append(
                Measurement(player=who, metric=metric, target=aim, value=value, low=low, high=high, miss=miss)
            )
        worst = float(np.nan_to_num(np.abs([row["miss"] for row in measured]).max(), nan=np.inf))
        return Design(values=dict(cell), measured=measured, episodes=episodes, worst_miss=worst, meets=meets)

    def profiles(self, design: Values) -> pd.DataFrame:
        """Return each player's mean score against the first tuned parameter, before and after tuning.

        The other parameters are at Normal for "before", and at the values in `design` for "after".
        """
        problem, plan, name = self._problem, self._problem.plan, next(iter(self._problem.space))
        points = np.linspace(np.zeros(len(design)), 1, _PROFILE_VALUES)
        values = dict.fromkeys(problem.cell(at)[name] for at in points)
        cells: list[Values] = [{name: value} for value in values]
        cells = [cell for cell in cells if plan.allows(cell) and plan.allows({**design, **cell})]
        lines = {}
        for player in problem.players.values() if cells else ():
            for when, rest in (("before", {}), ("after", design)):
                limited = [{**player.limits, **plan.cell({**rest, **cell})} for cell in cells]
                records = self.fresh_seeds.play(limited, problem.episodes // 2)
                lines[f"{player.name}, {when}"] = plan.scored(records)["score"]
        return profile_table(plan.game, cells, lines)


def _slopes(point: np.ndarray, points: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Estimate the Jacobian of the errors from the targets at `point`, by locally weighted regression.

    `points` and `misses` are the trials' parameters and errors. The result is shaped (target, parameter).
    """
    distances = np.linalg.norm(points - point, axis=1)
    reach = max(np.sort(distances)[: 4 * len(point) + 4][-1], _APART)
    weights = 1 / (1 + (distances / reach) ** 4)[:, None]
    terms = np.column_stack([points - point, np.ones(len(points))])
    return np.linalg.lstsq(terms * weights, misses * weights)[0][:-1].T


def _alternatives(point: np.ndarray, points: np.ndarray, misses: np.ndarray) -> list[np.ndarray]:
    """Return starting points from which to search for other solutions than `point`.

    Each is a step away from `point`, in a direction that changes the scores least.
    """
    slopes = _slopes(point, points, misses)
    directions = np.linalg.svd(slopes)[2][min(len(slopes), len(point) - 1) :]
    moves = [1.5 * _APART * way / np.abs(way).max() for way in directions]
    return [(point + sign * move).clip(0, 1) for move in moves for sign in (1, -1)]


def _shortest_move(slopes: np.ndarray, miss: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the least-norm step that cancels the error `miss`, given the Jacobian `slopes`.

    A parameter that is already at an end of its range is not pushed past it.
    """
    move = -np.linalg.pinv(slopes, 0.02) @ miss
    stuck = ((point <= 0) & (move < 0)) | ((point >= 1) & (move > 0))
    return -np.linalg.pinv(slopes * ~stuck, 0.02) @ miss if stuck.any() else move
