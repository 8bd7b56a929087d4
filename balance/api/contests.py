"""Playing agents against each other."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.studies.tournament.tournament import TournamentResult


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
    """Play agents against each other. `ratings` maps each name to its Elo, and `standings` has the rest."""
    from balance.studies.tournament.tournament import TournamentRequest, tournament

    request = TournamentRequest.of(
        game=game, agents=agents, format=format, episodes=episodes, players=player, set=set, seed=seed,
        actions=actions, timeout=timeout, match_seconds=match_seconds, memory=memory, sandbox=sandbox,
        allow_pickle=allow_pickle, workers=workers, ladder=ladder, out=out,
        minutes=minutes,
    )  # fmt: skip
    return tournament(request)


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
    """Run a tournament site for a game for two, until it is interrupted. All that it keeps is in `out`."""
    from balance.site import server
    from balance.site.options import Options

    options = {"port": port, "host": host, "url": url, "episodes": episodes, "timeout": timeout}
    options |= {"match_seconds": match_seconds, "memory": memory}
    server.serve(Options.of(os.fspath(game), out, options), new_password)


def parallel_env(game: str, **options: Any) -> Any:
    """A game for two as a PettingZoo `ParallelEnv`. `options` are as for `gymnasium.make`."""
    from balance.envs.parallel import ParallelEnv

    return ParallelEnv(game, **options)
