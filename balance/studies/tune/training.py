"""A study of how an agent is trained: its hyperparameters, its rewards, or both."""

import itertools
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import tomli_w
from optuna.distributions import BaseDistribution, IntDistribution
from optuna.trial import TrialState

from balance import files, progress
from balance.command_line import command_line
from balance.envs import recipes
from balance.errors import InputError, pick
from balance.game.protocol import UserCode
from balance.params import Value, Values
from balance.planning.game_checks import GameChecks
from balance.planning.plan import Scenario, open_scenario, parse_axes
from balance.planning.request import Axes
from balance.players import player
from balance.seeds import sweep_seeds
from balance.studies.review.grid import choose_grid
from balance.studies.tune import space
from balance.studies.tune.request import TuneRequest
from balance.studies.tune.store import StudyStore, open_store, require_own
from balance.studies.tune.trials import Outcome, Task, train_and_score
from balance.training import inputs, job, log, settings
from balance.training.job import CHECKPOINT, STOP, Job

SETTINGS, RECIPE = "settings.toml", "recipe.toml"
_VARIED, _OBJECTIVES = ("hyperparameters", "rewards"), ("score", "robustness", "cost")
_TRIALS, _MAX_CELLS = 30, 200
_MAX_EARLY_FAILURES = 5  # with no success; after so many, the fault is not in the trials' values


class TrainingProblem:
    """A validated request to tune training: default settings, search space, and how to score a trial."""

    def __init__(self, request: TuneRequest) -> None:
        self.request, self.objective = request, pick("objective", request.objective, _OBJECTIVES)
        with_ranges = list(itertools.compress(_VARIED, (request.space, request.rewards)))
        varied = {pick("thing to vary", name, _VARIED) for name in request.vary or with_ranges or _VARIED[:1]}
        if unused := [name for name in with_ranges if name not in varied]:
            raise InputError(f"There are ranges for {unused[0]}, which are not varied. Add them to `vary`.")
        scenario = open_scenario(request)
        if request.score and not scenario.game.score.key:
            raise InputError("A built-in game is tuned on its own score. Leave out --score.")
        self.evaluator = scenario.evaluator
        trained_as = player.load(request.player)
        self._tuned = job.JobOptions(request.algo, player=trained_as, terms=request.terms, set=request.set)
        user_terms = recipes.user_terms(request.terms)
        # The untuned default knows nothing of the user's terms, unless their own recipe weights them.
        terms = request.terms if request.recipe or "rewards" not in varied else None
        self._untuned = replace(
            self._tuned, steps=request.steps, settings=request.settings, recipe=request.recipe, terms=terms
        )
        self.default = job.plan(scenario.game, self._untuned)
        self.game = game = self.default.game
        name = f"tune-{files.safe_name(game.name)}-{self.default.algorithm}"
        name += "-rewards" if "rewards" in varied else ""
        self.folder = Path(request.out) if request.out else files.RUNS / (request.name or name)
        require_own(self.folder, SETTINGS, RECIPE, "agent", "trials/[0-9]*", "finals/*-[0-9]*")
        axes = self._robustness_axes(scenario.fixed)
        rows, settled = itertools.product(*axes.values()), replace(scenario, game=game)
        self.cells = [settled.cell(dict(zip(axes, row, strict=True))) for row in rows]
        self.profile = self._profile_cells(scenario, axes)
        self.space: dict[str, BaseDistribution] = {}
        if "hyperparameters" in varied:
            self.space |= space.of_hyperparameters(self.default, request.space)
        if "rewards" in varied:
            self.space |= space.of_rewards(self.default, user_terms, request.rewards)
        budget = self.default.settings.steps
        if self.objective == "cost":
            self.space.setdefault("steps", IntDistribution(budget // 8, budget, log=True))
        self.episodes = request.episodes or (100 if game.is_fast else 20)
        self._readers = inputs.readers(game, user_terms)
        self._facts = {
            "kind of study": sorted(varied),
            "game": game.name,
            "version of the game's code": game.identity,
            "algorithm": self.default.algorithm,
            "objective": [self.objective, axes, self.episodes],
            "step budget": budget,
            "default, player or --set": self.default.digest,
        }

    def _robustness_axes(self, fixed: Values) -> dict[str, tuple[Value, ...]]:
        game, request = self.game, self.request
        if bool(request.params) != (self.objective == "robustness"):
            raise InputError(
                "--param needs --objective robustness, or a --target to tune the game itself."
                if request.params
                else "Robustness is the mean score over a sweep. Add --param NAME VALUES."
            )
        axes = parse_axes(game, request.params)
        if (count := math.prod(map(len, axes.values()))) > _MAX_CELLS:
            raise InputError(
                f"Each trial would play {count:,} cells; the limit is {_MAX_CELLS}. Use larger steps."
            )
        if axes and isinstance(game, UserCode):
            GameChecks(game, axes, fixed, game.max_steps, None)
        return axes

    def _profile_cells(self, scenario: Scenario, axes: Axes) -> list[Values]:
        """Return the parameter values at which the report plots the score before and after tuning."""
        for name, values in axes.items():
            if self.game.param(name).is_numeric:
                return [{name: value} for value in values]
        grid = choose_grid(scenario, {}, 5)
        return [{grid.param.name: value} for value in grid.values] if grid else []

    def open_store(self) -> AbstractContextManager[StudyStore]:
        """Open the Optuna database of this study, for use in a `with` block."""
        directions = ["maximize", "minimize"] if self.objective == "cost" else ["maximize"]
        return open_store(
            self.request, self.folder, self.space, directions, self._facts, self.game, self._readers
        )

    def job_for(self, params: Values | None, seed_offset: int, folder: Path) -> Job:
        """Return a job that trains in `folder` with a trial's `params`, or the default settings if None."""
        request = self._untuned
        if params is not None:  # go through files, so that `train` gives the same agent from them
            self.write_settings(params, folder)
            request = replace(self._tuned, settings=folder / SETTINGS)
        seed = self.request.seed * 10**6 + seed_offset
        return replace(job.plan(self.game, replace(request, seed=seed)), folder=folder)

    def write_settings(self, params: Values, folder: Path) -> None:
        """Write a trial's hyperparameters and reward weights to `folder`, as files for `balance train`."""
        table = space.settings_for(self.default.settings, self.default.algorithm, params)
        head = {"format_version": settings.FORMAT_VERSION, "extends": "sb3", "recipe": RECIPE}
        files.write(folder / SETTINGS, tomli_w.dumps(head | table))
        recipe = space.recipe_for(self.default.recipe, params)
        files.write(folder / RECIPE, tomli_w.dumps({"format_version": recipes.FORMAT_VERSION} | recipe))

    def train_command(self) -> str:
        """Return the command that trains with the winner's settings."""
        default, path = self.default, (self.folder / SETTINGS).as_posix()
        flags = {"algo": default.algorithm, "settings": path, "terms": self.request.terms}
        flags["player"] = self.request.player if default.player.limits else None
        return command_line("train", **self.game.arguments, **flags, set=default.changes)


class TrialSearch:
    """Trains a study's trials side by side, and prunes those that fall behind."""

    def __init__(self, problem: TrainingProblem, store: StudyStore) -> None:
        self._problem, self._store, self._wanted = problem, store, problem.request.trials or _TRIALS
        self._running: dict[Path, optuna.Trial] = {}
        self._reported: dict[Path, int] = {}

    def train_all(self) -> None:
        """Train every trial that is still wanted. Raises RunError if none finishes."""
        evaluator, games = self._problem.evaluator, [self._problem.game]
        for task, outcome in evaluator.run_tasks(train_and_score, self._tasks(), self._report_checks, games):
            self._store.note_files(outcome.files)
            self._report_checks(task)
            self._tell(task.job, outcome)
        self._store.require_complete_trial()

    def _tasks(self) -> Iterator[Task]:
        problem = self._problem
        while self._store.has_more(self._wanted):
            trial = self._store.ask()
            folder = problem.folder / "trials" / f"{trial.number:03}"
            try:
                training = problem.job_for(trial.params, trial.number, folder)
            except InputError as error:
                self._fail(trial, str(error))
                continue
            self._running[folder] = trial
            yield Task(training, problem.cells, sweep_seeds(problem.request.seed, problem.episodes))

    def _report_checks(self, task: Task) -> None:
        """Report a training's new interim scores to Optuna, and stop the training if Optuna prunes it."""
        folder, checks = task.job.folder, log.progress_in(task.job.folder)[1]
        if len(checks) == self._reported.get(folder, 0) or self._problem.objective == "cost":
            return
        trial, self._reported[folder] = self._running[folder], len(checks)
        known = self._store.trials()[trial.number].intermediate_values
        for step, best in enumerate(np.maximum.accumulate([score for _, score in checks])):
            if step not in known:
                trial.report(float(best), step)
        if len(checks) < space.CHECKS - 1 and trial.should_prune():
            files.write(folder / STOP, "")

    def _tell(self, training: Job, outcome: Outcome) -> None:
        trial, (steps, checks) = self._running.pop(training.folder), log.progress_in(training.folder)
        trial.set_user_attr("steps", steps)
        trial.set_user_attr("budget", training.settings.steps)
        if outcome.error:
            self._fail(trial, outcome.error)
        elif outcome.scores is None:
            self._store.study.tell(trial, state=TrialState.PRUNED)
            self._say(trial, f"pruned at {max(score for _, score in checks):,.4g}, after {steps:,} steps")
        else:
            score, unit = float(np.nanmean(outcome.scores)), training.game.score.unit
            trial.set_user_attr("seconds", outcome.seconds)
            self._store.study.tell(trial, [score, outcome.seconds][: len(self._store.study.directions)])
            self._say(trial, f"{score:,.4g} {unit}".strip() + f", in {outcome.seconds:,.0f} s")
        (training.folder / CHECKPOINT).unlink(missing_ok=True)

    def _fail(self, trial: optuna.Trial, error: str) -> None:
        self._store.fail(trial, error)
        self._say(trial, f"failed. {error.rstrip('.')}")
        if len(self._store.trials(TrialState.FAIL)) >= _MAX_EARLY_FAILURES:
            self._store.require_complete_trial()

    def _say(self, trial: optuna.Trial, text: str) -> None:
        progress.listener().say(f"Trial {trial.number} of {max(self._wanted, self._store.asked)}: {text}.")
