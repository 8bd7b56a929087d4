"""What every command does before it plays: load the game and players, then find and check the agents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from balance import kinds, progress
from balance.agents.agent import AUTO, PANEL, Agent
from balance.analysis import metrics, support
from balance.analysis.difficulty import Outcomes
from balance.analysis.metrics import Metric
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import InputError, pick
from balance.evaluation.baselines import Baselines
from balance.evaluation.evaluator import Evaluator
from balance.evaluation.paths import PATHS
from balance.evaluation.scheduler import Episodes, Query
from balance.evaluation.setup import Setup
from balance.game.protocol import Compiled, Forecastable, Game, LearnsForecast, UserCode
from balance.params import Value, Values, parse_values, show_all
from balance.planning import agent_checks
from balance.planning.game_checks import GameChecks
from balance.planning.request import Axes, Request
from balance.players import dynamics, limits
from balance.players.player import Player, load_all
from balance.schema import Score
from balance.training import job, lookup, panels, verdicts

_ACTIONS = {"auto": None, "deterministic": False, "sampled": True}
# Caveats that rest on a few trial episodes, which the full run may disprove.
REFUTABLE = ("one_episode", "no_effect", "all_alike", "values_alike")


@dataclass(frozen=True)
class Scenario:
    """A request with its game and players loaded and validated, but with no agent yet."""

    request: Request
    game: Game
    fixed: Values  # the values given with --set
    players: list[Player]
    score: str  # the field of an episode's record that counts as its score
    sampled: bool | None  # whether agents draw their actions; None lets each do what it plays better with
    evaluator: Evaluator  # to be entered with `Plan.warn_and_evaluate`
    baselines: Baselines  # caches baseline episodes, in case the scenario is prepared again

    def agent_finder(self, limits_change: bool = False) -> lookup.AgentFinder:
        """Return an object that loads or trains agents, by name, for this game and these players.

        `limits_change` says that a human limit such as reaction time is set or swept, so agents must cope
        with it.
        """
        request, fixed = self.request, limits.of_game(self.fixed)
        options = request.allow_pickle, self.players, fixed, request.minutes, request.workers
        is_limited = limits_change or limits.is_limited(self.fixed)
        return lookup.AgentFinder(self.game, self.sampled, *options, is_limited)

    def allows(self, changes: Values) -> bool:
        """Return whether the game accepts these parameter values together with those given by `--set`."""
        return not self.game.conflict_at({**self.fixed, **changes})

    def cell(self, changes: Values) -> Values:
        """Return the `--set` parameter values plus `changes`. Raises InputError if the game rejects them."""
        cell = {**self.fixed, **changes}
        if reason := self.game.conflict_at(cell):
            raise InputError(f"At {show_all(cell)}: {reason}")
        return cell


@dataclass(frozen=True)
class Plan(Scenario):
    """All that a command needs to play: the game, players, agents, and warnings from trial episodes."""

    setups: list[Setup]  # one for each agent
    path: str  # the evaluation path: compiled or general
    caveats: list[Caveat]  # the gravest first
    traces: dict[str, int]  # checksums of trial episodes, which show whether an edit changed a user's game
    judged_by: str = ""  # the metric used in place of the game's score, if that misleads

    @property
    def setup(self) -> Setup:
        """The first agent's configuration for play: the game, agent, opponent and step limit."""
        return self.setups[0]

    def doubts(self, player: str = "", cells: Iterable[Values] = ()) -> list[Caveat]:
        """Return the warnings serious enough to make the answer "cannot tell".

        They can be narrowed to one `player`, and to the sets of parameter values in `cells`.
        """
        return support.doubts(self.caveats, player=player, cells=cells)

    def cure(self, doubt: Caveat) -> str:
        """Return the command most likely to fix `doubt`, a problem that made the answer "cannot tell"."""
        return support.cure(doubt, self.request.command_line())

    def warn_and_evaluate(self) -> Evaluator:
        """Show the plan's warnings, then return the context manager that plays its episodes.

        Warnings that further episodes might disprove are not shown yet.
        """
        warn(*(caveat for caveat in self.caveats if caveat.kind not in REFUTABLE))
        return self.evaluator

    def outcomes(self, records: np.ndarray, only_rises: bool | None = None) -> Outcomes:
        """Bundle the first agent's episode records with the game's facts, ready for analysis.

        The records' `score` field must hold the metric being judged, with higher being better. `only_rises`
        says that the score never falls within an episode, and is inferred by default.
        """
        repeats = any(caveat.kind == "one_episode" for caveat in self.caveats)
        if only_rises is None:  # as far as the final scores can tell
            only_rises = self.only_rises([]) or (
                self.game.score.only_rises is None and not (records["score"] < 0).any()
            )
        facts = {"only_rises": only_rises, "is_trivial": self.setup.agent.is_trivial, "repeats": repeats}
        return Outcomes.of(self.game, records, self.setup.max_steps, **facts)

    def play(self, cells: Sequence[Values], seeds: np.ndarray, store: bool = True) -> Episodes:
        """Play the first agent at each set of parameter values in `cells`. `store` caches the episodes."""
        return self.evaluator.play([Query(self.setup, cells, seeds, self.path)], store)[0]

    def scored(self, records: np.ndarray) -> np.ndarray:
        """Return a copy of the episode records, with `score` replaced by the metric judged, such as wins."""
        copy = records.copy()
        copy["score"] = self.metric.values(records)
        return copy

    @property
    def metric(self) -> Metric:
        """The metric that episodes are judged by: the score or, if that misleads, one like the win rate."""
        return metrics.find(self.game, self.judged_by or "score", self.score)

    def by_failures(self, name: str) -> "Plan":
        """Return this plan with the metric `name`, such as the win rate, in place of a misleading score."""
        metric = metrics.find(self.game, name)
        unit = "wins a game" if metric.kind == "share" else metric.unit
        own = self.game.score
        score = Score(unit, 0, only_rises=metric.kind != "share", key=own.key, solved=own.solved)
        game = replace(self.game.with_win_score(None), score=score)
        return replace(self, game=game, score="score", judged_by=name)

    def calibration(self, player: Player, limits_change: bool = False) -> Caveat | None:
        """Return a note on whether `player` was fitted to real people, or None for the perfect player.

        The note's kind is "fitted" if the calibration holds for this game and these agents.
        """
        fit = player.calibration
        caveat = player.caveat(self.game.name, [setup.agent.digest for setup in self.setups], limits_change)
        if caveat or fit is None:
            return caveat
        return Caveat("fitted", games=fit.games_played, playtest=fit.playtest)

    def only_rises(self, played: Sequence[Episodes]) -> bool:
        """Return whether the score can never fall during an episode."""
        if self.score != "score":
            return self.score in ("steps", "seconds")
        if self.game.score.only_rises is None:
            return bool(played) and not any(episodes.fell.any() for episodes in played)
        return self.game.score.only_rises


def open_scenario(request: Request) -> Scenario:
    """Load the request's game, players and `--set` values. Raises InputError if any is invalid."""
    sampled = _ACTIONS[pick("kind of actions", request.actions, _ACTIONS)]
    job.require_minutes(request.minutes)
    players = load_all(request.players)
    evaluator = Evaluator(request.command, request.workers, request.ray_address, request.fresh)
    game = kinds.load(request.game, request.score)
    if _path(request) == "compiled" and not isinstance(game, Compiled):
        raise InputError("Only built-in games have a compiled path. Leave out --path.")
    lookup.require_opposable(game, request.opponent)
    players = [player.in_game(game) for player in players]
    fixed = limits.checked(game, request.set)
    if len(fixed) < len(request.set):
        raise InputError("A parameter is given twice. Give each once.")
    score = game.score_field(request.score)
    return Scenario(request, game, fixed, players, score, sampled, evaluator, Baselines())


def parse_axes(game: Game, params: Mapping[str, Any]) -> dict[str, tuple[Value, ...]]:
    """Parse each parameter's values from text such as "50:400:25", keyed by the game's own name for it."""
    return {game.param(key).name: parse_values(game.param(key), params[key], game.presets) for key in params}


def prepare(scenario: Scenario, axes: Axes, adds_limits: bool = False) -> Plan:
    """Check the game, find or train the agents, test them in trial episodes, and return the plan.

    `axes` maps each parameter to the values that will be played. `adds_limits` says that the caller will add
    human reflexes later, so the agents must cope with those.
    """
    scenario = _validated(scenario, axes)
    game_checks = _check_game(scenario, axes)  # before any training, which a broken game would waste
    setups = _find_or_train(scenario, axes, adds_limits)
    _require_usable(scenario, axes, setups)
    _announce(setups)
    return _after_trials(scenario, axes, setups, game_checks)


def checked_along(plan: Plan, axes: Axes) -> Plan:
    """Return a new plan, after rechecking the game and agents at `axes`, the values of each parameter."""
    scenario, setups = replace(plan, game=plan.setup.game), plan.setups
    game_checks = _check_game(scenario, axes)
    if any(agent.search or agent.kind == "solver" for setup in setups for agent in setup.agents):
        setups = _find_or_train(scenario, axes, adds_limits=False)  # finding these tries them along the axes
    _require_usable(scenario, axes, setups)
    return _after_trials(scenario, axes, setups, game_checks)


def _validated(scenario: Scenario, axes: Axes) -> Scenario:
    """Return the scenario with its game configured for the `--set` values.

    Raises InputError if a player's handicap, such as a reaction time, cannot apply to that game.
    """
    request, game = scenario.request, scenario.game.settled(limits.of_game(scenario.fixed))
    if _has_reflex_limits(scenario, axes):
        game.require_timed()
    agent_checks.require_limits_apply(game, request.agents, request.opponent, [*axes, *scenario.fixed])
    return replace(scenario, game=game)


def _check_game(scenario: Scenario, axes: Axes) -> GameChecks | None:
    game, request = scenario.game, scenario.request
    if not isinstance(game, UserCode):
        return None
    max_steps = request.max_steps or game.max_steps
    return GameChecks(game, limits.of_game(axes), limits.of_game(scenario.fixed), max_steps, request.timeout)


def _find_or_train(scenario: Scenario, axes: Axes, adds_limits: bool) -> list[Setup]:
    game, request, names = scenario.game, scenario.request, scenario.request.agents
    finder = scenario.agent_finder(_changes_reflexes(scenario, axes) or adds_limits)
    finder = replace(finder, axes=limits.of_game(axes))
    is_fitted = any(who.calibration and who.calibration.game == game.name for who in scenario.players)
    if is_fitted and names == [PANEL] and "agents" not in request.model_fields_set:
        names = [AUTO]  # a calibration holds only for the agent that it was made with
    agents = finder.agents(names)
    if request.pools_agents and len(agents) > 1 and all(agent.network for agent in agents):
        agents = [panels.combined(agents)]
    opponent, max_steps = finder.opponent(request.opponent, agents[0]), request.max_steps or game.max_steps
    return [Setup(game, agent, max_steps, request.timeout, opponent) for agent in agents]


def _require_usable(scenario: Scenario, axes: Axes, setups: list[Setup]) -> None:
    """Raise InputError if an agent does not suit the request, or fails on its first steps."""
    if _path(scenario.request) == "compiled" and (names := _uncompiled(setups)):
        raise InputError(f"The agent {names[0]} cannot run on the compiled path. Leave out --path.")
    agents, changed = [setup.agent for setup in setups], [*axes, *scenario.fixed]
    agent_checks.require_plans(scenario.game, agents, changed, _has_reflex_limits(scenario, axes))
    first_values = {name: values[0] for name, values in limits.of_game(axes).items()}
    quick = list(map(agent_checks.for_checks, setups))
    agent_checks.require_playable(quick, limits.of_game(scenario.fixed) | first_values)


def _announce(setups: list[Setup]) -> None:
    say = progress.listener().say
    for setup in setups:
        say(f"Agent {setup.agent.name}: {setup.agent.origin}.")
    if opponent := setups[0].opponent:
        say(f"Opponent {opponent.name}: {opponent.origin}.")
    if isinstance(setups[0].game, UserCode):
        say("Trial episodes come first, to check the game and how well the agent plays.")


def _after_trials(scenario: Scenario, axes: Axes, setups: list[Setup], checks: GameChecks | None) -> Plan:
    """Play trial episodes with the agents, and return a plan that carries any warnings from them."""
    game, players, baselines = scenario.game, scenario.players, scenario.baselines
    fixed, game_axes = limits.of_game(scenario.fixed), limits.of_game(axes)
    of_game = checks.caveats([setup.agent for setup in setups]) if checks else []
    # The scores of a game that resets itself mean little, so no agent is judged by them.
    is_scored = not any(caveat.kind == "resets_itself" for caveat in of_game)
    if is_scored and scenario.sampled is None and game.players == 1:
        setups = list(map(baselines.with_better_actions, setups))
    agents, opponent = [setup.agent for setup in setups], setups[0].opponent

    caveats, competent = agent_checks.competence(setups, baselines) if is_scored else ([], [])
    caveats += of_game
    caveats += [caveat for agent in agents for caveat in agent.caveats if not verdicts.is_shortfall(caveat)]
    if opponent and opponent not in agents:
        caveats += opponent.caveats
    caveats += agent_checks.on_levels(setups, game_axes, fixed)
    caveats += agent_checks.easier_for_random(setups, game_axes, fixed, baselines)
    mildest = {name: min(values) for name, values in axes.items() if name in limits.UNLIMITED}
    caveats += agent_checks.too_limited(competent, players, {**scenario.fixed, **mildest}, baselines)
    can_forecast = isinstance(game, Forecastable | LearnsForecast) or dynamics.forecast_leaves(game.spaces)
    if _has_reflex_limits(scenario, axes) and not can_forecast:
        caveats.append(Caveat("no_forecast", game=game.name))
    caveats += _not_calibrated(game, players, agents, _changes_reflexes(scenario, axes))

    path = _path(scenario.request) or ("general" if _uncompiled(setups) else setups[0].fastest_path)
    traces = checks.traces if checks else {}
    shared = {field.name: getattr(scenario, field.name) for field in fields(Scenario)}
    return Plan(**shared, setups=setups, path=path, caveats=caveats, traces=traces)


def _changes_reflexes(scenario: Scenario, axes: Axes) -> bool:
    """Return whether a reflex limit, such as the reaction time, is set or swept."""
    return bool(limits.UNLIMITED.keys() & {*axes, *scenario.fixed})


def _has_reflex_limits(scenario: Scenario, axes: Axes) -> bool:
    of_players = any(limits.UNLIMITED.keys() & player.limits.keys() for player in scenario.players)
    return of_players or _changes_reflexes(scenario, axes)


def _uncompiled(setups: list[Setup]) -> list[str]:
    return [agent.name for setup in setups for agent in setup.agents if not agent.compiles]


def _path(request: Request) -> str | None:
    return pick("evaluation path", request.path, PATHS) if request.path else None


def _not_calibrated(game: Game, players: list[Player], agents: list[Agent], changed: bool) -> list[Caveat]:
    """Return warnings on players not fitted to real people, grouping those with the same reason."""
    if game.is_turn_based and not any(limits.is_limited(who.limits) or who.calibration for who in players):
        names = [player.name for player in players if player.limits]
        return [Caveat("skill_not_fitted", players=names)] if names else []
    caveats: dict[object, Caveat] = {}
    for player in players:
        if reason := player.caveat(game.name, [agent.digest for agent in agents], changed):
            new = Caveat("not_calibrated", players=[], reason=reason)
            shared = caveats.setdefault((reason.kind, *reason.facts.values()), new)
            shared.facts["players"].append(player.name)
    return list(caveats.values())
