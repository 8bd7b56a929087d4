"""From entrants to standings, ratings and a report."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from pydantic import Field

from balance import files
from balance.agents.agent import baseline
from balance.analysis import brackets, ratings
from balance.caveats import Caveat
from balance.caveats.wording import sentences, warn
from balance.command_line import command_line
from balance.errors import InputError, pick
from balance.evaluation.setup import Setup
from balance.files import outputs
from balance.game.protocol import Game
from balance.isolation import child, sandbox
from balance.params import Values
from balance.planning.plan import open_scenario
from balance.planning.request import Name, Request
from balance.players import limits, skill
from balance.reports import page
from balance.reports import tournament as report
from balance.reports.page import Picture
from balance.seeds import MAX_EPISODES, MAX_SEED
from balance.studies.tournament import ladder
from balance.studies.tournament.entrants import Entrant, load_entrants
from balance.studies.tournament.matches import Match, Referee, require_games, require_versus
from balance.workspace import listing

_FORMATS = ("round-robin", "double-elimination", "challenge")
_CLIPS = 4
_SLIP_RATE = 0.05


class TournamentRequest(Request):
    """The arguments of `tournament`."""

    command = "tournament"
    timeout: float = Field(gt=0)  # for a move
    match_seconds: float = Field(gt=0)
    memory: int = Field(ge=300, le=10**6)  # in MB, with the 200 or so that the game takes
    sandbox: bool = False
    format: str
    episodes: int
    ladder: Name | None = None
    out: Name | None = None


class TournamentResult(TypedDict):
    """What `tournament` returns."""

    ratings: dict[str, float]
    standings: list[dict[str, Any]]  # the rows of its table
    matches: list[dict[str, list]]  # each one's two entrants, their points, and how many are by forfeit
    finding: str
    forfeits: dict[str, str]
    warnings: list[str]
    report: Path
    ladder: Path


@child.closing()
def tournament(request: TournamentRequest) -> TournamentResult:
    """Play the tournament, update the ladder, write the report, and return the standings."""
    kind = pick("format", request.format.replace("_", "-").replace(" ", "-"), _FORMATS)
    games = require_games(request.episodes)
    if kind == "challenge" and len(request.agents) != 2:
        raise InputError("A challenge is between two agents. Give --agent twice.")
    bounds = _sandbox_limits(request)
    scenario = open_scenario(request)
    scenario = replace(scenario, game=scenario.game.settled(limits.of_game(scenario.fixed)))
    game, cell = scenario.game, {**scenario.players[0].limits, **scenario.cell({})}
    require_versus(game)
    path = Path(request.out or files.RUNS / f"{files.safe_name(game.name)}-tournament.html")
    page.require_output(path)
    ladder_path = Path(request.ladder or files.RUNS / f"{files.safe_name(game.name)}-ladder.json")
    before = ladder.read(ladder_path, game.name, cell)

    base = Setup(game, baseline("random"), game.max_steps, request.timeout, max_bytes=request.memory * 10**6)
    entrants = load_entrants(scenario, base, request.match_seconds, bounds)
    caveats = _entrant_caveats(entrants, before)
    warn(*caveats)
    entrants.sort(key=lambda entrant: -before.entrants.get(entrant.name, ladder.Rating()).elo)
    # Playing the same games again would tell the ladder nothing new.
    seed = request.seed if "seed" in request.model_fields_set else before.tournaments
    names, bouts = [entrant.name for entrant in entrants], []
    with scenario.evaluator as evaluator:
        referee = Referee(entrants, base, cell, evaluator, games, seed * MAX_EPISODES % (MAX_SEED + 1))
        if kind == "double-elimination":
            bouts = brackets.double_elimination(len(names), referee.decide)
        else:
            referee.play(brackets.round_robin(len(names)))

    forfeits = {entrant.name: entrant.forfeit for entrant in entrants if entrant.forfeit}
    for at, errors in referee.errors.items():
        forfeits[names[at]] = errors[0]
        forfeited = "forfeited_rest" if referee.is_out(at) else "forfeited_some"
        caveats.append(Caveat(forfeited, entrant=names[at], games=len(errors), reason=errors[0]))
    if errors := referee.game_errors:
        caveats.append(Caveat("games_void", games=len(errors), reason=errors[0]))
    matches = referee.matches
    if repeated := sum(int(match.repeated.sum()) for match in matches):
        caveats.append(Caveat("games_repeat", games=repeated, command=_varied(request, game)))
    warn(*caveats)
    points, awarded, evidence, void = np.zeros((4, len(names), len(names)))
    for match in matches:
        points[match.pair, match.pair[::-1]] += match.earned
        awarded[match.pair, match.pair[::-1]] += match.awarded
        evidence[match.pair, match.pair[::-1]] += match.evidence
        void[match.pair, match.pair[::-1]] += match.void
    digests = {entrant.name: entrant.agent.digest if entrant.agent else "" for entrant in entrants}
    after = ladder.add(ladder_path, before, digests, _interleaved(referee, game.fingerprint))
    by_points = np.lexsort([awarded.sum(axis=0), -(points + awarded).sum(axis=1)]).tolist()
    order = brackets.standings(bouts) if bouts else by_points
    origins = {entrant.name: entrant.agent.origin for entrant in entrants if entrant.agent}
    outcome = report.Outcome(
        title=f"{game.title}: {kind.replace('-', ' ')}",
        names=names,
        order=order,
        points=points,
        awarded=awarded,
        evidence=evidence,
        void=void,
        rated=ratings.bradley_terry(evidence),
        elo=[after.entrants[name].elo for name in names],
        bouts=[(bout, match.points) for bout, match in zip(bouts, matches, strict=False)],
        warnings=sentences(caveats),
        facts=report.facts(games, seed, ladder_path, origins),
    )
    if path.suffix.lower() == ".html":
        by_place = sorted(matches, key=lambda match: sorted(map(order.index, match.pair), reverse=True))
        shown = [match for match in (matches[::-1] if bouts else by_place) if match.seed is not None]
        with suppress(InputError):  # a game that cannot be drawn has no clips
            outcome.clips = [
                _clip(referee, match, cell, bool(scenario.sampled or bounds)) for match in shown[:_CLIPS]
            ]
    section = report.section(outcome)
    owner = outputs.Owner(request.command_line(ladder=request.ladder))
    path = path if request.out else owner.place(path)
    page.write(section.title, [section], path, owner)
    return {
        "ratings": {names[at]: outcome.elo[at] for at in order},
        "standings": outcome.standings().to_dict("records"),
        "matches": [
            {
                "entrants": [names[at] for at in match.pair],
                "points": match.totals,
                "by_forfeit": match.awarded,
            }
            for match in matches
        ],
        "finding": section.findings[0],
        "forfeits": forfeits,
        "warnings": outcome.warnings,
        "report": path,
        "ladder": ladder_path,
    }


def _sandbox_limits(request: TournamentRequest) -> sandbox.Limits | None:
    if not request.sandbox:
        return None
    if request.allow_pickle:
        raise InputError("A pickled agent would run outside the sandbox. Leave out --allow-pickle.")
    if reason := sandbox.missing():
        raise InputError(f"There is no sandbox on this machine: {reason}. docs/site.md says what it needs.")
    return sandbox.Limits(request.timeout, request.match_seconds, request.memory)


def _entrant_caveats(entrants: list[Entrant], before: ladder.Ladder) -> list[Caveat]:
    caveats: list[Caveat] = []
    for name, agent, forfeit in entrants:
        caveats += agent.caveats if agent else [Caveat("failed_validation", entrant=name, reason=forfeit)]
        known = before.entrants.get(name, ladder.Rating()).digest
        if agent and known and not listing.agree(known, agent.digest):
            caveats.append(Caveat("entrant_changed", entrant=name))
    return caveats


def _varied(request: TournamentRequest, game: Game) -> str:
    """The command for a tournament whose players make small mistakes, and so play different games."""
    ladder_path = str(files.RUNS / f"{files.safe_name(game.name)}-varied-ladder.json")
    if not game.is_turn_based:
        return request.command_line(players=["expert"], ladder=ladder_path)
    slips = skill.for_all_seats(game, {skill.SLIP_RATE: _SLIP_RATE})
    return request.command_line(set={**request.set, **slips}, ladder=ladder_path)


def _interleaved(referee: Referee, fingerprint: str) -> list[ladder.Game]:
    """Return every match's first rated game, then every second, since Elo leans on the latest games."""

    def rated(match: Match) -> list[ladder.Game]:
        (first, second), key = (referee.entrants[at].name for at in match.pair), ""
        if frozenset(match.pair) in referee.repeating:
            agents = sorted((agent.name, agent.digest) for agent in referee.setup(*match.pair).agents)
            key = hashlib.sha256(repr((fingerprint, agents)).encode()).hexdigest()[:16]
        return [ladder.Game(first, second, points, key) for points in match.points[match.is_rated].tolist()]

    by_match = map(rated, referee.matches)
    return [game for games in zip_longest(*by_match) for game in games if game]


def _clip(referee: Referee, match: Match, cell: Values, is_unrepeatable: bool) -> Picture:
    """`is_unrepeatable`: `watch` would play it otherwise, or would run a bot outside its sandbox."""
    setup = referee.setup(*match.pair)
    assert setup.opponent and match.seed is not None
    gif, cause = referee.clip(match)
    who = {"agent": setup.agent.source, "opponent": setup.opponent.source}
    command = command_line("watch", **setup.game.arguments, **who, seed=match.seed, set=cell)
    caption = report.caption(setup.agent.name, setup.opponent.name, cause)
    return Picture(gif, caption, "" if is_unrepeatable else command)
