"""Playing a game, or watching an agent play it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.interactive.replay import Ending


@warns_once
def play(
    game: str,
    *,
    set: Mapping[str, Any] | None = None,
    opponent: PathLike | None = None,
    seed: int | None = None,
    episodes: int | None = None,
    tester: str = "",
    out: PathLike | None = None,
) -> Path:
    """Open a window for a person to play in, append each episode to a CSV file, and return its path."""
    from balance.interactive import person

    return person.play(game, set or {}, opponent, seed, episodes, tester, out)


@warns_once
def watch(
    game: PathLike | None = None,
    *,
    result: PathLike | None = None,
    agent: PathLike | None = None,
    opponent: PathLike | None = None,
    player: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int | None = None,
    start: float = 0.0,
    seconds: float | None = None,
    speed: float = 1.0,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    out: PathLike | None = None,
) -> Ending:
    """Show an agent's episode in a window, or write it to the GIF `out`, and return how it ended.

    To replay an episode from a sweep, pass the sweep's file as `result`, and choose the episode with `seed`
    and `set`.
    """
    arguments = dict(locals())
    from balance.interactive.watch import WatchRequest, watch

    return watch(WatchRequest.of(**arguments))
