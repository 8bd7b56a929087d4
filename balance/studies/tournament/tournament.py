"""From entrants to standings, ratings and a report."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from balance import files, progress
from balance.agents.agent import baseline
from balance.analysis import brackets, ratings
from balance.command_line import command_line
from balance.errors import InputError, pick
from balance.evaluation.setup import Setup
from balance.game.protocol import Compiled
from balance.interactive import viewer
from balance.interactive.replay import Replay
from balance.isolation import child
from balance.params import Values
from balance.planning.plan import Scenario, open_scenario
from balance.planning.request import Name, Request
from balance.reports import page
from balance.reports import tournament as report
from balance.reports.caveats import sentences
from balance.reports.page import Picture
from balance.seeds import MAX_EPISODES, MAX_SEED
from balance.studies.tournament import entrants, ladder
from balance.studies.tournament.arena import Arena, Match
from balance.studies.tournament.entrants import Entrant, Limits

FORMATS = ("round-robin", "double-elimination", "challenge")
MAX_GAMES = 10_000
_CLIPS, _CLIP_SECONDS, _CLIP_SIDE, _CLIP_FRAME_MS = 4, 8.0, 400, 70


class TournamentRequest(Request):
    """The arguments of `tournament`."""

    command = "tournament"
    match_seconds: float
    memory: int
    format: str
    episodes: int
    ladder: Name | None = None
    out: Name | None = None


@child.closing()
def tournament(request: TournamentRequest) -> dict[str, Any]:
    """Play the tournament, update the ladder, write the report, and return the standings."""
    spec, games, kept, out = request, request.episodes, request.ladder, request.out
    limits = files.validate(Limits, request.model_dump(include={*Limits.model_fields}), "tournament")
    kind = pick("format", request.format.replace("_", "-").replace(" ", "-"), FORMATS)
    if games % 2 or not 2 <= games <= MAX_GAMES:
        raise InputError(
            f"Sides are swapped, so episodes must be even, from 2 to {MAX_GAMES:,}; not {games}."
        )
    if kind == "challenge" and len(spec.agents) != 2:
        raise InputError("A challenge is between two agents. Give --agent twice.")
    scenario = open_scenario(spec)
    game, cell = scenario.game, {**scenario.players[0].limits, **scenario.cell({})}
    if game.players != 2:
        raise InputError(f"{game.name} is for one player. A tournament needs a game for two, such as brawl.")
    path = Path(out) if out else files.RUNS / f"{game.name}-tournament.html"
    page.require_output(path)
    ladder_path = Path(kept) if kept else files.RUNS / f"{game.name}-ladder.json"
    before = ladder.read(ladder_path, game.name, cell)

    if isinstance(game, Compiled):
        game.compile()  # compiled once here, in place of once in each entrant's process
    field = entrants.gather(scenario, game, limits, scenario.evaluator.most_workers)
    warnings = _of_entrants(field, before)
    field.sort(key=lambda one: -before.entrants.get(one.name, ladder.Rung()).elo)  # stable, for newcomers
    # Playing the same games again would tell the ladder nothing new.
    seed = spec.seed if "seed" in spec.model_fields_set else before.tournaments
    first = seed * MAX_EPISODES % (MAX_SEED + 1)
    base = Setup(game, baseline("random"), game.max_steps, limits.timeout, max_bytes=limits.max_bytes)
    with scenario.evaluator as evaluator:
        arena = Arena(field, base, cell, evaluator, games, range(first, first + MAX_EPISODES))
        bouts = brackets.double_elimination(len(field), arena.decide) if kind == "double-elimination" else []
        if not bouts:
            arena.play(brackets.round_robin(len(field)))

    names = [one.name for one in field]
    forfeits = {one.name: one.forfeit for one in field if one.forfeit}
    for at, faults in arena.faults.items():
        forfeits[names[at]] = faults[0]
        rest = ", and then all the rest" * arena.is_out(at)
        warnings.append(f"{names[at]} forfeited {len(faults):,} games{rest}, the first for: {faults[0]}.")
        progress.listener().warn(warnings[-1])
    points = np.zeros((len(field), len(field)))
    for match in arena.matches:
        points[match.pair] += match.points.sum()
        points[match.pair[::-1]] += (1 - match.points).sum()
    digests = {one.name: one.agent.digest if one.agent else "" for one in field}
    after = ladder.record(ladder_path, before, digests, _in_turn(arena.matches, names))
    found = report.Outcome(
        title=f"{game.title}: {kind.replace('-', ' ')}",
        names=names,
        order=brackets.standings(bouts) if bouts else np.argsort(-points.sum(axis=1), kind="stable").tolist(),
        points=points,
        rated=ratings.bradley_terry(points),
        elo=[after.entrants[name].elo for name in names],
        bouts=[(bout, match.points) for bout, match in zip(bouts, arena.matches, strict=False)],
        warnings=warnings,
        facts={
            "Games": f"{games:,} in each match, with sides swapped; --seed {seed}",
            "Ladder": str(ladder_path),
        }
        | {f"Agent {one.name}": one.agent.origin for one in field if one.agent},
    )
    if path.suffix.lower() == ".html":
        shown = (
            arena.matches[::-1]
            if bouts
            else sorted(arena.matches, key=lambda m: sorted(map(found.order.index, m.pair))[::-1])
        )
        playable = (match for match in shown if match.seed is not None)
        found.clips = [_clip(arena, match, cell, scenario) for match in itertools.islice(playable, _CLIPS)]
    section = report.section(found)
    page.write(section.title, [section], path)
    return {
        "ratings": {names[at]: found.elo[at] for at in found.order},
        "standings": found.standings().to_dict("records"),
        "matches": [
            {
                "entrants": [names[at] for at in match.pair],
                "points": [match.points.sum().item(), (1 - match.points).sum().item()],
            }
            for match in arena.matches
        ],
        "finding": section.findings[0],
        "forfeits": forfeits,
        "warnings": warnings,
        "report": path,
        "ladder": ladder_path,
    }


def _of_entrants(field: list[Entrant], before: ladder.Ladder) -> list[str]:
    warnings = []
    for one in field:
        if one.agent is None:
            warnings.append(f"{one.name} failed its validation match, and forfeits: {one.forfeit}.")
            continue
        warnings += sentences(one.agent.caveats)
        if before.entrants.get(one.name, ladder.Rung()).digest not in ("", one.agent.digest):
            warnings.append(
                f"{one.name} has changed since it last played, and keeps its place on the ladder."
            )
    for warning in warnings:
        progress.listener().warn(warning)
    return warnings


def _in_turn(matches: list[Match], names: list[str]) -> list[tuple[str, str, float]]:
    """Every match's first game, then every second: Elo leans on the latest games."""
    games = [
        (number, names[match.pair[0]], names[match.pair[1]], points)
        for match in matches
        for number, points in enumerate(match.points.tolist())
    ]
    return [game[1:] for game in sorted(games, key=lambda game: game[0])]


def _clip(arena: Arena, match: Match, cell: Values, scenario: Scenario) -> Picture:
    setup = arena.setup(*match.pair)
    assert setup.opponent and match.seed is not None
    replay = Replay(setup, cell, match.seed)
    ending = replay.ending()
    start = max(ending["seconds"] - _CLIP_SECONDS, 0.0)
    gif = viewer.gif(replay, start, ending["seconds"] + 1, 1.0, _CLIP_SIDE, _CLIP_FRAME_MS)
    who = {"agent": setup.agent.source, "opponent": setup.opponent.source}
    command = command_line("watch", **setup.game.arguments, **who, seed=match.seed, set=cell)
    caption = f"{setup.agent.name} (p1) against {setup.opponent.name}: the end of a game, {ending['cause']}."
    return Picture(gif, caption, "" if scenario.sampled else command)
