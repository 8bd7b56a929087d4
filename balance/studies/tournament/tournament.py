"""Playing a tournament, from its request to its standings and ratings."""

import hashlib
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
from pydantic import Field

from balance import files
from balance.agents.agent import baseline
from balance.analysis import brackets, ratings
from balance.analysis.standings import Clip, MatchScore, Tournament
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.command_line import command_line
from balance.errors import InputError, pick
from balance.evaluation.setup import Setup
from balance.game.protocol import Game
from balance.isolation import sandbox
from balance.params import Values
from balance.planning.plan import Scenario, open_scenario
from balance.planning.request import Name, Request
from balance.players import limits, skill
from balance.seeds import sweep_seeds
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

    @property
    def checked_format(self) -> str:
        """The format: "round-robin", "double-elimination" or "challenge". Raises InputError for any other."""
        return pick("format", self.format.replace("_", "-").replace(" ", "-"), _FORMATS)


def open_tournament(request: TournamentRequest) -> Scenario:
    """Check the request and load its game. Raises InputError if it cannot be played as a tournament."""
    require_games(request.episodes)
    if request.checked_format == "challenge" and len(request.agents) != 2:
        raise InputError("A challenge is between two agents. Give --agent twice.")
    if request.sandbox and request.allow_pickle:
        raise InputError("A pickled agent would run outside the sandbox. Leave out --allow-pickle.")
    if request.sandbox and (reason := sandbox.missing()):
        raise InputError(f"There is no sandbox on this machine: {reason}. docs/site.md says what it needs.")
    scenario = open_scenario(request)
    game = scenario.game.settled(limits.of_game(scenario.fixed))
    require_versus(game)
    return replace(scenario, game=game)


def play(request: TournamentRequest, scenario: Scenario, with_clips: bool) -> Tournament:
    """Validate the entrants, play their matches, update the saved Elo ratings, and return the outcome."""
    game, cell = scenario.game, {**scenario.players[0].limits, **scenario.cell({})}
    ladder_path = Path(request.ladder or files.RUNS / f"{files.safe_name(game.name)}-ladder.json")
    before = ladder.read(ladder_path, game.name, cell)

    base = Setup(game, baseline("random"), game.max_steps, request.timeout, max_bytes=request.memory * 10**6)
    bounds = sandbox.Limits(request.timeout, request.match_seconds, request.memory)
    entrants = load_entrants(scenario, base, request.match_seconds, bounds if request.sandbox else None)
    caveats = _entrant_caveats(entrants, before)
    warn(*caveats)
    entrants.sort(key=lambda entrant: -before.entrants.get(entrant.name, ladder.Rating()).elo)
    # Playing the same games again would tell the ladder nothing new.
    seed = request.seed if "seed" in request.model_fields_set else before.tournaments
    names, bouts, first_seed = [entrant.name for entrant in entrants], [], sweep_seeds(seed, 1).item()
    with scenario.evaluator as evaluator:
        referee = Referee(entrants, base, cell, evaluator, request.episodes, first_seed)
        if request.checked_format == "double-elimination":
            bouts = brackets.double_elimination(len(names), referee.decide)
        else:
            referee.play(brackets.round_robin(len(names)))
    caveats += _match_caveats(referee, request, game)
    warn(*caveats)

    digests = {entrant.name: entrant.agent.digest if entrant.agent else "" for entrant in entrants}
    after = ladder.add(ladder_path, before, digests, _interleaved(referee, game.fingerprint))
    points, awarded, evidence, void = np.zeros((4, len(names), len(names)))
    for match in referee.matches:
        points[match.pair, match.pair[::-1]] += match.earned
        awarded[match.pair, match.pair[::-1]] += match.awarded
        evidence[match.pair, match.pair[::-1]] += match.evidence
        void[match.pair, match.pair[::-1]] += match.void
    if bouts:
        order, featured = brackets.standings(bouts), referee.matches[::-1]
    else:
        order = np.lexsort([awarded.sum(axis=0), -(points + awarded).sum(axis=1)]).tolist()
        featured = sorted(referee.matches, key=lambda each: sorted(map(order.index, each.pair), reverse=True))
    # `watch` would play sampled actions otherwise, and would run a bot outside its sandbox.
    can_watch = not (scenario.sampled or request.sandbox)
    forfeits = {entrant.name: entrant.forfeit for entrant in entrants if entrant.forfeit}
    return Tournament(
        game_title=game.title,
        format=request.checked_format,
        names=names,
        order=order,
        points=points,
        awarded=awarded,
        evidence=evidence,
        void=void,
        rated=ratings.bradley_terry(evidence),
        elo=[after.entrants[name].elo for name in names],
        matches=[MatchScore(match.pair, match.totals, match.awarded) for match in referee.matches],
        bouts=bouts,
        forfeits=forfeits | {names[at]: errors[0] for at, errors in referee.errors.items()},
        origins={entrant.name: entrant.agent.origin for entrant in entrants if entrant.agent},
        games_per_match=request.episodes,
        seed=seed,
        ladder=ladder_path,
        caveats=caveats,
        clips=_clips(referee, featured, cell, can_watch) if with_clips else [],
    )


def _match_caveats(referee: Referee, request: TournamentRequest, game: Game) -> list[Caveat]:
    caveats = []
    for at, errors in referee.errors.items():
        kind = "forfeited_rest" if referee.is_out(at) else "forfeited_some"
        caveats.append(Caveat(kind, entrant=referee.entrants[at].name, games=len(errors), reason=errors[0]))
    if errors := referee.game_errors:
        caveats.append(Caveat("games_void", games=len(errors), reason=errors[0]))
    if repeated := sum(int(match.repeated.sum()) for match in referee.matches):
        caveats.append(Caveat("games_repeat", games=repeated, command=_varied(request, game)))
    return caveats


def _entrant_caveats(entrants: list[Entrant], before: ladder.Ladder) -> list[Caveat]:
    caveats: list[Caveat] = []
    for name, agent, forfeit in entrants:
        caveats += agent.caveats if agent else [Caveat("failed_validation", entrant=name, reason=forfeit)]
        known = before.entrants.get(name, ladder.Rating()).digest
        if agent and known and not listing.agree(known, agent.digest):
            caveats.append(Caveat("entrant_changed", entrant=name))
    return caveats


def _varied(request: TournamentRequest, game: Game) -> str:
    """Return the command for a tournament whose players make small mistakes, and so play different games."""
    ladder_path = str(files.RUNS / f"{files.safe_name(game.name)}-varied-ladder.json")
    if not game.is_turn_based:
        return request.command_line(players=["expert"], ladder=ladder_path)
    slips = skill.for_all_seats(game, {skill.SLIP_RATE: _SLIP_RATE})
    return request.command_line(set={**request.set, **slips}, ladder=ladder_path)


def _interleaved(referee: Referee, fingerprint: str) -> list[ladder.Game]:
    """Return the games to rate, taking one from each match in turn, since Elo weights late games most."""

    def rated(match: Match) -> list[ladder.Game]:
        (first, second), key = (referee.entrants[at].name for at in match.pair), ""
        if frozenset(match.pair) in referee.repeating:
            agents = sorted((agent.name, agent.digest) for agent in referee.setup(*match.pair).agents)
            key = hashlib.sha256(repr((fingerprint, agents)).encode()).hexdigest()[:16]
        return [ladder.Game(first, second, points, key) for points in match.points[match.is_rated].tolist()]

    by_match = map(rated, referee.matches)
    return [game for games in zip_longest(*by_match) for game in games if game]


def _clips(referee: Referee, matches: list[Match], cell: Values, can_watch: bool) -> list[Clip]:
    """Record a game from each of the first few matches in which nobody forfeited."""
    clips = []
    for match in [match for match in matches if match.seed is not None][:_CLIPS]:
        try:
            gif, cause = referee.clip(match)
        except InputError:  # the game cannot be drawn
            return []
        setup = referee.setup(*match.pair)
        assert setup.opponent
        who = {"agent": setup.agent.source, "opponent": setup.opponent.source}
        command = command_line("watch", **setup.game.arguments, **who, seed=match.seed, set=cell)
        clips.append(Clip(gif, setup.agent.name, setup.opponent.name, cause, command if can_watch else ""))
    return clips
