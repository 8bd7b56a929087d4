"""A study of the game itself: values of several parameters at which players meet a designer's targets.

No agent is trained. Optuna maps the ranges with few episodes; then good trials that lie far apart are each
moved onto the targets with many, and played once more on fresh seeds.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.trial import Trial, TrialState

from balance import files, progress
from balance.analysis import metrics
from balance.analysis.metrics import Metric
from balance.analysis.table import Table
from balance.builtin.game import Game
from balance.errors import InputError, RunError, shorten
from balance.params import Value, Values, parse_range, show, show_all
from balance.players import player
from balance.reports import page, tuning
from balance.studies.tune import ledger
from balance.studies.tune.finals import REPORT
from balance.studies.tune.ledger import Ledger
from balance.studies.tune.space import Space
from balance.studies.tune.spec import TuneSpec
from balance.sweeps import spec as sweep_specs
from balance.sweeps import stage
from balance.sweeps.dealer import Dealer
from balance.sweeps.runner import Runner

TRIALS, MAX_PARAMETERS, MAX_TARGETS = 100, 12, 12
_TARGET = re.compile(r"(?:(?P<player>.+):)?(?P<metric>[^:=]+)=(?P<value>.+)")
_AT_ONCE = 6  # trials
_FINE, _FRESH = 5, 12  # times a trial's episodes: to move a design, and to confirm it
_MOVES, _LONGEST_MOVE = 6, 0.2  # as a share of the ranges
_APART = 0.2  # two designs differ by this share of some range, at least
_PROFILE_VALUES = 7


@dataclass(frozen=True)
class Target:
    player: str  # its source
    metric: Metric
    value: float

    def miss(self, measured: float) -> float:
        """Nearly the logarithm of their ratio, but defined through zero."""
        knee = abs(self.value) / 10 or 1.0
        return float(np.arcsinh(measured / knee) - np.arcsinh(self.value / knee))


class Study:
    def __init__(self, spec: TuneSpec) -> None:
        self.spec = spec
        parts = [_TARGET.fullmatch(text.strip()) for text in spec.targets]
        if None in parts or len(parts) > MAX_TARGETS:
            wrong = spec.targets[parts.index(None)] if None in parts else f"{len(parts)} targets"
            raise InputError(
                f"Give up to {MAX_TARGETS} targets such as novice:score=5, not '{shorten(wrong)}'."
            )
        sources = [player.load((part["player"] or "perfect").strip()).source for part in parts if part]
        choices = spec.model_dump(
            include={"game", "set", "score", "workers", "seed", "agent", "allow_pickle"}
        )
        opening = stage.open_game(sweep_specs.playing("tune", choices | {"players": sources}))
        self.targets = []
        for source, part in zip(sources, filter(None, parts), strict=True):
            metric = metrics.find(opening.game, part["metric"], opening.score, spec.win_score)
            self.targets.append(Target(source, metric, metric.amount(part["value"])))
        self.space = self._space(opening)
        self._low, self._high = (
            np.array([getattr(one, end) for one in self.space.values()], float) for end in ("low", "high")
        )
        self.home = (
            Path(spec.out)
            if spec.out
            else files.RUNS / (spec.name or f"tune-{files.safe_name(opening.game.name)}-design")
        )
        files.require_writable(self.home / ledger.FILE)
        ends = [self._cell(np.full(len(self.space), share)) for share in (0, 0.5, 1)]
        axes = {
            name: sorted({end[name] for end in ends if self._is_playable(opening, {name: end[name]})})
            for name in self.space
        }
        self.stage = stage.prepare(opening, {name: values for name, values in axes.items() if values})
        self._players = {one.source: one for one in self.stage.players}
        self.episodes = spec.episodes or (100 if self.stage.path == "compiled" else 24)

    def _space(self, opening: stage.Opening) -> Space:
        if not 1 <= len(self.spec.params) <= MAX_PARAMETERS:
            raise InputError(f"Give from 1 to {MAX_PARAMETERS} parameters to tune: --param NAME LOW:HIGH.")
        found: Space = {}
        for name, span in self.spec.params.items():
            param = opening.game.param(name)
            if param.name in opening.fixed or param.name in found:
                raise InputError(f"{param.name} is given twice, to tune or to set. Keep one.")
            low, high, whole = parse_range(param, span, opening.game.presets)
            found[param.name] = IntDistribution(low, high) if whole else FloatDistribution(low, high)
        return found

    @staticmethod
    def _is_playable(opening: stage.Opening, cell: Values) -> bool:
        game = opening.game
        return not (isinstance(game, Game) and game.conflict({**game.normal, **opening.fixed, **cell}))

    def _cell(self, point: np.ndarray) -> dict[str, Value]:
        values = (self._low + point * (self._high - self._low)).tolist()
        return {
            name: round(value)
            if isinstance(one, IntDistribution)
            else float(np.clip(float(f"{value:.4g}"), low, high))
            for (name, one), value, low, high in zip(
                self.space.items(), values, self._low, self._high, strict=True
            )
        }

    def _point(self, cell: Values) -> np.ndarray:
        return (np.array([cell[name] for name in self.space], float) - self._low) / (self._high - self._low)

    def _play(self, dealer: Dealer, cells: Sequence[Values], episodes: int) -> np.ndarray:
        """Each target's metric, by cell, target and episode."""
        whole = [{**one.limits, **self.stage.cell(cell)} for cell in cells for one in self._players.values()]
        records = dealer.play(whole, episodes).reshape(len(cells), len(self._players), episodes)
        order = list(self._players)
        return np.stack(
            [one.metric.values(records[:, order.index(one.player)]) for one in self.targets], axis=1
        )

    def _misses(self, values: np.ndarray) -> np.ndarray:
        return np.array(
            [one.miss(one.metric.estimate(own)[0]) for one, own in zip(self.targets, values, strict=True)]
        )

    def run(self) -> dict[str, Any]:
        spec, ready = self.spec, self.stage
        facts = {
            "kind of study": "design",
            "game": ready.game.name,
            "version of the game's code": ready.game.behaviour_digest,
            "agent": ready.setups[0].agent.digest,
            "set of targets": [
                [self._players[one.player].limits, one.metric, one.value] for one in self.targets
            ],
            "--set or number of episodes": [ready.fixed, self.episodes],
        }
        warnings = [suspicion.text for suspicion in ready.suspicions]
        with (
            ledger.opened(self.home, self.space, ["minimize"], facts, spec.seed, spec.prune) as book,
            Runner(spec.workers, None, "tune") as runner,
        ):
            for warning in warnings:
                progress.listener().warn(warning)
            dealer = Dealer(
                ready, runner, skip=len(book.trials()) * len(self._players) * self.episodes, patient=True
            )
            while book.has_more(spec.trials or TRIALS):
                self._round(book, dealer)
            if not book.trials(TrialState.COMPLETE):
                raise RunError(
                    f"No trial has finished. The last failed with: {book.trials()[-1].user_attrs['error']}"
                )
            designs = self._designs(book, dealer)
            return self._conclude(
                book, designs, self._profiles(dealer, designs[0]["values"]), warnings + dealer.warnings
            )

    def _round(self, book: Ledger, dealer: Dealer) -> None:
        """Several trials at once: a quarter of their episodes, and the rest for those that are not pruned."""
        live: list[Trial] = []
        while len(live) < _AT_ONCE and book.has_more(self.spec.trials or TRIALS):
            trial = book.ask()
            if self._is_playable(self.stage, trial.params):
                live.append(trial)
            else:
                trial.set_user_attr("error", "The game does not allow these values together.")
                book.study.tell(trial, state=TrialState.FAIL)
        values = np.zeros((len(live), len(self.targets), 0))
        for step, count in enumerate((self.episodes // 4, self.episodes - self.episodes // 4), 1):
            if not live:
                return
            values = np.concatenate(
                [values, self._play(dealer, [trial.params for trial in live], count)], axis=2
            )
            going_on = []
            for at, (trial, own) in enumerate(zip(live, values, strict=True)):
                if np.isnan(own).mean() > 0.5:
                    trial.set_user_attr("error", "The game crashed or hung in most of its episodes.")
                    book.study.tell(trial, state=TrialState.FAIL)
                    continue
                misses = self._misses(own)
                trial.set_user_attr("misses", misses.tolist())
                distance = float(np.linalg.norm(misses))
                if step not in book.trials()[trial.number].intermediate_values:
                    trial.report(distance, step)
                if step == 2:
                    book.study.tell(trial, distance)
                elif trial.should_prune():
                    book.study.tell(trial, state=TrialState.PRUNED)
                else:
                    going_on.append(at)
            live, values = [live[at] for at in going_on], values[going_on]

    def _designs(self, book: Ledger, dealer: Dealer) -> list[dict[str, Any]]:
        """Those that meet the targets; if none does, the nearest."""
        known = [
            one for one in book.trials(TrialState.COMPLETE, TrialState.PRUNED) if "misses" in one.user_attrs
        ]
        points = np.array([self._point(one.params) for one in known])
        misses = np.array([one.user_attrs["misses"] for one in known])
        tried: list[np.ndarray] = []
        designs: list[dict[str, Any]] = []
        starts = 0
        for at in np.linalg.norm(misses, axis=1).argsort():
            if sum(one["meets"] for one in designs) == self.spec.designs or starts == 2 * self.spec.designs:
                break
            if any(np.abs(points[at] - other).max() < 1.5 * _APART for other in tried):
                continue
            starts += 1
            cell = self._moved(dealer, points[at], misses[at], points, misses)
            met = [self._point(one["values"]) for one in designs if one["meets"]]
            tried += [points[at], self._point(cell)]
            if all(np.abs(self._point(cell) - other).max() >= _APART for other in met):
                designs.append(self._confirmed(dealer, cell))
        return [one for one in designs if one["meets"]] or [min(designs, key=lambda one: one["worst_miss"])]

    def _moved(
        self, dealer: Dealer, point: np.ndarray, miss: np.ndarray, points: np.ndarray, misses: np.ndarray
    ) -> Values:
        """Newton's shortest steps onto the targets, with slopes from the trials nearby."""
        best = np.inf, self._cell(point)
        for _ in range(_MOVES):
            distances = np.linalg.norm(points - point, axis=1)
            weights = (
                1 / (1 + (distances / max(np.sort(distances)[: 4 * len(point) + 4][-1], 0.05)) ** 4)[:, None]
            )
            terms = np.column_stack([points - point, np.ones(len(points))])
            slopes = np.linalg.lstsq(terms * weights, misses * weights)[0][:-1].T
            move = _shortest_move(slopes, miss, point)
            cell = self._cell((point + move * min(_LONGEST_MOVE / (np.abs(move).max() or 1), 1)).clip(0, 1))
            if not self._is_playable(self.stage, cell):
                break
            point, miss = (
                self._point(cell),
                self._misses(self._play(dealer, [cell], _FINE * self.episodes)[0]),
            )
            if not np.isfinite(miss).all():
                break
            points, misses = np.vstack([points, point]), np.vstack([misses, miss])
            best = min(best, (np.abs(miss).max(), cell), key=lambda pair: pair[0])
            if best[0] < self.spec.tolerance / 2:
                break
        return best[1]

    def _confirmed(self, dealer: Dealer, cell: Values) -> dict[str, Any]:
        (values,) = self._play(dealer, [cell], _FRESH * self.episodes)
        measured: list[dict[str, Any]] = []
        for one, own in zip(self.targets, values, strict=True):
            value, low, high = one.metric.estimate(own)
            aim = {"player": self._players[one.player].name, "metric": one.metric.name, "target": one.value}
            measured.append(
                aim
                | {
                    "value": value,
                    "low": low,
                    "high": high,
                    "miss": (value - one.value) / (abs(one.value) or 1),
                }
            )
        worst = float(np.nan_to_num(np.abs([one["miss"] for one in measured]).max(), nan=np.inf))
        return {
            "values": dict(cell),
            "measured": measured,
            "worst_miss": worst,
            "meets": worst <= self.spec.tolerance,
        }

    def _profiles(self, dealer: Dealer, design: Values) -> tuple[list[Values], dict[str, np.ndarray]]:
        """Along the first parameter, with the others at Normal and as in the design."""
        name = next(iter(self.space))
        values = dict.fromkeys(
            self._cell(np.full(len(self.space), share))[name] for share in np.linspace(0, 1, _PROFILE_VALUES)
        )
        cells: list[Values] = [
            {name: value}
            for value in values
            if all(self._is_playable(self.stage, {**rest, name: value}) for rest in ({}, design))
        ]
        lines = {}
        for one in self._players.values() if cells else ():
            for when, rest in (("before", {}), ("after", design)):
                played = dealer.play(
                    [{**one.limits, **self.stage.cell({**rest, **cell})} for cell in cells],
                    self.episodes // 2,
                )
                lines[f"{one.name}, {when}"] = self.stage.scored(played)["score"]
        return cells, lines

    def _conclude(
        self, book: Ledger, designs: list[dict[str, Any]], profiles: Any, warnings: list[str]
    ) -> dict[str, Any]:
        game, met = self.stage.game, designs[0]["meets"]
        for stale in self.home.glob("design-*.toml"):
            stale.unlink()
        for number, design in enumerate(designs if met else (), 1):
            design["spec"] = self.home / f"design-{number}.toml"
            files.write(design["spec"], tomli_w.dumps(self._sweep_spec(design["values"])))
        aims = [
            f"{self._players[one.player].name}: {one.metric.name} {one.metric.show(one.value, False)}"
            for one in self.targets
        ]
        rows = [
            [str(number) if met else "nearest", *map(show, design["values"].values())]
            + [
                f"{one.metric.show(got['value'], False)} ({got['miss']:+.0%})"
                for one, got in zip(self.targets, design["measured"], strict=True)
            ]
            for number, design in enumerate(designs, 1)
        ]
        table, within = Table(["design", *self.space, *aims], rows), f"within {self.spec.tolerance:.0%}"
        fresh = f"over {_FRESH * self.episodes:,} episodes on fresh seeds"
        if met:
            count = "One design meets" if len(designs) == 1 else f"{len(designs)} distinct designs meet"
            findings = [
                f"{count} every target {within}, {fresh}.",
                f"To play the first: balance sweep {designs[0]['spec'].as_posix()}",
            ]
        else:
            findings = [
                f"No design was found that meets every target {within}. The nearest, "
                f"{show_all(designs[0]['values'])}, misses one by {designs[0]['worst_miss']:.0%} {fresh}. "
                "Widen the ranges, add a parameter, or change a target."
            ]
        history = book.table()
        charts = [
            *tuning.profiles(game, *profiles),
            *tuning.search(
                history, book.importances(), [], "distance from the targets", False, lower_is_better=True
            ),
        ]
        notes = [
            "The agent was not retrained, so a design far from Normal may be easier for people than it is "
            "for the agent."
        ]
        title = f"{game.title}: designs that meet the targets"
        section = page.Section(
            title,
            lead=f"{len(history):,} trials.",
            warnings=warnings,
            findings=findings,
            charts=charts,
            table=table,
            notes=notes,
        )
        page.write(title, [section], self.home / REPORT)
        return {
            "study": self.home / ledger.FILE,
            "report": self.home / REPORT,
            "designs": designs if met else [],
            "nearest": None if met else designs[0],
            "findings": findings,
            "warnings": warnings,
            "table": vars(table),
        }

    def _sweep_spec(self, values: Values) -> dict[str, Any]:
        def anywhere(name: str) -> str:
            """A spec's paths start from its own folder."""
            return files.beside(Path.cwd() / "spec", name)

        ready = self.stage
        table = {
            "format_version": sweep_specs.FORMAT_VERSION,
            "game": anywhere(self.spec.game),
            "agents": [anywhere(ready.setups[0].agent.source)],
            "players": [anywhere(source) for source in self._players],
        }
        score = {"score": self.spec.score} if self.spec.score else {}
        return (
            table
            | score
            | {"params": {name: [value] for name, value in values.items()}, "set": dict(ready.fixed)}
        )


def _shortest_move(slopes: np.ndarray, miss: np.ndarray, point: np.ndarray) -> np.ndarray:
    """That would cancel `miss`. A parameter that is at the end of its range, and pushed past it, stays."""
    move = -np.linalg.pinv(slopes, 0.02) @ miss
    stuck = ((point <= 0) & (move < 0)) | ((point >= 1) & (move > 0))
    return -np.linalg.pinv(slopes * ~stuck, 0.02) @ miss if stuck.any() else move
