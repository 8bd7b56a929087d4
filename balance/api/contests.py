"""Playing agents against each other."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from balance.api.arguments import PathLike
from balance.progress import warns_once


class TournamentResult(TypedDict):
    """What `tournament` returns: Elo ratings, standings, match results, and the paths of its files."""

    ratings: dict[str, float]
    standings: list[dict[str, Any]]  # the rows of its table
    matches: list[dict[str, list]]  # each one's two entrants, their points, and how many are by forfeit
    finding: str
    forfeits: dict[str, str]
    warnings: list[str]
    report: Path
    ladder: Path


@warns_once
def tournament(
    game: str,
    agents: PathLike | Sequence[PathLike],
    *,
    format: str = "round-robin",
    episodes: int = 40,
    player: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int | None = None,
    actions: str | None = None,
    timeout: float = 5.0,
    match_seconds: float = 30.0,
    memory: int = 2000,
    sandbox: bool = False,
    minutes: float | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    ladder: PathLike | None = None,
    out: PathLike | None = None,
) -> TournamentResult:
    """Play agents against each other in a two-player game, and return their Elo ratings and standings."""
    arguments = dict(locals())
    from balance import files
    from balance.api import pages
    from balance.files import outputs
    from balance.isolation import child
    from balance.reports.tournament import section
    from balance.studies.tournament.tournament import TournamentRequest, open_tournament, play

    request = TournamentRequest.of(**arguments)
    with child.closing():
        scenario = open_tournament(request)
        path = Path(out or files.RUNS / f"{files.safe_name(scenario.game.name)}-tournament.html")
        pages.require_output(path)
        played = play(request, scenario, with_clips=path.suffix.lower() == ".html")
    report, owner = section(played), outputs.Owner(request.command_line(ladder=request.ladder))
    path = path if out else owner.place(path)
    pages.write(report.title, [report], path, owner)
    return {
        "ratings": {played.names[at]: played.elo[at] for at in played.order},
        "standings": played.standings().to_dict("records"),
        "matches": [
            {"entrants": [played.names[at] for at in pair], "points": points, "by_forfeit": by_forfeit}
            for pair, points, by_forfeit in played.matches
        ],
        "finding": report.findings[0],
        "forfeits": played.forfeits,
        "warnings": list(report.warnings),
        "report": path,
        "ladder": played.ladder,
    }


@warns_once
def serve(
    game: PathLike,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    url: str | None = None,
    episodes: int = 10,
    timeout: float = 1.0,
    match_seconds: float = 30.0,
    memory: int = 1000,
    new_password: str | None = None,
    out: PathLike | None = None,
) -> None:
    """Run a tournament website for a two-player game, until interrupted.

    The site's data is kept in the folder `out`.
    """
    from balance.site import server
    from balance.site.options import Options

    options = {"port": port, "host": host, "url": url, "episodes": episodes, "timeout": timeout}
    options |= {"match_seconds": match_seconds, "memory": memory}
    server.serve(Options.of(os.fspath(game), out, options), new_password)


def parallel_env(game: str, **options: Any) -> Any:
    """Return a game for two as a PettingZoo `ParallelEnv`. `options` are as for `gymnasium.make`."""
    from balance.envs.parallel import ParallelEnv

    return ParallelEnv(game, **options)
