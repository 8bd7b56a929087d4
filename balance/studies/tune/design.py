"""A study of the game itself: values of several parameters at which players meet a designer's targets.

No agent is trained. Optuna maps the ranges with few episodes; then the best trial is moved onto the targets
with many, and played once more on fresh seeds. Further designs start from it, where the scores change least.
"""

from typing import Any

import numpy as np
from optuna.trial import Trial, TrialState

from balance.errors import RunError
from balance.params import Values
from balance.planning.fresh_seeds import FreshSeeds
from balance.reports.caveats import sentences
from balance.studies.tune import blueprints, ledger
from balance.studies.tune.brief import Brief
from balance.studies.tune.ledger import Ledger
from balance.studies.tune.request import TuneRequest

TRIALS = 100
_AT_ONCE = 6  # trials
_FINE, _FRESH = 5, 12  # times a trial's episodes: to move a design, and to confirm it
_MOVES, _LONGEST_MOVE = 6, 0.2  # as a share of the ranges
_APART = 0.2  # two designs differ by this share of some range, at least


class Study:
    def __init__(self, spec: TuneRequest) -> None:
        self.spec, self._brief = spec, Brief(spec)

    def run(self) -> dict[str, Any]:
        spec, plan = self.spec, self._brief.plan
        facts = {
            "kind of study": "design",
            "game": plan.game.name,
            "version of the game's code": plan.game.identity,
            "agent": plan.setup.agent.digest,
            "set of targets": [
                [self._brief.players[one.player].limits, one.metric, one.value] for one in self._brief.targets
            ],
            "--set or number of episodes": [plan.fixed, self._brief.episodes],
        }
        with (
            ledger.opened(
                self._brief.home, self._brief.space, ["minimize"], facts, spec.seed, spec.prune
            ) as book,
            plan.evaluating(),
        ):
            fresh_seeds = FreshSeeds(
                plan,
                skip=len(book.trials()) * len(self._brief.players) * self._brief.episodes,
                allow_failures=True,
            )
            while book.has_more(spec.trials or TRIALS):
                self._round(book, fresh_seeds)
            if not book.trials(TrialState.COMPLETE):
                raise RunError(
                    f"No trial has finished. The last failed with: {book.trials()[-1].user_attrs['error']}"
                )
            designs = self._designs(book, fresh_seeds)
            return blueprints.conclude(
                self._brief, book, fresh_seeds, designs, sentences(fresh_seeds.caveats)
            )

    def _round(self, book: Ledger, fresh_seeds: FreshSeeds) -> None:
        """Several trials at once: a quarter of their episodes, and the rest for those that are not pruned."""
        live: list[Trial] = []
        while len(live) < _AT_ONCE and book.has_more(self.spec.trials or TRIALS):
            trial = book.ask()
            if self._brief.plan.allows(trial.params):
                live.append(trial)
            else:
                trial.set_user_attr("error", "The game does not allow these values together.")
                book.study.tell(trial, state=TrialState.FAIL)
        values = np.zeros((len(live), len(self._brief.targets), 0))
        for step, count in enumerate(
            (self._brief.episodes // 4, self._brief.episodes - self._brief.episodes // 4), 1
        ):
            if not live:
                return
            values = np.concatenate(
                [values, self._brief.play(fresh_seeds, [trial.params for trial in live], count)], axis=2
            )
            going_on = []
            for at, (trial, own) in enumerate(zip(live, values, strict=True)):
                if np.isnan(own).mean() > 0.5:
                    trial.set_user_attr("error", "The game crashed or hung in most of its episodes.")
                    book.study.tell(trial, state=TrialState.FAIL)
                    continue
                misses = self._brief.misses(own)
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

    def _designs(self, book: Ledger, fresh_seeds: FreshSeeds) -> list[dict[str, Any]]:
        """Those that meet the targets; if none does, the nearest."""
        known = [
            one for one in book.trials(TrialState.COMPLETE, TrialState.PRUNED) if "misses" in one.user_attrs
        ]
        points = np.array([self._brief.point(one.params) for one in known])
        misses = np.array([one.user_attrs["misses"] for one in known])
        starts = [(points[at], misses[at]) for at in np.linalg.norm(misses, axis=1).argsort()]
        tried: list[np.ndarray] = []
        designs: list[dict[str, Any]] = []
        met: list[np.ndarray] = []
        while starts and len(met) < self.spec.designs and len(tried) < 2 * self.spec.designs:
            start, miss = starts.pop(0)
            if any(np.abs(start - other).max() < _APART for other in (*tried, *met)):
                continue
            tried.append(start)
            cell = self._moved(fresh_seeds, start, miss, points, misses)
            end = self._brief.point(cell)
            if all(np.abs(end - other).max() >= _APART for other in met):
                designs.append(self._confirmed(fresh_seeds, cell))
                if designs[-1]["meets"]:
                    met.append(end)
                    starts[:0] = [(other, 0 * miss) for other in _alternatives(end, points, misses)]
        return [one for one in designs if one["meets"]] or [min(designs, key=lambda one: one["worst_miss"])]

    def _moved(
        self,
        fresh_seeds: FreshSeeds,
        point: np.ndarray,
        miss: np.ndarray,
        points: np.ndarray,
        misses: np.ndarray,
    ) -> Values:
        """Newton's shortest steps onto the targets, with slopes from the trials nearby."""
        best = np.inf, self._brief.cell(point)
        for _ in range(_MOVES):
            move = _shortest_move(_slopes(point, points, misses), miss, point)
            cell = self._brief.cell(
                (point + move * min(_LONGEST_MOVE / (np.abs(move).max() or 1), 1)).clip(0, 1)
            )
            if not self._brief.plan.allows(cell):
                break
            point, miss = (
                self._brief.point(cell),
                self._brief.misses(self._brief.play(fresh_seeds, [cell], _FINE * self._brief.episodes)[0]),
            )
            if not np.isfinite(miss).all():
                break
            points, misses = np.vstack([points, point]), np.vstack([misses, miss])
            best = min(best, (np.abs(miss).max(), cell), key=lambda pair: pair[0])
            if best[0] < self.spec.tolerance / 2:
                break
        return best[1]

    def _confirmed(self, fresh_seeds: FreshSeeds, cell: Values) -> dict[str, Any]:
        (values,) = self._brief.play(fresh_seeds, [cell], _FRESH * self._brief.episodes)
        measured: list[dict[str, Any]] = []
        for one, own in zip(self._brief.targets, values, strict=True):
            value, low, high = one.metric.estimate(own)
            aim = {
                "player": self._brief.players[one.player].name,
                "metric": one.metric.name,
                "target": one.value,
            }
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
            "episodes": values.shape[1],
            "worst_miss": worst,
            "meets": worst <= self.spec.tolerance,
        }


def _slopes(point: np.ndarray, points: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Of each target's miss along each parameter, from the trials nearby."""
    distances = np.linalg.norm(points - point, axis=1)
    reach = max(np.sort(distances)[: 4 * len(point) + 4][-1], _APART)
    weights = 1 / (1 + (distances / reach) ** 4)[:, None]
    terms = np.column_stack([points - point, np.ones(len(points))])
    return np.linalg.lstsq(terms * weights, misses * weights)[0][:-1].T


def _alternatives(point: np.ndarray, points: np.ndarray, misses: np.ndarray) -> list[np.ndarray]:
    """Points away from a design, in the directions that change the players' scores least."""
    slopes = _slopes(point, points, misses)
    directions = np.linalg.svd(slopes)[2][min(len(slopes), len(point) - 1) :]
    return [
        (point + sign * 1.5 * _APART * way / np.abs(way).max()).clip(0, 1)
        for way in directions
        for sign in (1, -1)
    ]


def _shortest_move(slopes: np.ndarray, miss: np.ndarray, point: np.ndarray) -> np.ndarray:
    """That would cancel `miss`. A parameter that is at the end of its range, and pushed past it, stays."""
    move = -np.linalg.pinv(slopes, 0.02) @ miss
    stuck = ((point <= 0) & (move < 0)) | ((point >= 1) & (move > 0))
    return -np.linalg.pinv(slopes * ~stuck, 0.02) @ miss if stuck.any() else move
