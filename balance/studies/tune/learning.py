"""A study of how an agent is trained: its hyperparameters, its rewards, or both."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import tomli_w
from optuna.distributions import IntDistribution
from optuna.trial import TrialState

from balance import files, kinds, progress
from balance.envs import recipes
from balance.errors import InputError, RunError, pick
from balance.evaluation.evaluator import Evaluator
from balance.game.protocol import Compiled, UserCode
from balance.params import Value, Values, parse_values
from balance.planning.game_checks import GameChecks
from balance.planning.plan import Scenario, open_scenario
from balance.players import player
from balance.seeds import sweep_seeds
from balance.studies.review import layout
from balance.studies.tune import finals, ledger, space, trials
from balance.studies.tune.ledger import Ledger
from balance.studies.tune.request import TunePlayRequest, TuneRequest
from balance.studies.tune.trials import Outcome, Task
from balance.training import job, log, settings
from balance.training.job import CHECKPOINT, STOP, Job

VARIED, OBJECTIVES = ("hyperparameters", "rewards"), ("score", "robustness", "cost")
TRIALS, MAX_CELLS = 30, 200
_HOPELESS = 5  # failures among the first trials, with no success, after which the fault is not theirs
_FRESH = 900_000  # training seeds from here on are for the finals


class Study:
    def __init__(self, spec: TuneRequest) -> None:
        self.spec, self.objective = spec, pick("objective", spec.objective, OBJECTIVES)
        implied = ["rewards"] * bool(spec.rewards) + ["hyperparameters"] * bool(
            spec.space or not spec.rewards
        )
        varied = {pick("thing to vary", name, VARIED) for name in spec.vary or implied}
        if unused := [
            name
            for name, given in zip(VARIED, (spec.space, spec.rewards), strict=True)
            if given and name not in varied
        ]:
            raise InputError(f"There are ranges for {unused[0]}, which are not varied. Add them to `vary`.")
        if spec.score and not kinds.is_users(spec.game):
            raise InputError("A built-in game is tuned on its own score. Leave out --score.")
        choices = spec.model_dump(include={"game", "set", "score", "workers"})
        scenario = open_scenario(TunePlayRequest.of(**choices))
        self._evaluator = scenario.evaluator
        self._request = job.TrainRequest(
            spec.algo, player=player.load(spec.player), terms=spec.terms, set=spec.set
        )
        user_terms = recipes.user_terms(spec.terms)
        # The untuned default knows nothing of the user's terms, unless their own recipe weights them.
        terms = spec.terms if spec.recipe or "rewards" not in varied else None
        self._untuned = replace(
            self._request, steps=spec.steps, settings=spec.settings, recipe=spec.recipe, terms=terms
        )
        self.default = job.plan(scenario.game, self._untuned)
        self.game = game = self.default.game
        self.axes, self.cells = self._robustness(replace(scenario, game=game))
        self.profile = self._profile(scenario)
        self.space = space.of_hyperparameters(self.default, spec.space) if "hyperparameters" in varied else {}
        self.space |= space.of_rewards(self.default, user_terms, spec.rewards) if "rewards" in varied else {}
        budget = self.default.settings.steps
        if self.objective == "cost":
            self.space.setdefault("steps", IntDistribution(budget // 8, budget, log=True))
        self.episodes = spec.episodes or (100 if isinstance(game, Compiled) else 20)
        name = f"tune-{files.safe_name(game.name)}-{self.default.algorithm}" + "-rewards" * (
            "rewards" in varied
        )
        self.home = Path(spec.out) if spec.out else files.RUNS / (spec.name or name)
        self._facts = {
            "kind of study": sorted(varied),
            "game": game.name,
            "version of the game's code": game.identity,
            "algorithm": self.default.algorithm,
            "objective": [self.objective, self.axes, self.episodes],
            "step budget": budget,
            "default, player or --set": self.default.digest,
        }

    def _robustness(self, scenario: Scenario) -> tuple[dict[str, tuple[Value, ...]], list[Values]]:
        game, spec = scenario.game, self.spec
        if bool(spec.params) != (self.objective == "robustness"):
            raise InputError(
                "--param needs --objective robustness, or a --target to tune the game itself."
                if spec.params
                else "Robustness is the mean score over a sweep. Add --param NAME VALUES."
            )
        axes = {
            game.param(name).name: parse_values(game.param(name), values, game.presets)
            for name, values in spec.params.items()
        }
        if (count := int(np.prod([float(len(values)) for values in axes.values()]))) > MAX_CELLS:
            raise InputError(
                f"Each trial would play {count:,} cells; the limit is {MAX_CELLS}. Use larger steps."
            )
        if axes and isinstance(game, UserCode):
            GameChecks(game, axes, scenario.fixed, game.max_steps, None)
        return axes, [
            scenario.cell(dict(zip(axes, row, strict=True))) for row in itertools.product(*axes.values())
        ]

    def _profile(self, scenario: Scenario) -> list[Values]:
        """The cells of the difficulty profile that the report draws."""
        for name, values in self.axes.items():
            if self.game.param(name).is_numeric:
                return [{name: value} for value in values]
        plan = layout.chosen(scenario, {}, 5)
        return [{plan.param.name: value} for value in plan.values] if plan else []

    def job_for(self, params: dict[str, Any], seed: int, home: Path) -> Job:
        """From files in `home`, as `train` would read them."""
        self.write(params, home)
        made = job.plan(self.game, replace(self._request, seed=seed, settings=home / finals.SETTINGS))
        return replace(made, folder=home)

    def write(self, params: dict[str, Any], home: Path) -> None:
        table = space.settings_for(self.default.settings, self.default.algorithm, params)
        head = {"format_version": settings.FORMAT_VERSION, "extends": "sb3", "recipe": finals.RECIPE}
        files.write(home / finals.SETTINGS, tomli_w.dumps(head | table))
        recipe = space.recipe_for(self.default.recipe, params)
        files.write(home / finals.RECIPE, tomli_w.dumps({"format_version": recipes.FORMAT_VERSION} | recipe))

    def train_command(self) -> str:
        settings_file = (self.home / finals.SETTINGS).as_posix()
        request = replace(
            self._request, algo=self.default.algorithm, settings=settings_file, set=self.default.changes
        )
        return request.command_line(self.game)

    def run(self) -> dict[str, Any]:
        spec, is_pareto = self.spec, self.objective == "cost"
        directions = ["maximize", "minimize"] if is_pareto else ["maximize"]
        with (
            ledger.opened(self.home, self.space, directions, self._facts, spec.seed, spec.prune) as book,
            self._evaluator as evaluator,
        ):
            _Search(self, book).run(evaluator)
            played = self._finals(book, evaluator)
            return finals.conclude(self.described(), book, played, self.write)

    def described(self) -> finals.Subject:
        return finals.Subject(self.default, self.objective, self.home, self.profile, self.train_command())

    def _finals(self, book: Ledger, evaluator: Evaluator) -> list[finals.Entrant]:
        """The best trials and the default, each trained anew on fresh seeds and judged on fresh episodes."""
        spec = self.spec
        entrants = [finals.Entrant(None), *map(finals.Entrant, finals.best_of(book, spec.finalists))]
        seeds, tasks = sweep_seeds(spec.seed, 3 * self.episodes)[self.episodes :], []
        for entrant, repeat in itertools.product(entrants, range(spec.repeats)):
            seed, home = (
                spec.seed * 10**6 + _FRESH + repeat,
                self.home / "finals" / f"{entrant.name.replace(' ', '-')}-{repeat}",
            )
            if entrant.trial is None:
                made = replace(job.plan(self.game, replace(self._untuned, seed=seed)), folder=home)
            else:
                made = self.job_for(entrant.trial.params, seed, home)
            made.folder.mkdir(parents=True, exist_ok=True)
            tasks.append((entrant, Task(made, [*self.cells, *(self.profile if not repeat else [])], seeds)))
        waiting, owners = [task for _, task in tasks], {id(task): entrant for entrant, task in tasks}
        progress.listener().update("finals", 0, len(tasks), None, "trainings")
        for done, (task, outcome) in enumerate(
            evaluator.run_tasks(trials.perform, waiting, lambda _: None, [self.game]), 1
        ):
            owners[id(task)].add(task.job, outcome, len(self.cells))
            progress.listener().update("finals", done, len(tasks), None, "trainings")
        return entrants


class _Search:
    def __init__(self, study: Study, book: Ledger) -> None:
        self._study, self._book, self._wanted = study, book, study.spec.trials or TRIALS
        self._running: dict[Path, optuna.Trial] = {}
        self._reported: dict[Path, int] = {}

    def run(self, evaluator: Evaluator) -> None:
        for task, outcome in evaluator.run_tasks(
            trials.perform, iter(self._next, None), self._follow, [self._study.game]
        ):
            self._follow(task)
            self._tell(task.job, outcome)
        if not self._book.trials(TrialState.COMPLETE):
            self._give_up()

    def _next(self) -> Task | None:
        study = self._study
        while self._book.has_more(self._wanted):
            trial = self._book.ask()
            home = study.home / "trials" / f"{trial.number:03}"
            try:
                made = study.job_for(trial.params, study.spec.seed * 10**6 + trial.number, home)
            except InputError as error:
                self._fail(trial, str(error))
                continue
            self._running[home] = trial
            return Task(made, study.cells, sweep_seeds(study.spec.seed, study.episodes))
        return None

    def _follow(self, task: Task) -> None:
        """Tell Optuna of each new check, and stop the training if it says so."""
        home, checks = task.job.folder, log.progress_in(task.job.folder)[1]
        if len(checks) == self._reported.get(home, 0) or self._study.objective == "cost":
            return
        trial, self._reported[home] = self._running[home], len(checks)
        known = self._book.trials()[trial.number].intermediate_values
        for step, best in enumerate(np.maximum.accumulate([score for _, score in checks])):
            if step not in known:
                trial.report(float(best), step)
        if len(checks) < space.CHECKS - 1 and trial.should_prune():
            files.write(home / STOP, "")

    def _tell(self, made: Job, outcome: Outcome) -> None:
        trial, (steps, checks) = self._running.pop(made.folder), log.progress_in(made.folder)
        trial.set_user_attr("steps", steps)
        trial.set_user_attr("budget", made.settings.steps)
        if outcome.error:
            self._fail(trial, outcome.error)
        elif outcome.scores is None:
            self._book.study.tell(trial, state=TrialState.PRUNED)
            self._say(trial, f"pruned at {max(score for _, score in checks):,.4g}, after {steps:,} steps")
        else:
            score = float(np.nanmean(outcome.scores))
            trial.set_user_attr("seconds", outcome.seconds)
            self._book.study.tell(trial, [score, outcome.seconds][: len(self._book.study.directions)])
            self._say(
                trial, f"{score:,.4g} {made.game.score.unit}".strip() + f", in {outcome.seconds:,.0f} s"
            )
        (made.folder / CHECKPOINT).unlink(missing_ok=True)

    def _fail(self, trial: optuna.Trial, error: str) -> None:
        trial.set_user_attr("error", error)
        self._book.study.tell(trial, state=TrialState.FAIL)
        self._say(trial, f"failed. {error.rstrip('.')}")
        if len(self._book.trials(TrialState.FAIL)) >= _HOPELESS and not self._book.trials(
            TrialState.COMPLETE
        ):
            self._give_up()

    def _give_up(self) -> None:
        errors = [one.user_attrs["error"] for one in self._book.trials(TrialState.FAIL)]
        raise RunError(f"No trial has finished. The last failed with: {errors[-1] if errors else 'no error'}")

    def _say(self, trial: optuna.Trial, text: str) -> None:
        progress.listener().say(f"Trial {trial.number} of {max(self._wanted, self._book.asked)}: {text}.")
