"""The stages of a review of a turn-based game, in the order in which they play."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balance import progress
from balance.agents.agent import SEARCH, baseline
from balance.analysis import intervals, matchups, options, support, turns
from balance.analysis.estimates import Estimate
from balance.analysis.matchups import Matchups
from balance.analysis.options import Option
from balance.analysis.recommendations import Advice
from balance.analysis.targets import Target
from balance.analysis.turns import TurnsData
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import InputError
from balance.evaluation.search_trial import CannotSearch
from balance.planning.plan import Plan, Scenario, parse_axes, prepare
from balance.players import skill
from balance.studies.review.overall_progress import OverallProgress
from balance.studies.review.request import ReviewRequest
from balance.studies.review.result import Turns
from balance.studies.review.turns.doubts import Doubts
from balance.studies.review.turns.games import MOST_BANS, Games
from balance.studies.review.turns.seat_balancing import SeatBalancing

_MOST_CLASSES = 8
_SAID_BY_THE_PAGE = ("skill_not_fitted", "weak_search")
_SLIP_RATES, _VARIED = (0.2, 0.5, 1.0), 0.7  # tried until under that share of games end alike
_EPISODES_WITH_SLIPS = 300  # at most, since only a large cost counts there

Classes = Mapping[str, Sequence[str]]  # the values of the two parameters that choose each side's class


def play(
    request: ReviewRequest, scenario: Scenario, targets: Sequence[Target], bar: OverallProgress
) -> tuple[Plan, Turns]:
    """Run a whole review of a turn-based game, and return the plan that was used and the findings."""
    ranges = {name: span for name, span in request.params.items() if scenario.game.param(name).kind != "str"}
    classes = _classes(scenario, {name: text for name, text in request.params.items() if name not in ranges})
    balancing = SeatBalancing(scenario, ranges, targets)
    plan = _prepare(scenario, {**classes, **balancing.named_values})
    plan = replace(plan, caveats=[caveat for caveat in plan.caveats if caveat.kind not in _SAID_BY_THE_PAGE])
    warn(*plan.caveats)

    games = Games(plan, request.episodes, classes)
    seat_episodes, seat_seconds = games.for_seats(balancing.cost)
    bar.announce(games.option_seconds + seat_seconds)
    data = games.on_normal()
    judged, option_doubt = _options(games, data)
    by_player, table, advice = _limited_players(games, data), _matchups(games, data, classes), Advice()
    if seat_episodes:
        bar.expect(seat_seconds)
        data = _with_seats(games, data, seat_episodes)
        advice = balancing.advice(plan, data, games.at_budget(games.seat_budget), seat_episodes)

    caveats = [*plan.caveats, *games.caveats()]
    has_seat_verdict = len(data.by_seat) > 1 and not data.seat_doubt
    has_option_verdict = not option_doubt or options.flagged(judged, "dead")
    doubt = data.seat_doubt or option_doubt
    # A doubt about one question withholds the whole verdict only if no other question has an answer.
    has_answer = has_seat_verdict or has_option_verdict or advice.recommendations
    if doubt and doubt not in caveats and not has_answer:
        caveats.append(doubt)
    return plan, _result(data, judged, option_doubt, by_player, table, advice, caveats)


def options_alone(plan: Plan, episodes: int | None) -> Turns:
    """Review only which moves or cards are too strong or useless, using the agent already in `plan`."""
    games = Games(plan, episodes, {})
    data = games.on_normal()
    return _result(data, *_options(games, data), by_player={}, table=None, advice=Advice(), caveats=[])


def _result(
    data: TurnsData,
    judged: list[Option],
    option_doubt: Caveat | None,
    by_player: dict[str, Estimate],
    table: Matchups | None,
    advice: Advice,
    caveats: list[Caveat],
) -> Turns:
    with intervals.quiet_about_nan():
        return Turns(
            game=data.game,
            normal=data.normal,
            agent=data.agent,
            opponent=data.opponent,
            episodes=data.episodes,
            budgets=data.budgets,
            counts_wins=data.counts_wins,
            options=judged,
            option_doubt=option_doubt,
            by_player={"random": data.mean(data.at_random), **by_player, "perfect": data.mean(data.usual)},
            skill_lead=data.skill_lead,
            skill_pays=data.skill_pays,
            course=turns.course(data),
            seating=turns.seating(data) if len(data.by_seat) else None,
            matchups=table,
            advice=advice,
            caveats=caveats,
            doubts=support.doubts(caveats),
        )


def _prepare(scenario: Scenario, axes: Mapping[str, Any]) -> Plan:
    """Choose the agent, and return a plan for playing with it.

    Unless the user named one, tree search is used. A trained agent plays instead if search cannot run, or
    might see hidden information.
    """
    request = scenario.request
    searching = replace(scenario, request=request.model_copy(update={"agents": [SEARCH]}))
    if "agents" in request.model_fields_set:
        return prepare(scenario, axes)
    if any(name.endswith(skill.BUDGET) for name in scenario.fixed):  # setting its budget chooses search
        return prepare(searching, axes)
    try:
        plan = prepare(searching, axes)
        if not support.doubts(plan.setup.agent.caveats):
            return plan
        reason = f"Search cannot be trusted with what {scenario.game.name} hides from its players"
    except CannotSearch as error:
        reason = error.reason
    progress.listener().say(f"{reason}. A trained agent plays instead.")
    return prepare(scenario, axes)


def _classes(scenario: Scenario, named: Mapping[str, Any]) -> Classes:
    game = scenario.game
    if not named:
        return {} if game.seating.matchup.keys() & scenario.fixed.keys() else game.seating.matchup
    if len(named) != 2:
        raise InputError("A match-up has two sides. Give a --param with a list of classes for each, or none.")
    classes = parse_axes(game, named)
    if not all(1 <= len(names) <= _MOST_CLASSES for names in classes.values()):
        raise InputError(f"A match-up may have up to {_MOST_CLASSES} classes on a side. List fewer.")
    return {name: list(map(str, names)) for name, names in classes.items()}


def _options(games: Games, data: TurnsData) -> tuple[list[Option], Caveat | None]:
    """Judge the game's moves or cards by how the score changes when each is forbidden.

    Returns the verdicts, and any reason why an overpowered one may have been missed.
    """
    usages = options.usages(list(data.game.actions.options), data.usual.ravel())
    bans = options.worth_banning(usages, MOST_BANS) if games.can_ban else []
    banned = games.with_bans(bans, {}, data.episodes)
    judged, doubts = options.judged(usages, data.bans(data.usual, banned)), Doubts(games, data)
    if doubt := doubts.of_play(banned):
        return options.withheld(judged), doubt
    slip_rate = None
    if data.is_flat(banned):
        slip_rate, with_slips = _bans_with_slips(games, data, bans)
        judged = options.with_flat_scores(judged, with_slips, turns.ends_alike(data.usual))
    if not games.plan.setup.agent.search:
        at_random = games.with_bans(bans, {}, data.episodes, agent=baseline("random"))
        judged = options.checked_by_random(judged, data.bans(data.at_random, at_random))
    return judged, doubts.of_options(judged, banned, slip_rate)


def _bans_with_slips(games: Games, data: TurnsData, bans: Sequence[str]) -> tuple[float, options.Bans]:
    """Measure the score lost by forbidding each move in `bans`, when some moves are made at random.

    The rate of random moves is raised until games end in varied ways. Returns that rate, and the losses.
    """
    episodes = min(data.episodes, _EPISODES_WITH_SLIPS)
    for rate in _SLIP_RATES:
        cell = skill.for_all_seats(data.game, {skill.SLIP_RATE: rate})
        usual = games.play([cell], episodes)[0]
        if not turns.ends_alike(usual, _VARIED):
            break
    return rate, data.bans(usual, games.with_bans(bans, cell, episodes))


def _limited_players(games: Games, data: TurnsData) -> dict[str, Estimate]:
    """Return the mean score of each human-like player, weakest first, against a full-strength opponent."""
    limited, means = [player for player in games.plan.players if player.limits], {}
    for player in sorted(limited, key=lambda who: -skill.of_seat(who.limits, 0)[1]):
        budget, slip_rate = skill.of_seat(player.limits, 0)
        cell: dict[str, Any] = {skill.SIDES[0] + skill.SLIP_RATE: slip_rate}
        if budget and games.option_budget:
            cell[skill.SIDES[0] + skill.BUDGET] = min(budget, games.option_budget)
        means[player.name] = data.mean(games.play([cell], games.fewer_episodes)[0])
    return means


def _matchups(games: Games, data: TurnsData, classes: Classes) -> Matchups | None:
    """Play every character class against every other, and return the table of results, or None.

    `classes` has two parameters, which choose the first and the second player's class.
    """
    if not classes or len(games.seats) > 2:
        return None
    pairs = itertools.product(*classes.values())
    cells = [games.plan.cell(dict(zip(classes, pair, strict=True))) for pair in pairs]
    records = games.play(cells, games.fewer_episodes)
    is_for_two = data.game.players == 2 and data.is_for_points
    if is_for_two and len(games.seats) == 2:
        records["score"][:, 1] = 1 - records["score"][:, 1]
    elif len(games.seats) == 2:
        records = records[:, :1]
    scores = data.scores(records.reshape(*map(len, classes.values()), -1))
    has_results = (np.isfinite(scores.values) & ~scores.is_unknown).any(axis=-1).all()
    return matchups.of(classes, scores, is_for_two) if has_results else None


def _with_seats(games: Games, data: TurnsData, episodes: int) -> TurnsData:
    """Return `data` with added games from each position in the turn order, to show who has the advantage.

    A tree-search agent gets more rollouts here than in the rest of the review.
    """
    for count in (2 * episodes, 4 * episodes):  # even seats leave the time that balancing them would take
        records = games.play([{}], count, games.seat_budget)[0]
        data = replace(data, by_seat=records)
        if any(each.favoured for each in data.sides) or len(games.seats) == 1:
            break
    if data.is_zero_sum and data.agent == data.opponent and np.isfinite(records["score"]).sum() == 2:
        records["score"][1] = np.nan  # one game, seen from both sides
        data = replace(data, by_seat=records)
    return replace(data, seat_doubt=Doubts(games, data).of_seats())
