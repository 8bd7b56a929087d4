"""Finding the values that meet targets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from balance.api.arguments import PathLike
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.studies.solve import SolveResult
    from balance.studies.tune.design import DesignResult
    from balance.studies.tune.finals import TrainingResult


@warns_once
def solve(
    game: PathLike,
    params: Mapping[str, Any],
    targets: str | Sequence[str] | Mapping[str, Any],
    *,
    player: PathLike | None = None,
    agent: PathLike | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    win_score: float | None = None,
    episodes: int = 2000,
    max_steps: int | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
) -> SolveResult:
    """Find where one parameter meets each target: `solve("flappy", {"gap": (75, 300)}, "score=20")`.

    `value`, `low` and `high` are the first target's, and None if it has no answer; `targets` has all.
    """
    from balance.studies.solve import SolveRequest, solve

    request = SolveRequest.of(
        game=game, params=params, targets=targets, players=player, agents=agent, opponent=opponent, set=set,
        win_score=win_score, episodes=episodes, max_steps=max_steps, seed=seed, score=score,
        allow_pickle=allow_pickle, workers=workers,
        minutes=minutes,
    )  # fmt: skip
    return solve(request)


@warns_once
def tune(
    game: PathLike | None = None,
    params: Mapping[str, Any] | None = None,
    targets: str | Sequence[str] | None = None,
    *,
    spec: PathLike | None = None,
    algo: str | None = None,
    trials: int | None = None,
    steps: int | None = None,
    vary: str | Sequence[str] | None = None,
    objective: str | None = None,
    settings: PathLike | None = None,
    recipe: PathLike | None = None,
    terms: PathLike | None = None,
    player: PathLike | None = None,
    agent: PathLike | None = None,
    win_score: float | None = None,
    set: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    prune: bool | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> TrainingResult | DesignResult:
    """Run an Optuna study of an agent's training or, given `targets`, of the game's `params`.

    Arguments override those of a TOML `spec`. Returns the paths of the study and its report, with the
    `winner` and its `settings` and `agent`, or the `designs`.
    """
    from balance.studies.tune.request import build_request
    from balance.studies.tune.tune import tune

    request = build_request(
        spec, game=game, params=params, targets=targets, algo=algo, trials=trials, steps=steps, vary=vary,
        objective=objective, settings=settings, recipe=recipe, terms=terms, player=player, agent=agent,
        win_score=win_score, set=set, episodes=episodes, prune=prune, seed=seed, score=score,
        allow_pickle=allow_pickle, workers=workers, out=out,
        minutes=minutes,
    )  # fmt: skip
    return tune(request)
