"""Training agents."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from balance.api.arguments import PathLike, as_list
from balance.progress import warns_once


class _Default(str):
    """A string used as a default argument, so that `is` can tell it from the same text passed explicitly."""


_NO_ALGO = _Default("ppo")


@warns_once
def train(
    game: PathLike,
    *,
    algo: str | Sequence[str] = _NO_ALGO,
    seed: int | Sequence[int] = 0,
    steps: int | None = None,
    minutes: float | None = None,
    checkpoints: int | None = None,
    settings: PathLike = "tuned",
    recipe: PathLike | None = None,
    terms: PathLike | Mapping[str, Callable[[Any, Any, Any], float]] | None = None,
    set: Mapping[str, Any] | None = None,
    player: PathLike = "perfect",
    score: str | None = None,
    fresh: bool = False,
    workers: int | None = None,
    out: PathLike | None = None,
) -> list[Path]:
    """Train an agent on the Normal preset for each algorithm and seed, and return their folders.

    With no `algo` or `steps`, several methods are tried on a game of your own for `minutes`, and the best is
    kept. An interrupted training resumes when it is asked for again, and a finished one is not repeated,
    unless `fresh` is set.
    """
    from balance.players.player import load
    from balance.studies.train import train
    from balance.training import job

    options = (steps, settings, recipe, checkpoints, load(player), terms, set or {}, minutes)
    algos = [None] if algo is _NO_ALGO else as_list(algo)
    each = [job.JobOptions(name, number, *options) for name in algos for number in as_list(seed)]
    return train(os.fspath(game), score, each, workers, out, fresh)
