"""Playing the episodes of a review."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from balance import files, progress
from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.analysis.review import PRESETS, Axis, Clip, Line, Peer, ReviewData, with_members
from balance.analysis.sensitivity import Sensitivity
from balance.command_line import command_line
from balance.errors import InputError
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.game.protocol import UserCode
from balance.interactive import viewer
from balance.interactive.replay import Replay
from balance.params import Value, Values, show
from balance.planning.plan import Plan
from balance.players import limits
from balance.players.player import PERFECT, Player
from balance.schema import Score
from balance.seeds import sweep_seeds
from balance.studies import level_maps
from balance.studies.review import stalls
from balance.studies.review.grid import Grid, playable_value
from balance.studies.review.influence import SensitivityDesign
from balance.training import job, launch, lookup, panels

_FINE_TUNED = files.RUNS / "fine-tuned"  # apart from runs/agents, where one would become the default
_REFINEMENTS, _ATTEMPTS = 3, 4
_CLIP_SECONDS, _CLIP_SIDE, _FRAME_MS = 5.0, 300, 50
_PILOT_EPISODES, _MAPS = 3, 3


class Collector:
    """Plays the profiles, presets and replays of a review. `main` is the player that most are about."""

    def __init__(self, plan: Plan, grid: Grid, main: Player) -> None:
        self._plan, self._grid, self._main = plan, grid, main
        self._seeds, self._setup = sweep_seeds(plan.request.seed, _PILOT_EPISODES), plan.setup
        self._agent = self._setup.agent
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

    def _others(self) -> list[Agent]:
        finder = self._plan.agent_finder()
        return [finder.as_asked(agent) for agent, _ in panels.others(finder, self._agent)]

    def _play(self, jobs: list[tuple[Agent, Player, list[Values]]]) -> list[np.ndarray]:
        """For each job, records by cell and seed."""
        plan, queries = self._plan, []
        for agent, player, cells in jobs:
            limited = [{**player.limits, **plan.cell(cell)} for cell in cells]
            queries.append(Query(replace(self._setup, agent=agent), limited, self._seeds))
        played = zip(queries, plan.evaluator.play(queries), strict=True)
        return [
            with_members(plan.scored(each.by_cell), query.setup.agent.turns(self._seeds))
            for query, each in played
        ]

    def _lines(self, who: list[tuple[Agent, Player]], values: list[list[Value]]) -> list[Line]:
        name = self._grid.param.name
        rows: list[list[Values]] = [[{name: value} for value in row] for row in values]
        played = self._play([(*pair, cells) for pair, cells in zip(who, rows, strict=True)])
        return [Line(np.array(row, float), records) for row, records in zip(values, played, strict=True)]

    def steps_per_seed(self) -> float:
        """Estimate the steps that the review takes for each seed, from the first few, which are stored."""
        cells: list[Values] = [{self._grid.param.name: value} for value in self._grid.values]
        pilot = self._play([(*pair, cells) for pair in self._profiled])
        means = [float(records["steps"].mean()) for records in pilot]
        steps: dict[str, float] = {}
        for (_, player), mean in zip(self._profiled, means, strict=True):
            steps.setdefault(player.name, mean)  # the agent's, not the scripted player's
        attempts = _ATTEMPTS * sum(steps[player.name] for player in self._plan.players if player.limits)
        peers = (
            len(self._grid.presets) * (len(self._peers) - (not self._agent.members)) * steps[self._main.name]
        )
        return sum(means) * (len(cells) + 3) + attempts + peers

    def collect(self, design: SensitivityDesign, sensitivity: Sensitivity, episodes: int) -> ReviewData:
        """Play the profiles, the presets and repeated attempts at Normal, and return their records."""
        self._seeds = sweep_seeds(self._plan.request.seed, episodes)
        plan, grid, who, random = self._plan, self._grid, self._profiled, baseline("random")
        lines = self._lines(who, [grid.values] * len(who))
        axis = self._axis(lines[[player for _, player in who].index(self._main)])
        self._refine(axis, lines)
        scripted = lines.pop() if self._bot else None
        by_name = {player.name: line for (_, player), line in zip(who, lines, strict=False)}

        presets, limited = list(grid.presets.values()), [player for player in plan.players if player.limits]
        again: list[Values] = [{limits.ATTEMPT: attempt} if attempt else {} for attempt in range(_ATTEMPTS)]
        jobs = [(self._agent, player, presets) for player in plan.players]
        jobs += [(self._agent.first, player, again) for player in limited]
        played = iter(self._play([*jobs, (random, PERFECT, presets)]))
        at_presets = {player.name: next(played) for player in plan.players}
        attempts = {player.name: next(played) for player in limited}
        peers = zip(
            self._peers, self._play([(agent, self._main, presets) for agent in self._peers]), strict=True
        )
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
            main=self._main.name,
            calibration=plan.calibration(self._main),
            at_presets=at_presets,
            lines={player.name: by_name[player.name] for player in plan.players},
            unlimited=by_name[PERFECT.name],
            scripted=scripted,
            chance=self._lines([(random, PERFECT)], [grid.values])[0],
            chance_at_presets=next(played),
            is_trained=self._agent.is_trained,
            peers=[Peer(agent.name, agent.algorithm, agent.training_seed, rows) for agent, rows in peers],
            attempts=attempts,
            sensitivity=sensitivity,
            ranges=design.ranges,
            untested=design.untested,
            stale=[name for name in design.ranges if name in doubted],
            opponent=self._setup.opponent.name if self._setup.opponent else "",
            panel_size=len(self._agent.members),
            is_incompetent=plan.is_disqualified,
        )

    def _axis(self, line: Line) -> Axis:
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
            easy = float(line.values[-1 if above >= below else 0])
        return Axis(grid.param, grid.normal, easy, marks)

    def _refine(self, axis: Axis, lines: list[Line]) -> None:
        """Add values to each line whose cliff lies between two, until it is spread over several."""
        for _ in range(_REFINEMENTS):
            wanted = {}
            for at, line in enumerate(lines):
                if (cliff := axis.cliff(line)) and not cliff.is_resolved:
                    inner = (float(f"{value:.4g}") for value in np.linspace(*cliff.between, 5)[1:-1])
                    values = {playable_value(self._plan, axis.param, value) for value in inner}
                    if new := [value for value in values if value is not None and value not in line.values]:
                        wanted[at] = sorted(new)
            played = self._lines([self._profiled[at] for at in wanted], list(wanted.values()))
            for at, more in zip(wanted, played, strict=True):
                lines[at] = lines[at].merged(more)

    def add_replays(self, data: ReviewData) -> None:
        """Play some episodes again, for the clips, the maps and the check for stalls."""
        plan, setup, seeds = self._plan, self._setup, self._seeds
        records, cell = data.at_presets[self._main.name][data.normal], {**self._main.limits, **plan.fixed}
        # A quick win is better, and so is a slow loss.
        merit = np.where(plan.game.won(records["cause"]), -1, 1) * records["steps"]
        order = [at for at in np.lexsort((merit, records["score"])) if np.isfinite(records["score"][at])]
        for is_worst, at in ((False, order[len(order) // 2]), (True, order[0])) if order else ():
            replay = Replay(setup, cell, int(seeds[at]))
            end = replay.seconds_of(records[at])
            try:
                gif = viewer.gif(replay, max(end - _CLIP_SECONDS, 0.0), end + 1, 1.0, _CLIP_SIDE, _FRAME_MS)
            except InputError as error:
                data.drawing_error = str(error)
                break
            who = {
                "agent": self._agent.in_episode(replay.seed, False).source,
                "player": self._main.source,
                "seed": replay.seed,
            }
            opponent = setup.opponent and setup.opponent.source
            command = command_line("watch", **plan.game.arguments, **who, set=plan.fixed, opponent=opponent)
            data.clips.append(Clip(is_worst, records[at], replay.seed, gif, command))
        data.maps = level_maps.hardest(
            setup, f"The {self._main.name} player", [cell], records[None], seeds, _MAPS
        )
        usual = data.on_normal(data.unlimited)
        first, own = replace(setup, agent=self._agent.first), self._agent.turns(seeds) == 0
        data.stall, data.stalls_unchecked = stalls.worst(
            first, limits.of_game(plan.fixed), usual[own], seeds[own]
        )

    def add_fine_tuned(self, data: ReviewData) -> None:
        """Fine-tune the agent at the value nearest Normal where it collapses, if any, and play it there."""
        values = data.unlimited.values[data.collapses(data.unlimited)]
        if not len(values):
            progress.listener().say("The agent collapses at no value, so there is nothing to fine-tune.")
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
