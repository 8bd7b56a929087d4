"""A function for each command. Each imports what it needs when called, so that the others start fast."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from balance.errors import InputError, RunError
from balance.progress import warns_once

if TYPE_CHECKING:
    import xarray as xr

    from balance.interactive.replay import Ending
    from balance.kinds import InitResult
    from balance.studies.calibrate import CalibrateResult
    from balance.studies.catalogue import Description
    from balance.studies.check import CheckResult
    from balance.studies.curriculum import CurriculumResult
    from balance.studies.diff import DiffResult
    from balance.studies.level_survey import LevelFacts
    from balance.studies.population.predict import PredictResult
    from balance.studies.review.review import ReviewResult
    from balance.studies.solve import SolveResult
    from balance.studies.study import StudyResult
    from balance.studies.tournament.tournament import TournamentResult
    from balance.studies.tune.design import DesignResult
    from balance.studies.tune.finals import TrainingResult

PathLike = str | os.PathLike[str]


class _Default(str):
    """A default, told apart from the same text given on purpose."""


_NO_ALGO = _Default("ppo")


def games(game: PathLike | None = None) -> list[Description]:
    """Describe the game named, or each built-in one: its parameters, presets, agents and recipes."""
    from balance.studies import catalogue

    return catalogue.games(game)


@warns_once
def init(game: PathLike, *, out: PathLike | None = None) -> InitResult:
    """Write a spec for a pygame script, or for a program in a language, and return what was guessed."""
    from balance import kinds
    from balance.isolation import child

    with child.closing():
        return kinds.init(os.fspath(game), None if out is None else Path(out))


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
    """Train an agent on Normal for each algorithm and seed, and return their folders.

    With no `algo` or `steps`, a game of your own gets a race of several methods, for `minutes`.
    An interrupted training resumes when it is asked for again, and a finished one is not repeated,
    unless `fresh` is set.
    """
    from balance.players.player import load
    from balance.studies.train import train
    from balance.training import job

    options = (steps, settings, recipe, checkpoints, load(player), terms, set or {}, minutes)
    algos = [None] if algo is _NO_ALGO else _many(algo)
    requests = [job.TrainRequest(name, number, *options) for name in algos for number in _many(seed)]
    return train(os.fspath(game), score, requests, workers, out, fresh)


@warns_once
def sweep(
    game: PathLike | None = None,
    params: Mapping[str, Any] | None = None,
    *,
    spec: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    agents: PathLike | Sequence[PathLike] | None = None,
    players: PathLike | Sequence[PathLike] | None = None,
    opponent: PathLike | None = None,
    episodes: int | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    actions: str | None = None,
    path: str | None = None,
    score: str | None = None,
    samples: int | None = None,
    sampler: str | None = None,
    timeout: float | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    fresh: bool = False,
    workers: int | None = None,
    ray_address: str | None = None,
    out: PathLike | None = None,
) -> xr.Dataset:
    """Play every combination of `params`, write the result and its report, and return the result.

    `params` maps names to lists, or to text such as "50:400:25". Arguments override those of a TOML
    `spec`. The result's file is `result.encoding["source"]`, and its report's `result.encoding["report"]`.
    """
    from balance.studies.sweep.request import SweepRequest
    from balance.studies.sweep.sweep import sweep

    request = SweepRequest.from_spec(
        spec, game=game, params=params, set=set, agents=agents, players=players, opponent=opponent,
        episodes=episodes, max_steps=max_steps, seed=seed, actions=actions, path=path, score=score,
        samples=samples, sampler=sampler, timeout=timeout, allow_pickle=allow_pickle, fresh=fresh,
        workers=workers, ray_address=ray_address, out=out,
        minutes=minutes,
    )  # fmt: skip
    result = sweep(request, meanwhile=lambda: import_module("balance.reports.compose"))
    page = report(result)
    result.encoding["report"] = str(page)
    if result["failed"].all():
        raise RunError(f"Every episode failed, the first with: {result['error'].values.flat[0]}. See {page}.")
    return result


@warns_once
def report(
    *sources: PathLike | xr.Dataset,
    out: PathLike | None = None,
    playtests: PathLike | Sequence[PathLike] = (),
    metric: str | None = None,
) -> Path:
    """Write a report on results or agent folders, as .html, .png, .svg or .csv, and return its path.

    `metric` names another of a result's numbers, such as "info.turns", to draw in place of its score.
    """
    from balance.reports import compose

    if not sources:
        raise InputError("Nothing to report on. Give a result file or an agent folder.")
    return compose.report(sources, out, [Path(path) for path in _many(playtests)], metric)


@warns_once
def show(source: PathLike | xr.Dataset, *, playtests: PathLike | Sequence[PathLike] = ()) -> object:
    """For a notebook to display: the charts of a result or an agent folder, a report's page, or a GIF."""
    from balance.reports import compose

    return compose.show(source, [Path(path) for path in _many(playtests)])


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


@warns_once
def diff(
    old: PathLike | xr.Dataset, new: PathLike | xr.Dataset, *, out: PathLike | None = None
) -> DiffResult:
    """Compare two results of one game. `changed` says whether they differ beyond luck."""
    from balance.studies import diff

    return diff.diff(old, new, out)


@warns_once
def check(
    spec: PathLike,
    *,
    junit: PathLike | None = None,
    markdown: PathLike | None = None,
    allow_inconclusive: bool = False,
    seed: int | None = None,
    minutes: float | None = None,
    allow_pickle: bool = False,
    fresh: bool = False,
    workers: int | None = None,
) -> CheckResult:
    """Test the assertions of a TOML `spec`. `passed` says whether all hold, and `checks` has each verdict."""
    from balance.studies.check import check

    return check(
        Path(spec), junit=junit, markdown=markdown, allow_inconclusive=allow_inconclusive, seed=seed,
        allow_pickle=allow_pickle, fresh=fresh, workers=workers,
        minutes=minutes,
    )  # fmt: skip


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
        game=game, playtests=_many(playtests), tester=tester, agents=agent, opponent=opponent, set=set,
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


@warns_once
def curriculum(
    scenes: PathLike,
    levels: int,
    objective: str = "smooth",
    *,
    clusters: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> CurriculumResult:
    """Divide the scenes of a scene-by-pattern CSV file among `levels`, and return each level's scenes."""
    from balance.studies import curriculum

    return curriculum.curriculum(Path(scenes), levels, objective, clusters, seed, out)


def levels(
    game: str, levels: PathLike | Sequence[PathLike] = (), *, out: PathLike | None = None
) -> list[LevelFacts]:
    """Check these levels, or all that are built in, and return each one's size, patterns and solution."""
    from balance.studies import level_survey

    return level_survey.survey(game, _many(levels), out)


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

    With `result`, replay that file's episode with this `seed` at the swept values given in `set`.
    """
    from balance.interactive.watch import WatchRequest, watch

    request = WatchRequest(
        game, result, agent, opponent, player, set or {}, seed, score, allow_pickle, minutes
    )
    return watch(request, start, seconds, speed, out)


def clean() -> int:
    """Delete the stored episodes that let sweeps resume, and the copies of games. Return their bytes."""
    from balance.evaluation import store
    from balance.workspace import storage

    return store.clear() + storage.clear()


@warns_once
def study(
    spec: PathLike, *, shipped: bool = False, workers: int | None = None, out: PathLike | None = None
) -> StudyResult:
    """Run the benchmark, transfer or appearance study of a TOML `spec`.

    Returns its `kind`, the path of its `report`, and its measures.
    """
    from balance.studies.study import study

    return study(Path(spec), shipped, workers, out)


def _many(names: Any) -> list[Any]:
    return [names] if isinstance(names, str | int | os.PathLike) else list(names)
