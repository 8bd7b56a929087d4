"""Playing the episodes of a review."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from balance import files, progress
from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.analysis import curves
from balance.analysis.difficulty import Outcomes
from balance.analysis.review import PRESETS, Axis, Line, Peer, ReviewData, with_members
from balance.analysis.sensitivity import Sensitivity
from balance.analysis.targets import Target
from balance.errors import InputError
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.game.protocol import UserCode
from balance.params import Value, Values, show
from balance.planning.plan import Plan
from balance.players import limits
from balance.players.player import PERFECT, Player
from balance.schema import Score
from balance.seeds import sweep_seeds
from balance.studies.review import stalls, widening
from balance.studies.review.budget import Budget, Lengths
from balance.studies.review.grid import Grid, playable_value
from balance.studies.review.influence import SensitivityDesign
from balance.training import job, launch, lookup, panels

_FINE_TUNED = files.RUNS / "fine-tuned"  # apart from runs/agents, where one would become the default
_REFINEMENTS, _ATTEMPTS = 3, 4
_PILOT_EPISODES = 3

_Job = tuple[Agent, Player, list[Values]]


class Collector:
    """Plays the profiles and presets of a review. `main` is the player that most are about."""

    _budget: Budget

    def __init__(self, plan: Plan, grid: Grid, main: Player) -> None:
        self._plan, self._grid, self._main = plan, grid, main
        self._setup, self._agent, self._random = plan.setup, plan.setup.agent, replace(baseline("random"))
        game, agents = plan.game, [setup.agent for setup in plan.setups]
        has_bot = game.has_scripted_player and self._agent.algorithm != "scripted"
        self._bot = game.scripted_agent() if has_bot else None
        most = 7 if game.is_fast else 3
        self._peers = (
            agents if agents[1:] else list(self._agent.members) or [self._agent, *self._others()[:most]]
        )
        # A profile is played for each player, always for the perfect one, and for the scripted player.
        players = {player.name: player for player in (*plan.players, PERFECT)}.values()
        self._profiled = [(self._agent, player) for player in players]
        self._profiled += [(self._bot, PERFECT)] if self._bot else []
        self._main_line = [player for _, player in self._profiled].index(main)

    def _others(self) -> list[Agent]:
        finder = self._plan.agent_finder()
        return [finder.as_asked(agent) for agent, _ in panels.others(finder, self._agent)]

    def _play(self, jobs: list[_Job], episodes: int | None = None) -> list[np.ndarray]:
        """For each job, records by cell and seed. Unless given, the budget says how many."""
        plan, queries = self._plan, []
        for agent, player, cells in jobs:
            is_main = (agent is self._agent and player == self._main) or agent is self._random
            count = episodes or (self._budget.episodes if is_main else self._budget.of_others)
            limited = [{**player.limits, **plan.cell(cell)} for cell in cells]
            queries.append(
                Query(replace(self._setup, agent=agent), limited, sweep_seeds(plan.request.seed, count))
            )
        played = zip(queries, plan.evaluator.play(queries), strict=True)
        return [
            with_members(plan.game.oriented(plan.scored(each.by_cell)), query.setup.agent.turns(query.seeds))
            for query, each in played
        ]

    def _lines(self, who: list[tuple[Agent, Player]], values: list[list[Value]]) -> list[Line]:
        name = self._grid.param.name
        rows: list[list[Values]] = [[{name: value} for value in row] for row in values]
        played = self._play([(*pair, cells) for pair, cells in zip(who, rows, strict=True)])
        return [Line(np.array(row, float), records) for row, records in zip(values, played, strict=True)]

    def pilot(self) -> Lengths:
        """Play the first few seeds of each profile, which are stored, and return how long they were."""
        cells: list[Values] = [{self._grid.param.name: value} for value in self._grid.values]
        played = self._play([(*pair, cells) for pair in self._profiled], _PILOT_EPISODES)
        means = [float(records["steps"].mean()) for records in played]
        main, of_players = means[self._main_line], sum(means[: len(self._plan.players)])
        return Lengths(main, of_players - main, len(cells), sum(means) - of_players)

    def main_outcomes(self, budget: Budget) -> Outcomes:
        """Play the main player's profile, which is stored, and return how its episodes ended."""
        self._budget = budget
        (line,) = self._lines([self._profiled[self._main_line]], [self._grid.values])
        return self._plan.outcomes(line.records)

    def widen(self, targets: Sequence[Target], budget: Budget) -> None:
        """Add values past the ends of the grid, if the main player needs them to meet the targets."""
        self._budget, grid, main = budget, self._grid, self._profiled[self._main_line]
        line, chance = self._lines([main, (self._random, PERFECT)], [grid.values] * 2)
        self._grid = replace(grid, easy=(axis := self._axis(line, chance)).easy)
        more = widening.further_values(
            self._plan, axis, line, targets, lambda at: self._lines([main], [[at]])[0]
        )
        self._grid = replace(self._grid, values=sorted([*grid.values, *more]))

    def collect(self, design: SensitivityDesign, sensitivity: Sensitivity, budget: Budget) -> ReviewData:
        """Play the profiles, the presets and repeated attempts at Normal, and return their records."""
        self._budget, plan, grid, who, random = budget, self._plan, self._grid, self._profiled, self._random
        *lines, chance = self._lines([*who, (random, PERFECT)], [grid.values] * (len(who) + 1))
        axis = self._axis(lines[self._main_line], chance)
        self._refine(axis, lines)
        scripted = lines.pop() if self._bot else None
        by_name = {player.name: line for (_, player), line in zip(who, lines, strict=False)}

        presets = list(grid.presets.values())
        jobs = [(self._agent, player, presets) for player in plan.players]
        jobs += [(agent, self._main, presets) for agent in self._peers]
        *played, chance_at_presets = self._play([*jobs, (random, PERFECT, presets)])
        at_presets = {player.name: records for player, records in zip(plan.players, played, strict=False)}
        peers = zip(
            self._peers, (rows[:, : budget.of_others] for rows in played[len(at_presets) :]), strict=True
        )
        limited = [player for player in ([self._main] if budget.is_thin else plan.players) if player.limits]
        again: list[Values] = [{limits.ATTEMPT: attempt} if attempt else {} for attempt in range(_ATTEMPTS)]
        attempts = self._play([(self._agent.first, player, again) for player in limited], budget.levels)
        caveats = plan.game.caveats(design.ranges) if isinstance(plan.game, UserCode) else []
        doubted = {caveat.facts.get("name") for caveat in caveats}
        score = plan.game.score if plan.score == "score" else Score(plan.score)
        return ReviewData(
            game=plan.game,
            unit=score.unit,
            bounds=(score.low, score.high),
            only_rises=plan.only_rises([]),
            axis=axis,
            presets=grid.presets,
            fixed=plan.fixed,
            main=self._main.name,
            calibration=plan.calibration(self._main),
            at_presets=at_presets,
            lines={player.name: by_name[player.name] for player in plan.players},
            unlimited=by_name[PERFECT.name],
            scripted=scripted,
            chance=chance,
            chance_at_presets=chance_at_presets,
            is_trained=self._agent.is_trained,
            peers=[Peer(agent.name, agent.algorithm, agent.training_seed, rows) for agent, rows in peers],
            attempts={player.name: records for player, records in zip(limited, attempts, strict=True)},
            sensitivity=sensitivity,
            ranges=design.ranges,
            untested=design.untested,
            stale=[name for name in design.ranges if name in doubted],
            opponent=self._setup.opponent.name if self._setup.opponent else "",
            panel_size=len(self._agent.members),
            outcomes=plan.outcomes,
            judged_by=plan.judged_by,
            doubted_players=[who.name for who in plan.players if plan.doubts(who.name)],
        )

    def _axis(self, line: Line, chance: Line) -> Axis:
        grid, normal = self._grid, self._plan.game.complete(self._plan.fixed)
        marks = {
            label: float(row.get(grid.param.name, grid.normal))
            for label, row in grid.presets.items()
            if label in PRESETS
            and all(name == grid.param.name or value == normal.get(name) for name, value in row.items())
        }
        easy = grid.easy
        if easy is None:
            scores = np.nan_to_num(line.records["score"], nan=np.nanmin(line.records["score"]))
            at = line.at(grid.normal)
            sides = scores[:at], scores[at + 1 :]
            below, above = (side.mean() if side.size else scores[at].mean() for side in sides)
            # An agent may do worse on both sides, for want of practice. Random play has none anywhere.
            is_peak = max(below, above) < scores[at].mean()
            by_chance = curves.direction_of(*chance.records["score"][[0, -1]]) if is_peak else 0
            easy = float(line.values[-1 if (by_chance or above - below) >= 0 else 0])
        return Axis(grid.param, grid.normal, easy, marks)

    def _refine(self, axis: Axis, lines: list[Line]) -> None:
        """Add values to each line whose cliff lies between two, until it is spread over several."""
        for _ in range(_REFINEMENTS):
            wanted = {}
            for at, line in enumerate(lines):
                is_skipped = self._budget.is_thin and at != self._main_line
                if not is_skipped and (cliff := axis.cliff(line)) and not cliff.is_resolved:
                    inner = (float(f"{value:.4g}") for value in np.linspace(*cliff.between, 5)[1:-1])
                    values = {playable_value(self._plan, axis.param, value) for value in inner}
                    if new := [value for value in values if value is not None and value not in line.values]:
                        wanted[at] = sorted(new)
            played = self._lines([self._profiled[at] for at in wanted], list(wanted.values()))
            for at, more in zip(wanted, played, strict=True):
                lines[at] = lines[at].merged(more)

    def add_fine_tuned(self, data: ReviewData) -> None:
        """Fine-tune the agent at the value nearest Normal where it loses its lead, and play it there."""
        values = data.unlimited.values[data.loses_lead(data.unlimited)]
        if not len(values):
            progress.listener().say(
                "The agent loses its lead over random play at no value, so there is nothing to fine-tune."
            )
            return
        param, game = data.axis.param, self._plan.game
        value = playable_value(self._plan, param, values[np.abs(values - data.axis.normal).argmin()])
        assert value is not None
        progress.listener().say(f"Fine-tuning the agent at {param.name} = {show(value)}.")
        agent = self._agent.first
        manifest = folder.read_manifest(self._plan.agent_finder().folder_of(agent) or Path(agent.source))
        changes = {**limits.of_game(self._plan.fixed), param.name: value}
        training = job.fine_tuning(game, manifest, agent, changes, _FINE_TUNED)
        launch.train_all([training], self._plan.request.workers if training.is_timed else 1)
        tuned = lookup.AgentFinder(game).in_folder(training.folder, "fine-tuned")
        (data.tuned,) = self._lines([(tuned, PERFECT)], [[value]])


def require_tunable(setup: Setup) -> None:
    """Raise InputError unless the agent can be fine-tuned."""
    agent, network = setup.agent.first, setup.agent.first.network
    if (
        not network
        or stalls.why_uncheckable(replace(setup, agent=agent))
        or any(encoder.image for encoder in network.encoders)
    ):
        raise InputError(
            f"The agent {agent.name} cannot be fine-tuned: that needs one that `balance train` made, with "
            "the game's own reward terms, and that sees no pictures. Leave out --fine-tune."
        )
