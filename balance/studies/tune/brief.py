"""A designer's targets and ranges, checked, and how far any values are from meeting them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from balance import files
from balance.analysis import metrics
from balance.analysis.metrics import Metric
from balance.errors import InputError
from balance.params import Value, Values, parse_range
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Scenario, open_scenario, prepare
from balance.players import player
from balance.studies.tune import ledger
from balance.studies.tune.request import TunePlayRequest, TuneRequest
from balance.studies.tune.space import Space

MAX_PARAMETERS, MAX_TARGETS = 12, 12


@dataclass(frozen=True)
class Target:
    player: str  # its source
    metric: Metric
    value: float

    def miss(self, measured: float) -> float:
        """Nearly the logarithm of their ratio, but defined through zero."""
        knee = abs(self.value) / 10 or 1.0
        return float(np.arcsinh(measured / knee) - np.arcsinh(self.value / knee))


class Brief:
    """A point is a cell as shares of the ranges."""

    def __init__(self, spec: TuneRequest) -> None:
        self.spec = spec
        if len(spec.targets) > MAX_TARGETS:
            raise InputError(f"Give up to {MAX_TARGETS} targets, not {len(spec.targets)}.")
        parts = [metrics.parse_target(text, "novice:score=5") for text in spec.targets]
        sources = [player.load(who or "perfect").source for who, _, _ in parts]
        choices = spec.model_dump(include={"game", "set", "score", "workers", "seed", "allow_pickle"})
        scenario = open_scenario(TunePlayRequest.of(**choices, agents=spec.agent, players=sources))
        self.targets = []
        for source, (_, measure, value) in zip(sources, parts, strict=True):
            metric = metrics.find(scenario.game, measure, scenario.score, spec.win_score)
            self.targets.append(Target(source, metric, metric.amount(value)))
        self.space = self._space(scenario)
        self._low, self._high = (
            np.array([getattr(one, end) for one in self.space.values()], float) for end in ("low", "high")
        )
        self.home = (
            Path(spec.out)
            if spec.out
            else files.RUNS / (spec.name or f"tune-{files.safe_name(scenario.game.name)}-design")
        )
        files.require_writable(self.home / ledger.FILE)
        ends = [self.cell(np.full(len(self.space), share)) for share in (0, 0.5, 1)]
        axes = {
            name: sorted({end[name] for end in ends if scenario.allows({name: end[name]})})
            for name in self.space
        }
        self.plan = prepare(scenario, {name: values for name, values in axes.items() if values})
        self.players = {one.source: one for one in self.plan.players}
        self.episodes = spec.episodes or (100 if self.plan.path == "compiled" else 24)

    def _space(self, scenario: Scenario) -> Space:
        if not 1 <= len(self.spec.params) <= MAX_PARAMETERS:
            raise InputError(f"Give from 1 to {MAX_PARAMETERS} parameters to tune: --param NAME LOW:HIGH.")
        found: Space = {}
        for name, span in self.spec.params.items():
            param = scenario.game.param(name)
            if param.name in scenario.fixed or param.name in found:
                raise InputError(f"{param.name} is given twice, to tune or to set. Keep one.")
            low, high, whole = parse_range(param, span, scenario.game.presets)
            found[param.name] = IntDistribution(low, high) if whole else FloatDistribution(low, high)
        return found

    def cell(self, point: np.ndarray) -> dict[str, Value]:
        values = (self._low + point * (self._high - self._low)).tolist()
        return {
            name: round(value)
            if isinstance(one, IntDistribution)
            else float(np.clip(float(f"{value:.4g}"), low, high))
            for (name, one), value, low, high in zip(
                self.space.items(), values, self._low, self._high, strict=True
            )
        }

    def point(self, cell: Values) -> np.ndarray:
        return (np.array([cell[name] for name in self.space], float) - self._low) / (self._high - self._low)

    def play(self, fresh_seeds: FreshSeeds, cells: Sequence[Values], episodes: int) -> np.ndarray:
        """Each target's metric, by cell, target and episode."""
        whole = [{**one.limits, **self.plan.cell(cell)} for cell in cells for one in self.players.values()]
        records = fresh_seeds.play(whole, episodes).reshape(len(cells), len(self.players), episodes)
        order = list(self.players)
        return np.stack(
            [one.metric.values(records[:, order.index(one.player)]) for one in self.targets], axis=1
        )

    def misses(self, values: np.ndarray) -> np.ndarray:
        return np.array(
            [one.miss(one.metric.estimate(own)[0]) for one, own in zip(self.targets, values, strict=True)]
        )
