"""Reviewing a game's balance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.studies.review.review import ReviewResult


@warns_once
def review(
    game: PathLike,
    params: Mapping[str, Any] | None = None,
    *,
    targets: str | Sequence[str] | Mapping[str, Any] | None = None,
    agents: PathLike | Sequence[PathLike] | None = None,
    players: PathLike | Sequence[PathLike] | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    win_score: float | None = None,
    episodes: int | None = None,
    fine_tune: bool = False,
    max_steps: int | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    fresh: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> ReviewResult:
    """Write one page on a game's balance, and return its path, under `report`, with what to ship.

    `params` names the parameters to move, and their ranges, if the presets do not. `targets` are texts such
    as "Easy:score=90".
    """
    from balance.studies.review.review import ReviewRequest, review

    request = ReviewRequest.of(
        game=game, params=params, agents=agents, players=players, opponent=opponent, set=set,
        win_score=win_score, episodes=episodes, fine_tune=fine_tune, max_steps=max_steps, seed=seed,
        score=score, allow_pickle=allow_pickle, fresh=fresh, workers=workers, out=out,
        minutes=minutes, targets=targets,
    )  # fmt: skip
    return review(request)
