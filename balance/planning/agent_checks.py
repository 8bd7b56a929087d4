"""Quick checks of the agents: whether they can play, and whether a low score is theirs or the game's."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from balance.agents.agent import SEARCH, SOLVER, Agent, baseline
from balance.analysis import support
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.errors import InputError
from balance.evaluation import paths
from balance.evaluation.baselines import EPISODES, Baselines, plays_well
from balance.evaluation.setup import Setup
from balance.game.protocol import ShowsThings
from balance.params import Value, Values
from balance.planning.request import Axes
from balance.players import limits, planning, skill
from balance.players.player import Player
from balance.schema import GameInfo
from balance.seeds import validation_seeds
from balance.training import verdicts

_CHECKING_BUDGET = 16


def for_checks(setup: Setup) -> Setup:
    """Return the setup with any tree-search agent cut to a few rollouts a move, to keep checks quick."""

    def quick(agent: Agent) -> Agent:
        if not agent.search:
            return agent
        return replace(agent, search=agent.search._replace(budget=_CHECKING_BUDGET))

    return replace(setup, agent=quick(setup.agent), opponent=setup.opponent and quick(setup.opponent))


def require_limits_apply(
    game: GameInfo, agents: Sequence[str], opponent: str | None, names: Iterable[str]
) -> None:
    """Raise InputError if a handicap in `names` cannot affect the chosen agents or opponent.

    An example is a limit on rollouts per move, when no agent uses tree search.
    """
    for name in skill.NAMES.intersection(names):
        side, _, limit = name.partition(".")
        flag, seated = ("--agent", agents) if side == "player" else ("--opponent", [opponent or agents[0]])
        seated = [agent.strip().casefold() for agent in seated]
        if limit == skill.BUDGET and not {SEARCH, SOLVER} & {*seated}:
            raise InputError(f"{name} is a limit of search alone. Add {flag} search.")
        if name == skill.PATIENCE.name and SOLVER not in seated:
            raise InputError(f"{name} is a limit of the solver alone. Add --agent solver.")
        if limit == skill.SLIP_RATE and not (
            game.is_turn_based or game.actions.are_awaited or SOLVER in seated
        ):
            raise InputError(
                f"{name} is for a game of turns. If {game.name} is one, write turn_based = true in a spec."
            )


def require_plans(game: GameInfo, agents: Sequence[Agent], names: Iterable[str], has_reflexes: bool) -> None:
    """Raise InputError if `names` has a limit on planning, such as look-ahead, that no agent would obey.

    Also raises it if the puzzle solver is given human reflexes, which do not apply to it.
    """
    for name in planning.NAMES.intersection(names):
        by_search = name == planning.LOOK_AHEAD.name
        if not by_search and isinstance(game, ShowsThings):
            continue
        if not any((each.code and each.code.takes_limits) or (by_search and each.search) for each in agents):
            who = "search, or a bot" if by_search else "a bot"
            raise InputError(
                f"{name} limits only {who} with an argument called limits. "
                "Give such an agent; docs/players.md shows one."
            )
    if has_reflexes and any(agent.kind == "solver" for agent in agents):
        raise InputError(
            "The solver is limited in thought, not in reflexes. Write turn_based = true in a spec, "
            "or set player.patience."
        )


def require_playable(setups: Sequence[Setup], cell: Values) -> None:
    """Raise InputError if an agent always crashes at once, on Normal and at the parameter values `cell`."""
    for setup in setups:
        is_checked = all(agent.is_trivial or agent.kind == "solver" for agent in setup.agents)
        if setup.fastest_path == "compiled" or is_checked:
            continue
        short, error = replace(setup, max_steps=2), setup.game.endings.names.index("error")
        reasons = []
        for changes, seed in itertools.product(({}, cell), validation_seeds(3)):
            played = paths.trial(short, changes, np.array([seed]))
            if played.records["cause"][0] != error:
                break
            reasons.append(played.errors[0])
        else:
            raise InputError(f"The agent {setup.agent.name} cannot play {setup.game.name}: {reasons[0]}.")


def competence(setups: Sequence[Setup], baselines: Baselines) -> tuple[list[Caveat], list[Setup]]:
    """Compare each agent with baselines such as random play. Return warnings, and the setups that pass."""
    caveats = [caveat for setup in setups for caveat in baselines.caveats(for_checks(setup))]
    doubted = {caveat.facts.get("agent") for caveat in support.doubts(caveats)}
    from_training = [each for setup in setups for each in setup.agent.caveats if verdicts.is_shortfall(each)]
    caveats += [caveat for caveat in from_training if caveat.facts["agent"] not in doubted]
    return caveats, [setup for setup in setups if setup.agent.name not in doubted]


def too_limited(
    setups: Sequence[Setup], players: Sequence[Player], changes: Values, baselines: Baselines
) -> list[Caveat]:
    """Return a warning for each agent that plays badly once it is given a player's reflexes.

    Playing badly means not beating baselines such as random play. Values in `changes` override the player's.
    """
    caveats = []
    for setup, player in itertools.product(setups, players):
        cell = {**player.limits, **changes}
        if setup.agent.is_trivial or not limits.is_limited(cell):
            continue
        on_normal = {name: value for name, value in cell.items() if name in limits.NAMES}
        for tried in [on_normal, cell] if limits.of_game(cell) else [cell]:
            comparison = baselines.against_best(setup, tried)
            if plays_well(setup.game, comparison):
                break
        else:
            source = player.source if player.limits else None
            command = command_line("train", **setup.game.arguments, player=source)
            who = {"agent": setup.agent.name, "player": player.name}
            caveats.append(Caveat("too_limited", command=command, **who, **comparison.facts))
    return caveats


def easier_for_random(setups: list[Setup], axes: Axes, fixed: Values, baselines: Baselines) -> list[Caveat]:
    """Return warnings where an agent's score falls although the game gets easier for random play.

    Each end of each swept range is compared with Normal. Such a fall shows a weak agent, not a harder game.
    """
    if setups[0].game.players > 1 and setups[0].game.seating.is_chosen:
        return []
    random, caveats = replace(setups[0], agent=baseline("random")), []
    skilled = [setup for setup in setups if not (setup.agent.is_trivial or setup.agent.copies_game)]
    for name, values in axes.items():
        for value, setup in itertools.product(dict.fromkeys((values[0], values[-1])), skilled):
            there = {**fixed, name: value}
            by_chance = baselines.if_better(random, there, fixed)
            if by_chance and (own := baselines.if_better(setup, fixed, there)):
                names = "random_there", "random", "scores", "scores_there"
                scores = dict(zip(names, by_chance + own, strict=True))
                where = {"agent": setup.agent.name, "name": name, "value": value}
                normal = fixed.get(name, setup.game.param(name).default)
                span = name, [_side_of(normal, value)]
                caveats.append(Caveat("easier_for_random", **where, span=span, **scores))
    return caveats


def _side_of(normal: Value | None, value: Value) -> tuple[Value, Value]:
    """Return the range of all values on the same side of Normal as `value`."""
    if isinstance(value, str) or not isinstance(normal, int | float):
        return (str(value), str(value)) if isinstance(value, str) else (value, value)
    end = math.copysign(math.inf, value - normal)
    nearest = math.nextafter(normal, end)
    return min(nearest, end), max(nearest, end)


def on_levels(setups: Sequence[Setup], axes: Axes, fixed: Values) -> list[Caveat]:
    """Return warnings on levels that are unsolvable, or that a scripted player clears but an agent fails."""
    game, caveats = setups[0].game, []
    if game.level is None:
        return []
    swept = axes.get(game.level.name, ())
    cells: list[Values] = [{**fixed, game.level.name: level} for level in swept]
    levels = [level for cell in cells or [fixed] for level in game.levels_in(cell)]
    for cell in cells or [fixed]:
        where = {"span": (game.level.name, [(str(cell[game.level.name]),) * 2])} if cells else {}
        drawn = (caveat for level in game.levels_in(cell) for caveat in level.caveats)
        caveats += [Caveat(caveat.kind, **caveat.facts, **where) for caveat in drawn]
    search = game.level.format.search
    if search and (stuck := [level.name for level in levels if search(level.rows) is None]):
        caveats.append(Caveat("unsolvable", levels=stuck))

    def wins(setup: Setup) -> np.ndarray:
        trials = [paths.trial(setup, cell, validation_seeds(EPISODES)) for cell in cells]
        return np.array([game.endings.won(played.records["cause"]).mean() for played in trials])

    networks = [setup for setup in setups if setup.agent.is_trained and setup.fastest_path == "compiled"]
    scripted = wins(replace(networks[0], agent=game.scripted_agent())) if networks else None
    for setup in networks:
        if behind := list(itertools.compress(map(str, swept), scripted - wins(setup) > 0.5)):
            span = game.level.name, [(level, level) for level in behind]
            caveats.append(Caveat("behind_scripted", agent=setup.agent.name, levels=behind, span=span))
    return caveats
