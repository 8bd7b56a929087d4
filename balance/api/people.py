"""Fitting simulated players to playtests, and predicting people's results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from balance.api.arguments import PathLike, as_list
from balance.progress import warns_once

if TYPE_CHECKING:
    from balance.studies.calibrate import CalibrateResult
    from balance.studies.population.predict import PredictResult


@warns_once
def calibrate(
    game: PathLike,
    playtests: PathLike | Sequence[PathLike],
    *,
    level_file: PathLike | None = None,
    win_score: float | None = None,
    episodes: int | None = None,
    tester: str | None = None,
    agent: PathLike | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    score: str | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> CalibrateResult:
    """Fit a player to CSV files of scores, or a population to ones of attempts and wins, and return the fit.

    Its file is under the key `player`. `level_file` is a CSV with the values of the levels that they name.
    """
    from balance.studies.calibrate import CalibrateRequest, calibrate

    request = CalibrateRequest.of(
        game=game, playtests=as_list(playtests), tester=tester, agents=agent, opponent=opponent, set=set,
        max_steps=max_steps, seed=seed, score=score, allow_pickle=allow_pickle, workers=workers, out=out,
        minutes=minutes, level_file=level_file, win_score=win_score, episodes=episodes,
    )  # fmt: skip
    return calibrate(request)


@warns_once
def predict(
    game: PathLike,
    population: PathLike,
    levels: PathLike | Sequence[Mapping[str, Any]] | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    agent: PathLike | None = None,
    opponent: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    attempts: int | None = None,
    allow_pickle: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> PredictResult:
    """Predict people's pass rates, chart them in order with their spikes, and return them under `levels`.

    `population` is a file that `calibrate` fitted to attempts and wins. The levels are the rows of a CSV
    file, or dicts of values with any name under "level", or every combination of `params`.
    """
    from balance.studies.population.predict import predict

    return predict(
        Path(population), levels, out, game=game, params=params, agents=agent, opponent=opponent, set=set,
        attempts=attempts, allow_pickle=allow_pickle, workers=workers,
    )  # fmt: skip
