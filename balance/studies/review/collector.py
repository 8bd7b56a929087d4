"""Playing a review's main episodes: every player at each value of one parameter, and at each preset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from balance.agents.agent import Agent, baseline
from balance.analysis import curves
from balance.analysis.review import PRESETS, Axis, Line, Peer, Profiles, with_members
from balance.caveats import Caveat
from balance.evaluation.scheduler import Query
from balance.params import Value, Values
from balance.planning.plan import Plan
from balance.players import limits
from balance.players.player import PERFECT, Player
from balance.schema import Score
from balance.seeds import sweep_seeds
from balance.studies.review.budget import Budget, Lengths
from balance.studies.review.grid import Grid, playable_value
from balance.training import panels

_REFINEMENTS, _ATTEMPTS = 3, 4
_PILOT = Budget(episodes=3, of_others=3, is_fast=False)
_SAID_BY_THE_PAGE = ("not_calibrated", "skill_not_fitted")


class Series(NamedTuple):
    """An agent, the player whose reflexes it plays with, and its number of episodes per parameter value."""

    agent: Agent
    player: Player
    episodes: int


@dataclass(frozen=True)
class Collector:
    """Plays a review's players at each value of one parameter, and at presets such as Easy and Hard.

    Episodes are cached, so asking for the same ones again plays nothing.
    """

    plan: Plan
    grid: Grid
    main: Player  # who most answers are about
    budget: Budget

    def _of(self, player: Player) -> Series:
        episodes = self.budget.episodes if player == self.main else self.budget.of_others
        return Series(self.plan.setup.agent, player, episodes)

    @property
    def _random(self) -> Series:
        return Series(baseline("random"), PERFECT, self.budget.episodes)

    @cached_property
    def profiled(self) -> list[Series]:
        """Who gets a score-against-parameter curve: each player, the perfect one, and any scripted agent."""
        game, players = self.plan.game, {player.name: player for player in (*self.plan.players, PERFECT)}
        series = list(map(self._of, players.values()))
        if game.has_scripted_player and self.plan.setup.agent.algorithm != "scripted":
            series.append(Series(game.scripted_agent(), PERFECT, self.budget.of_others))
        return series

    def _play(self, jobs: Sequence[tuple[Series, list[Values]]]) -> list[np.ndarray]:
        """Play each job (who plays, and a list of parameter settings) in one batch.

        Returns an array of episode records for each job, shaped (setting, seed).
        """
        plan = self.plan
        queries = [
            Query(
                replace(plan.setup, agent=series.agent),
                [{**series.player.limits, **plan.cell(cell)} for cell in cells],
                sweep_seeds(plan.request.seed, series.episodes),
            )
            for series, cells in jobs
        ]
        return [
            with_members(plan.game.oriented(plan.scored(each.by_cell)), query.setup.agent.turns(query.seeds))
            for query, each in zip(queries, plan.evaluator.play(queries), strict=True)
        ]

    def lines(self, jobs: Sequence[tuple[Series, list[Value]]]) -> list[Line]:
        """Play each job, and return its episodes. A job says who plays, and at which parameter values."""
        name = self.grid.param.name
        played = self._play([(series, [{name: value} for value in values]) for series, values in jobs])
        return [Line(np.array(job[1], float), records) for job, records in zip(jobs, played, strict=True)]

    def main_line(self, values: list[Value]) -> Line:
        """Play the player that the review focuses on, at these values of the parameter under review."""
        return self.lines([(self._of(self.main), values)])[0]

    def axis(self) -> Axis:
        """Describe the parameter under review: its Normal value, its presets, and which way is easier.

        If the presets do not show which way is easier, episodes are played to find out.
        """
        grid, normal = self.grid, self.plan.game.complete(self.plan.fixed)
        marks = {
            label: float(row.get(grid.param.name, grid.normal))
            for label, row in grid.presets.items()
            if label in PRESETS
            and all(name == grid.param.name or value == normal.get(name) for name, value in row.items())
        }
        return Axis(grid.param, grid.normal, self._easy_end() if grid.easy is None else grid.easy, marks)

    def _easy_end(self) -> float:
        line, random = self.lines([(each, self.grid.values) for each in (self._of(self.main), self._random)])
        scores = np.nan_to_num(line.records["score"], nan=np.nanmin(line.records["score"]))
        at = line.at(self.grid.normal)
        below, above = (
            side.mean() if side.size else scores[at].mean() for side in (scores[:at], scores[at + 1 :])
        )
        # An agent may do worse on both sides, for want of practice. Random play has no practice anywhere.
        is_peak = max(below, above) < scores[at].mean()
        at_random = curves.direction_of(*random.records["score"][[0, -1]]) if is_peak else 0
        return float(line.values[-1 if (at_random or above - below) >= 0 else 0])

    def collect(self) -> Profiles:
        """Play all players across the parameter's values and at each preset, and return the episodes.

        Some seeds are also replayed several times on Normal, to measure luck.
        """
        plan, grid, agent = self.plan, self.grid, self.plan.setup.agent
        *lines, random_line = self.lines([(each, grid.values) for each in (*self.profiled, self._random)])
        axis = self.axis()
        lines = self._refined(axis, lines)
        by_player = {
            series.player.name: line
            for series, line in zip(self.profiled, lines, strict=True)
            if series.agent is agent
        }
        presets, names = list(grid.presets.values()), [player.name for player in plan.players]
        players = [*map(self._of, plan.players), self._random]
        *at_presets, random_at_presets = self._play([(each, presets) for each in players])
        caveats = [
            caveat
            for caveat in caveats_of(plan)
            if _still_holds(caveat, agent, axis, by_player[self.main.name], by_player[PERFECT.name])
        ]
        score = plan.game.score if plan.score == "score" else Score(plan.score)
        return Profiles(
            game=plan.game,
            unit=score.unit,
            only_rises=plan.only_rises([]),
            is_timed=bool(np.isfinite(random_at_presets["seconds"]).any()),
            judged_by=plan.judged_by,
            axis=axis,
            presets=grid.presets,
            fixed=plan.fixed,
            main=self.main.name,
            calibration=plan.calibration(self.main),
            is_trained=agent.is_trained,
            panel_size=len(agent.members),
            opponent=plan.setup.opponent.name if plan.setup.opponent else "",
            caveats=caveats,
            bounds=(score.low, score.high),
            lines={name: by_player[name] for name in names},
            unlimited=by_player[PERFECT.name],
            scripted=lines[-1] if len(lines) > len(by_player) else None,
            random_line=random_line,
            at_presets=dict(zip(names, at_presets, strict=True)),
            random_at_presets=random_at_presets,
            peers=self._peers(presets),
            attempts=self._attempts(),
        )

    def _refined(self, axis: Axis, lines: list[Line]) -> list[Line]:
        """Where a score collapses between two neighbouring parameter values, play values in between."""
        lines = list(lines)
        chosen = [self.plan.players.index(self.main)] if self.budget.is_thin else range(len(lines))
        for _ in range(_REFINEMENTS):
            wanted = {at: values for at in chosen if (values := self._values_in_cliff(axis, lines[at]))}
            played = self.lines([(self.profiled[at], values) for at, values in wanted.items()])
            for at, more in zip(wanted, played, strict=True):
                lines[at] = lines[at].merged(more)
        return lines

    def _values_in_cliff(self, axis: Axis, line: Line) -> list[Value]:
        if (cliff := axis.cliff(line)) is None or cliff.is_resolved:
            return []
        inner = (float(f"{value:.4g}") for value in np.linspace(*cliff.between, 5)[1:-1])
        values = {playable_value(self.plan, axis.param, value) for value in inner}
        return sorted(value for value in values if value is not None and value not in line.values)

    def _peers(self, presets: list[Values]) -> list[Peer]:
        """Play several agents at each preset, to see whether they agree on difficulty.

        If the user named only one agent, its members play if it is an ensemble. Otherwise it is compared with
        other trained agents.
        """
        plan, own = self.plan, self.plan.setup.agent
        agents = [setup.agent for setup in plan.setups] if plan.setups[1:] else list(own.members)
        if not agents:
            finder = plan.agent_finder()
            others = [finder.as_asked(agent) for agent, _ in panels.others(finder, own)]
            agents = [own, *others[: 7 if plan.game.is_fast else 3]]
        played = self._play([(Series(agent, self.main, self.budget.of_others), presets) for agent in agents])
        return [
            Peer(agent.name, agent.algorithm, agent.training_seed, records)
            for agent, records in zip(agents, played, strict=True)
        ]

    def _attempts(self) -> dict[str, np.ndarray]:
        """Have each human-like player replay the same seeds on Normal, with new mistakes each time."""
        players = [who for who in ([self.main] if self.budget.is_thin else self.plan.players) if who.limits]
        cells: list[Values] = [{limits.ATTEMPT: attempt} if attempt else {} for attempt in range(_ATTEMPTS)]
        agent = self.plan.setup.agent.first
        played = self._play([(Series(agent, player, self.budget.levels), cells) for player in players])
        return {player.name: records for player, records in zip(players, played, strict=True)}


def pilot(plan: Plan, grid: Grid, main: Player) -> Lengths:
    """Play a few episodes per player at each parameter value in `grid`, and return their mean lengths."""
    collector = Collector(plan, grid, main, _PILOT)
    lines = collector.lines([(series, grid.values) for series in collector.profiled])
    means = [float(line.records["steps"].mean()) for line in lines]
    of_main, of_players = means[plan.players.index(main)], sum(means[: len(plan.players)])
    return Lengths(of_main, of_players - of_main, len(grid.values), sum(means) - of_players)


def caveats_of(plan: Plan) -> list[Caveat]:
    """Return the plan's warnings, except those on uncalibrated players, which the report states anyway."""
    return [caveat for caveat in plan.caveats if caveat.kind not in _SAID_BY_THE_PAGE]


def _still_holds(caveat: Caveat, agent: Agent, axis: Axis, main: Line, unlimited: Line) -> bool:
    """Return whether a warning from before the review still applies, given the episodes now played.

    Only a warning that episodes are all identical can be disproved.
    """
    if caveat.kind == "one_episode" and not (agent.sampled or agent.members or agent.kind == "random"):
        records = unlimited.records[["score", "steps"]]
        return bool((records == records[:, :1]).all())
    if "alike" in caveat.facts and caveat.facts["name"] == axis.param.name:
        records = main.records[["score", "steps"]][list(map(main.at, caveat.facts["alike"]))]
        return bool((records == records[0]).all())
    return True
