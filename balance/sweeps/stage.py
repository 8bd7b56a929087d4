"""A game, its agents and its players, loaded and checked: what every command that plays starts from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from balance import progress
from balance.builtin.definition import Definition
from balance.cluster import pool, remote
from balance.errors import InputError, pick, shorten
from balance.evaluation import games, paths
from balance.evaluation.games import AnyGame
from balance.evaluation.general import Setup
from balance.params import Value, Values, show_all
from balance.players import dynamics, limits, player
from balance.players.player import Player
from balance.sweeps import agent_checks
from balance.sweeps.game_checks import GameChecks
from balance.sweeps.series import Series
from balance.sweeps.spec import Playing
from balance.sweeps.suspicion import Suspicion
from balance.training import lookup

PATHS = ("compiled", "general")

Axes = Mapping[str, Sequence[Value]]


@dataclass(frozen=True)
class Opening:
    """What can be known without an agent, so that bad input is refused before any is trained."""

    spec: Playing
    game: AnyGame
    fixed: Values
    players: list[Player]
    score: str  # the field of an episode's record that counts as its score

    @property
    def sampled(self) -> bool:
        return self.spec.actions.strip().casefold() == "sampled"

    def allows(self, changes: Values) -> bool:
        """Whether values that are each in bounds fit together."""
        return not (
            isinstance(self.game, Definition)
            and self.game.conflict({**self.game.normal, **self.fixed, **changes})
        )

    def cell(self, changes: Values) -> Values:
        cell = {**self.fixed, **changes}
        if isinstance(self.game, Definition) and (reason := self.game.conflict(self.game.normal | cell)):
            raise InputError(f"At {show_all(cell)}: {reason}")
        return cell


@dataclass(frozen=True)
class Stage(Opening):
    setups: list[Setup]  # one for each agent
    path: str
    suspicions: list[Suspicion]  # the gravest first

    def scored(self, records: np.ndarray) -> np.ndarray:
        """A copy whose `score` is the field that counts as one."""
        copy = records.copy()
        copy["score"] = np.where(np.isnan(records["score"]), np.nan, records[self.score])
        return copy

    def standing(self, player: Player, changed: bool = False) -> str:
        """Of a player's calibration, in words; empty for the perfect player."""
        caveat = player.caveat(self.game.name, [setup.agent.digest for setup in self.setups], changed)
        fit = player.calibration
        return caveat or (f"calibrated to {fit.games_played:,} games in {fit.playtest}" if fit else "")

    def only_rises(self, played: Sequence[Series]) -> bool:
        """Whether a capped episode would have scored at least what it did."""
        if not isinstance(self.game, Definition):
            return not any(series.fell.any() for series in played)
        return self.game.score.only_rises if self.score == "score" else self.score in ("steps", "seconds")


def open_game(spec: Playing) -> Opening:
    pick("kind of actions", spec.actions, ("deterministic", "sampled"))
    players = player.load_all(spec.players)
    pool.require_workers(spec.workers, is_local=spec.ray_address is None)
    if spec.ray_address:
        remote.require_reachable(spec.ray_address)
    game = games.load(spec.game, spec.score)
    if _path(spec) == "compiled" and not isinstance(game, Definition):
        raise InputError("Only built-in games have a compiled path. Leave out --path.")
    lookup.require_opposable(game, spec.opponent)
    fixed = limits.checked(game, spec.set)
    if len(fixed) < len(spec.set):
        raise InputError("A parameter is given twice. Give each once.")
    return Opening(spec, game, fixed, players, _score_field(game, spec.score))


def prepare(opening: Opening, axes: Axes) -> Stage:
    """`axes` has the values that will be played of each parameter, in order."""
    spec, fixed, players = opening.spec, limits.of_game(opening.fixed), opening.players
    own_axes = limits.of_game(axes)
    limits_change = len(own_axes) < len(axes) or len(fixed) < len(opening.fixed)
    limited = limits_change or any(one.limits for one in players)
    game = games.settled(opening.game, fixed)
    if limited:
        games.require_real_time(game)
    max_steps = spec.max_steps or game.max_steps
    checks = (
        None if isinstance(game, Definition) else GameChecks(game, own_axes, fixed, max_steps, spec.timeout)
    )
    options = (opening.sampled, spec.allow_pickle, players, fixed)
    agents = lookup.resolve(game, spec.agents, *options)  # late: it may train one
    opponent = lookup.opponent_of(game, spec.opponent, agents, *options)
    setups = [Setup(game, agent, max_steps, spec.timeout, opponent) for agent in agents]
    uncompiled = [
        one.name
        for setup in setups
        if not paths.compiles(setup)
        for one in setup.agents
        if not isinstance(game, Definition) or not one.compiles
    ]
    if _path(spec) == "compiled" and uncompiled:
        raise InputError(f"The agent {uncompiled[0]} cannot run on the compiled path. Leave out --path.")
    agent_checks.require_playable(setups, fixed | {name: values[0] for name, values in own_axes.items()})

    for agent in agents:
        progress.listener().say(f"Agent {agent.name}: {agent.origin}.")
    if opponent:
        progress.listener().say(f"Opponent {opponent.name}: {opponent.origin}.")
    incompetent = agent_checks.incompetence(setups)
    suspicions = incompetent + (checks.suspicions(agents) if checks else [])
    suspicions += [Suspicion(warning) for agent in agents for warning in agent.warnings]
    suspicions += _unsolvable(game, own_axes, fixed)
    if isinstance(game, Definition) and game.level and game.level.name in own_axes:
        suspicions += agent_checks.outplayed(setups, own_axes[game.level.name], fixed)
    suspicions += agent_checks.limits(setups, own_axes, fixed)
    suspicions += [] if incompetent else agent_checks.overwhelmed(setups, players)
    suspicions += _blind_spots(game) if limited else []
    suspicions += _uncalibrated(game, players, [agent.digest for agent in agents], limits_change)
    path = _path(spec) or ("general" if uncompiled else "compiled")
    return Stage(spec, game, opening.fixed, players, opening.score, setups, path, suspicions)


def _path(spec: Playing) -> str | None:
    return pick("evaluation path", spec.path, PATHS) if spec.path else None


def _score_field(game: AnyGame, given: str | None) -> str:
    if given is None or not isinstance(game, Definition):
        return "score"
    return pick(
        f"score of {game.name}", given.removeprefix("info."), ("score", "steps", "seconds", *game.metrics)
    )


def _unsolvable(game: AnyGame, axes: Axes, fixed: Values) -> list[Suspicion]:
    if not isinstance(game, Definition) or not game.level or not (search := game.level.format.search):
        return []
    name = game.level.name
    levels = [
        level
        for cell in [{name: one} for one in axes.get(name, ())] or [dict(fixed)]
        for level in game.levels_in(cell)
    ]
    stuck = shorten(", ".join(level.name for level in levels if search(level.rows) is None), 200)
    return [Suspicion(f"An exact search finds that a player alone cannot solve: {stuck}.")] if stuck else []


def _blind_spots(game: AnyGame) -> list[Suspicion]:
    if isinstance(game, Definition) or dynamics.foreseeable(game.spaces) or math.isnan(game.step_seconds):
        return []
    text = (
        f"The observations of {game.name} are pictures, categories or too many numbers to forecast, so a "
        "limited player acts on what it saw a reaction time ago, where a person would anticipate, and "
        "noise_ms does nothing. Use an agent trained under the limits: balance train --player."
    )
    return [Suspicion(text)]


def _uncalibrated(game: AnyGame, players: list[Player], digests: list[str], changed: bool) -> list[Suspicion]:
    names: dict[str, list[str]] = {}
    for one in players:
        names.setdefault(one.caveat(game.name, digests, changed), []).append(one.name)
    found = []
    for caveat, who in names.items():
        subject = f"players {', '.join(who[:-1])} and {who[-1]} are" if who[1:] else f"player {who[0]} is"
        text = (
            f"The {subject} {caveat}. Such scores show trends, not what your own players will score; "
            "`balance calibrate` fits a player to a playtest."
        )
        found += [Suspicion(text, of_calibration=True)] if caveat else []
    return found
