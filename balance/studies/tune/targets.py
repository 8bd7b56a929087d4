"""A designer's targets and ranges, and how far any values are from meeting those targets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from balance import files
from balance.analysis import metrics
from balance.analysis.scales import Scale
from balance.analysis.targets import Target
from balance.errors import InputError
from balance.params import Value, Values, parse_range
from balance.planning.fresh_seeds import FreshSeeds
from balance.planning.plan import Scenario, open_scenario, prepare
from balance.players import player
from balance.studies.tune import store
from balance.studies.tune.request import TuneRequest

_MAX_PARAMETERS, _MAX_TARGETS = 12, 12
_Range = IntDistribution | FloatDistribution


class DesignProblem:
    """A validated request to tune game parameters: their ranges, and targets such as "novice:score=5".

    Each target is for one player, here "novice". `Target.name` holds that player's name, or the path of its
    file. In the methods, a *point* is an array that gives each parameter as a fraction of its range.
    """

    def __init__(self, request: TuneRequest) -> None:
        self.request = request
        if len(request.targets) > _MAX_TARGETS:
            raise InputError(f"Give up to {_MAX_TARGETS} targets, not {len(request.targets)}.")
        parts = [metrics.parse_target(text, "novice:score=5") for text in request.targets]
        sources = [player.load(who or "perfect").source for who, _, _ in parts]
        scenario = open_scenario(request.model_copy(update={"agents": [request.agent], "players": sources}))
        self.targets = []
        for source, (_, measure, value) in zip(sources, parts, strict=True):
            metric = metrics.find(scenario.game, measure, scenario.score, request.win_score)
            self.targets.append(Target(source, metric, metric.amount(value)))
        self.space = self._space(scenario)
        self._low = np.array([span.low for span in self.space.values()], float)
        self._high = np.array([span.high for span in self.space.values()], float)
        name = request.name or f"tune-{files.safe_name(scenario.game.name)}-design"
        self.folder = Path(request.out) if request.out else files.RUNS / name
        files.require_writable(self.folder / store.FILE)
        store.require_own(self.folder, "design-[1-9].toml", "design-10.toml")
        ends = [self.cell(np.full(len(self.space), share)) for share in (0, 0.5, 1)]
        axes = {
            name: sorted({end[name] for end in ends if scenario.allows({name: end[name]})})
            for name in self.space
        }
        self.plan = prepare(scenario, {name: values for name, values in axes.items() if values})
        self.players = {who.source: who for who in self.plan.players}
        self.episodes = request.episodes or (100 if self.plan.path == "compiled" else 24)

    def _space(self, scenario: Scenario) -> dict[str, _Range]:
        if not 1 <= len(self.request.params) <= _MAX_PARAMETERS:
            raise InputError(f"Give from 1 to {_MAX_PARAMETERS} parameters to tune: --param NAME LOW:HIGH.")
        space: dict[str, _Range] = {}
        for name, span in self.request.params.items():
            param = scenario.game.param(name)
            if param.name in scenario.fixed or param.name in space:
                raise InputError(f"{param.name} is given twice, to tune or to set. Keep one.")
            low, high, whole = parse_range(param, span, scenario.game.presets)
            space[param.name] = IntDistribution(low, high) if whole else FloatDistribution(low, high)
        return space

    def cell(self, point: np.ndarray) -> dict[str, Value]:
        """Convert `point`, which has each parameter as a fraction of its range, to rounded values."""
        values, cell = (self._low + point * (self._high - self._low)).tolist(), {}
        for (name, span), value in zip(self.space.items(), values, strict=True):
            rounded = float(np.clip(float(f"{value:.4g}"), span.low, span.high))
            cell[name] = round(value) if isinstance(span, IntDistribution) else rounded
        return cell

    def point(self, cell: Values) -> np.ndarray:
        """Convert parameter values to an array that gives each as a fraction of its range, from 0 to 1."""
        return (np.array([cell[name] for name in self.space], float) - self._low) / (self._high - self._low)

    def play(self, fresh_seeds: FreshSeeds, cells: Sequence[Values], episodes: int) -> np.ndarray:
        """Play each set of parameter values in `cells`; return metrics shaped (set, target, episode)."""
        whole = [{**who.limits, **self.plan.cell(cell)} for cell in cells for who in self.players.values()]
        records = fresh_seeds.play(whole, episodes).reshape(len(cells), len(self.players), episodes)
        by_player = dict(zip(self.players, records.swapaxes(0, 1), strict=True))
        return np.stack([target.metric.values(by_player[target.name]) for target in self.targets], axis=1)

    def misses(self, values: np.ndarray) -> np.ndarray:
        """Return the error from each target, given the measured metrics shaped (target, episode).

        The error is about log(measured / wanted), but is defined at zero and below too.
        """
        misses = []
        for target, row in zip(self.targets, values, strict=True):
            scale = Scale(abs(target.value) / 10 or 1.0)
            misses.append(scale.to(target.metric.point_estimate(row)) - scale.to(target.value))
        return np.array(misses)
