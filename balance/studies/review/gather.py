"""Playing all that a review needs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from balance import files, progress
from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.analysis.review import PRESETS, Axis, Clip, Line, Peer, ReviewData
from balance.analysis.sensitivity import Sensitivity
from balance.command_line import command_line
from balance.errors import InputError
from balance.evaluation.scheduler import Query
from balance.evaluation.setup import Setup
from balance.game.protocol import Compiled, UserCode
from balance.interactive import viewer
from balance.interactive.replay import Replay
from balance.params import Values, show
from balance.planning.plan import Plan
from balance.players import limits
from balance.players.player import PERFECT, Player
from balance.seeds import sweep_seeds
from balance.studies import level_maps
from balance.studies.review import layout, stalls
from balance.studies.review.influence import Design
from balance.studies.review.layout import Layout
from balance.training import job, launch, lookup

FINE_TUNED = files.RUNS / "fine-tuned"  # apart from runs/agents, where one would become the default
_REFINEMENTS, _ATTEMPTS = 3, 4
_CLIP_SECONDS, _CLIP_SIDE, _CLIP_FRAME_MS = 5.0, 300, 50
_PILOT_EPISODES, _MAPS = 3, 3


class Gatherer:
    def __init__(self, plan: Plan, grid: Layout, main: Player) -> None:
        self._plan, self._grid, self._main = plan, grid, main
        self._seeds, self._setup = sweep_seeds(plan.request.seed, _PILOT_EPISODES), plan.setup
        self._agent = self._setup.agent
        game, given = plan.game, [setup.agent for setup in plan.setups]
        has_bot = game.has_scripted_player and self._agent.algorithm != "scripted"
        self._bot = game.scripted_agent() if has_bot else None
        most = 7 if isinstance(game, Compiled) else 3
        self._peers = given if given[1:] else [self._agent, *lookup.peers(game, self._agent)[:most]]

    def _play(self, jobs: list[tuple[Agent, Player, list[Values]]]) -> list[np.ndarray]:
        """For each job, records by cell and seed."""
        plan, queries = self._plan, []
        for agent, player, cells in jobs:
            limited = [{**player.limits, **plan.cell(cell)} for cell in cells]
            queries.append(Query(replace(self._setup, agent=agent), limited, self._seeds))
        return [plan.scored(episodes.by_cell) for episodes in plan.evaluator.play(queries)]

    def _lines(self, who: list[tuple[Agent, Player]], values: list[list[layout.Value]]) -> list[Line]:
        name = self._grid.param.name
        played = self._play(
            [(*pair, [{name: value} for value in own]) for pair, own in zip(who, values, strict=True)]
        )
        return [Line(np.array(own, float), records) for own, records in zip(values, played, strict=True)]

    @property
    def _who(self) -> list[tuple[Agent, Player]]:
        """Whose profiles are played: each player's, the perfect one's always, and the scripted player's."""
        players = {one.name: one for one in (*self._plan.players, PERFECT)}.values()
        return [(self._agent, one) for one in players] + ([(self._bot, PERFECT)] if self._bot else [])

    def steps_per_episode(self) -> float:
        """Over all that is played on one seed. From the first few, which are then not played again."""
        cells: list[Values] = [{self._grid.param.name: value} for value in self._grid.values]
        pilot = self._play([(*pair, cells) for pair in self._who])
        each = {
            player.name: float(own["steps"].mean())
            for (_, player), own in reversed(list(zip(self._who, pilot, strict=True)))
        }
        profiles = sum(float(own["steps"].mean()) for own in pilot) * (len(cells) + 3)
        attempts = _ATTEMPTS * sum(each[one.name] for one in self._plan.players if one.limits)
        return profiles + attempts + len(self._grid.presets) * (len(self._peers) - 1) * each[self._main.name]

    def evidence(self, design: Design, sensitivity: Sensitivity, episodes: int) -> ReviewData:
        self._seeds = sweep_seeds(self._plan.request.seed, episodes)
        plan, grid, who = self._plan, self._grid, self._who
        lines = self._lines(who, [grid.values] * len(who))
        axis = self._axis(lines[[player for _, player in who].index(self._main)])
        lines = self._refined(axis, who, lines)
        scripted = lines.pop() if self._bot else None
        by_name = {player.name: line for (_, player), line in zip(who, lines, strict=False)}

        presets, limited = list(grid.presets.values()), [one for one in plan.players if one.limits]
        again: list[Values] = [{limits.ATTEMPT: attempt} if attempt else {} for attempt in range(_ATTEMPTS)]
        played = iter(
            self._play(
                [(self._agent, player, presets) for player in plan.players]
                + [(self._agent, player, again) for player in limited]
                + [(baseline("random"), PERFECT, presets)]
            )
        )
        at_presets = {player.name: next(played) for player in plan.players}
        attempts = {player.name: next(played) for player in limited}
        others = self._play([(agent, self._main, presets) for agent in self._peers[1:]])
        peers = zip(self._peers, [at_presets[self._main.name], *others], strict=True)
        stale = plan.game.caveats(design.ranges) if isinstance(plan.game, UserCode) else []
        return ReviewData(
            game=plan.game,
            unit=plan.game.score.unit if plan.score == "score" else plan.score,
            only_rises=plan.only_rises([]),
            axis=axis,
            presets=grid.presets,
            main=self._main.name,
            calibration=plan.calibration(self._main),
            at_presets=at_presets,
            lines={player.name: by_name[player.name] for player in plan.players},
            unlimited=by_name[PERFECT.name],
            scripted=scripted,
            chance=self._lines([(baseline("random"), PERFECT)], [grid.values])[0],
            chance_at_presets=next(played),
            is_trained=self._agent.kind in ("network", "pickled"),
            peers=[
                Peer(agent.name, agent.algorithm, agent.training_seed, records) for agent, records in peers
            ],
            attempts=attempts,
            sensitivity=sensitivity,
            ranges=design.ranges,
            untested=design.untested,
            stale=[name for name in design.ranges if any(name == caveat.facts["name"] for caveat in stale)],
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
            scores, at = (
                np.nan_to_num(line.records["score"], nan=np.nanmin(line.records["score"])),
                line.at(grid.normal),
            )
            below, above = (
                part.mean() if part.size else scores[at].mean() for part in (scores[:at], scores[at + 1 :])
            )
            easy = float(line.values[-1 if above >= below else 0])
        return Axis(grid.param, grid.normal, easy, marks)

    def _refined(self, axis: Axis, who: list[tuple[Agent, Player]], lines: list[Line]) -> list[Line]:
        """Play more values wherever a fall lies between two, until it is spread over several."""
        for _ in range(_REFINEMENTS):
            wanted = {}
            for at, line in enumerate(lines):
                if (cliff := axis.cliff(line)) and not cliff.is_resolved:
                    inner = (float(f"{value:.4g}") for value in np.linspace(*cliff.between, 5)[1:-1])
                    values = {layout.playable(self._plan, axis.param, value) for value in inner}
                    wanted[at] = sorted(
                        value for value in values if value is not None and value not in line.values
                    )
            wanted = {at: values for at, values in wanted.items() if values}
            for at, more in zip(
                wanted, self._lines([who[at] for at in wanted], list(wanted.values())), strict=True
            ):
                lines[at] = lines[at].merged(more)
        return lines

    def add_replays(self, found: ReviewData) -> None:
        records = found.at_presets[self._main.name][found.normal]
        won = self._plan.game.won(records["cause"])
        merit = np.where(won, -1, 1) * records["steps"]  # a quick win is better, and so is a slow loss
        order = [at for at in np.lexsort((merit, records["score"])) if np.isfinite(records["score"][at])]
        cell = {**self._main.limits, **self._plan.fixed}
        for title, at in (
            {"A typical game": order[len(order) // 2], "The worst game": order[0]}.items() if order else ()
        ):
            replay = Replay(self._setup, cell, int(self._seeds[at]))
            end = replay.seconds_of(records[at])
            try:
                gif = viewer.gif(
                    replay, max(end - _CLIP_SECONDS, 0.0), end + 1, 1.0, _CLIP_SIDE, _CLIP_FRAME_MS
                )
            except InputError as error:
                found.no_clips = str(error)
                break
            who = {"agent": self._agent.source, "player": self._main.source, "seed": replay.seed}
            opponent = self._setup.opponent and self._setup.opponent.source
            command = command_line(
                "watch", **self._plan.game.arguments, **who, set=self._plan.fixed, opponent=opponent
            )
            found.clips.append(Clip(title, records[at], replay.seed, gif, command))
        found.maps = level_maps.hardest(
            self._setup, f"The {self._main.name} player", [cell], records[None], self._seeds, _MAPS
        )
        found.opponent = self._setup.opponent.name if self._setup.opponent else ""
        found.stalls_checked = stalls.unknowable(self._setup)
        if not found.stalls_checked:
            usual = found.on_normal(found.unlimited)
            found.stall, errors = stalls.worst(
                self._setup, limits.of_game(self._plan.fixed), usual, self._seeds
            )
            if errors and not found.stall:
                found.stalls_checked = (
                    f"the game failed when its episodes were played again, with {errors[0]}"
                )

    def add_fine_tuned(self, found: ReviewData) -> None:
        """At the value nearest Normal where the agent collapses, if there is one."""
        values = found.unlimited.values[found.collapses(found.unlimited)]
        if not len(values):
            progress.listener().say("The agent collapses at no value, so there is nothing to fine-tune.")
            return
        param, game = found.axis.param, self._plan.game
        value = layout.playable(self._plan, param, values[np.abs(values - found.axis.normal).argmin()])
        assert value is not None
        progress.listener().say(f"Fine-tuning the agent at {param.name} = {show(value)}.")
        manifest = folder.read_manifest(folder_of(self._setup))
        new = job.fine_tuning(
            game, manifest, self._agent, {**limits.of_game(self._plan.fixed), param.name: value}, FINE_TUNED
        )
        launch.train_all([new], workers=1)
        tuned = lookup.AgentFinder(game).in_folder(new.folder, "fine-tuned")
        (found.tuned,) = self._lines([(tuned, PERFECT)], [[value]])


def folder_of(setup: Setup) -> Path:
    """Of an agent that was trained here."""
    shipped = lookup.shipped_folder(setup.game, setup.agent.algorithm)
    return shipped if setup.agent.source == shipped.name else Path(setup.agent.source)


def require_tunable(setup: Setup) -> None:
    agent = setup.agent
    if (
        not (agent.recipe and agent.network)
        or stalls.unknowable(setup)
        or any(one.image for one in agent.network.encoders)
    ):
        raise InputError(
            f"The agent {agent.name} cannot be fine-tuned: that needs one that `balance train` made, with "
            "the game's own reward terms, and that sees no pictures. Leave out --fine-tune."
        )
