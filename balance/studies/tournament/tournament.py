"""From entrants to standings, ratings and a report."""

from contextlib import suppress
from dataclasses import replace
from itertools import product, zip_longest
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from pydantic import Field

from balance import files
from balance.agents.agent import baseline
from balance.analysis import brackets, ratings
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.errors import InputError, pick
from balance.evaluation.setup import Setup
from balance.game import seats
from balance.interactive import viewer
from balance.interactive.replay import Replay
from balance.isolation import child
from balance.params import Values
from balance.planning.plan import open_scenario
from balance.planning.request import Name, Request
from balance.players import limits
from balance.reports import outputs, page
from balance.reports import tournament as report
from balance.reports.caveats import sentences, warn
from balance.reports.page import Picture
from balance.seeds import MAX_EPISODES, MAX_SEED
from balance.studies.tournament import ladder
from balance.studies.tournament.entrants import Entrant, load_entrants
from balance.studies.tournament.matches import Match, Referee
from balance.usercode import listing

_FORMATS = ("round-robin", "double-elimination", "challenge")
_MAX_GAMES = 10_000
_CLIPS, _CLIP_SECONDS, _CLIP_SIDE, _CLIP_FRAME_MS = 4, 8.0, 400, 70


class TournamentRequest(Request):
    """The arguments of `tournament`."""

    command = "tournament"
    timeout: float = Field(gt=0)  # for a move
    match_seconds: float = Field(gt=0)
    memory: int = Field(ge=300, le=10**6)  # in MB, with the 200 or so that the game takes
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
    if (games := request.episodes) % 2 or not 2 <= games <= _MAX_GAMES:
        bounds = f"from 2 to {_MAX_GAMES:,}"
        raise InputError(f"Sides are swapped, so episodes must be even, {bounds}; not {games}.")
    if kind == "challenge" and len(request.agents) != 2:
        raise InputError("A challenge is between two agents. Give --agent twice.")
    scenario = open_scenario(request)
    scenario = replace(scenario, game=scenario.game.settled(limits.of_game(scenario.fixed)))
    game, cell = scenario.game, {**scenario.players[0].limits, **scenario.cell({})}
    if game.players == 1:
        raise InputError(f"{game.name} is for one player. A tournament needs a game for two, such as brawl.")
    if game.has_seats and game.score_key != seats.WINS:
        raise InputError(
            f"A tournament counts wins, not {game.score_key}. Remove the score from the game's spec."
        )
    path = Path(request.out or files.RUNS / f"{files.safe_name(game.name)}-tournament.html")
    page.require_output(path)
    ladder_path = Path(request.ladder or files.RUNS / f"{files.safe_name(game.name)}-ladder.json")
    before = ladder.read(ladder_path, game.name, cell)

    base = Setup(game, baseline("random"), game.max_steps, request.timeout, max_bytes=request.memory * 10**6)
    entrants = load_entrants(scenario, base, request.match_seconds)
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
    warn(*caveats)
    matches = referee.matches
    points, awarded = np.zeros((2, len(names), len(names)))
    for match in matches:
        points[match.pair, match.pair[::-1]] += match.earned
        awarded[match.pair, match.pair[::-1]] += match.awarded
    digests = {entrant.name: entrant.agent.digest if entrant.agent else "" for entrant in entrants}
    after = ladder.add(ladder_path, before, digests, _interleaved(matches, names))
    by_points = np.lexsort([awarded.sum(axis=0), -(points + awarded).sum(axis=1)]).tolist()
    order = brackets.standings(bouts) if bouts else by_points
    origins = {entrant.name: entrant.agent.origin for entrant in entrants if entrant.agent}
    outcome = report.Outcome(
        title=f"{game.title}: {kind.replace('-', ' ')}",
        names=names,
        order=order,
        points=points,
        awarded=awarded,
        rated=ratings.bradley_terry(points),
        elo=[after.entrants[name].elo for name in names],
        bouts=[(bout, match.points) for bout, match in zip(bouts, matches, strict=False)],
        warnings=sentences(caveats),
        facts=report.facts(games, seed, ladder_path, origins),
    )
    if path.suffix.lower() == ".html":
        by_place = sorted(matches, key=lambda match: sorted(map(order.index, match.pair), reverse=True))
        shown = [match for match in (matches[::-1] if bouts else by_place) if match.seed is not None]
        with suppress(InputError):  # a game that cannot be drawn has no clips
            outcome.clips = [_clip(referee, match, cell, bool(scenario.sampled)) for match in shown[:_CLIPS]]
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


def _entrant_caveats(entrants: list[Entrant], before: ladder.Ladder) -> list[Caveat]:
    caveats: list[Caveat] = []
    for name, agent, forfeit in entrants:
        caveats += agent.caveats if agent else [Caveat("failed_validation", entrant=name, reason=forfeit)]
        known = before.entrants.get(name, ladder.Rating()).digest
        if agent and known and not listing.agree(known, agent.digest):
            caveats.append(Caveat("entrant_changed", entrant=name))
    return caveats


def _interleaved(matches: list[Match], names: list[str]) -> list[tuple[str, str, float]]:
    """Return every match's first played game, then every second, since Elo leans on the latest games."""
    by_match = [product([names[m.pair[0]]], [names[m.pair[1]]], m.played.tolist()) for m in matches]
    return [game for games in zip_longest(*by_match) for game in games if game]


def _clip(referee: Referee, match: Match, cell: Values, sampled: bool) -> Picture:
    setup = referee.setup(*match.pair)
    assert setup.opponent and match.seed is not None
    replay = Replay(setup, cell, match.seed)
    ending = replay.ending()
    start = max(ending["seconds"] - _CLIP_SECONDS, 0.0)
    gif = viewer.gif(replay, start, ending["seconds"] + 1, 1.0, _CLIP_SIDE, _CLIP_FRAME_MS)
    who = {"agent": setup.agent.source, "opponent": setup.opponent.source}
    command = command_line("watch", **setup.game.arguments, **who, seed=match.seed, set=cell)
    caption = report.caption(setup.agent.name, setup.opponent.name, ending["cause"])
    return Picture(gif, caption, "" if sampled else command)
