"""The study's SQLite file. Only the driver asks and tells, so a kill can at worst leave trials running."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import optuna
import pandas as pd
import sqlalchemy
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from balance import files, progress
from balance.errors import InputError, shorten
from balance.studies.tune.space import Space
from balance.training.job import LOCK

FORMAT_VERSION = 1
FILE, NAME = "study.db", "balance"
_FEWEST_FOR_IMPORTANCES = 6


class Ledger:
    def __init__(
        self, study: optuna.Study, storage: optuna.storages.RDBStorage, space: Space, seed: int
    ) -> None:
        self.study, self.space, self._seed = study, space, seed
        number = storage.get_study_id_from_name(NAME)
        self._interrupted = [
            optuna.Trial(study, storage.get_trial_id_from_study_id_trial_number(number, trial.number))
            for trial in study.get_trials(False, (TrialState.RUNNING,))
        ]
        self.asked = len(study.get_trials(False)) - len(self._interrupted)

    def has_more(self, trials: int) -> bool:
        return bool(self._interrupted) or self.asked < trials

    def ask(self) -> optuna.Trial:
        """A trial that a kill left unfinished, with its own values, or else a new one."""
        # One seed for all would repeat the first trials after a resume.
        startup = max(8, len(self.space))
        self.study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=startup, seed=self._seed * 10**6 + self.asked
        )
        trial = self._interrupted.pop(0) if self._interrupted else self.study.ask()
        self.asked += 1
        for name, one in self.space.items():
            if isinstance(one, CategoricalDistribution):
                trial.suggest_categorical(name, one.choices)
            elif isinstance(one, IntDistribution):
                trial.suggest_int(name, one.low, one.high, log=one.log)
            elif isinstance(one, FloatDistribution):
                trial.suggest_float(name, one.low, one.high, log=one.log)
        return trial

    def trials(self, *states: TrialState) -> list[optuna.trial.FrozenTrial]:
        return self.study.get_trials(False, states or None)

    def table(self) -> pd.DataFrame:
        """`trial`, `state`, `value`, what each trial noted of itself, and `params`."""
        rows = [
            {
                "trial": one.number,
                "state": one.state.name.lower(),
                "value": one.values[0] if one.values else None,
            }
            | {**one.user_attrs, "params": one.params}
            for one in self.trials()
        ]
        return pd.DataFrame(rows).astype({"value": float})

    def importances(self) -> dict[str, float]:
        """By PED-ANOVA. A trial that was pruned or failed counts as the worst."""
        done, sign = (
            self.trials(TrialState.COMPLETE),
            1 if self.study.directions[0].name == "MAXIMIZE" else -1,
        )
        values = {one.number: sign * one.values[0] for one in done}
        varied = {name: one for name, one in self.space.items() if not one.single()}
        if len(set(values.values())) < 2 or len(self.trials()) < _FEWEST_FOR_IMPORTANCES or not varied:
            return {}
        copy = optuna.create_study(direction="maximize")
        for one in self.trials(TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL):
            params, value = (
                {name: one.params[name] for name in varied},
                values.get(one.number, min(values.values()) - 1),
            )
            copy.add_trial(optuna.create_trial(params=params, distributions=varied, value=value))
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        return {
            name: float(share)
            for name, share in optuna.importance.get_param_importances(copy, evaluator=evaluator).items()
        }


@contextmanager
def opened(
    home: Path, space: Space, directions: list[Any], facts: Mapping[str, Any], seed: int, prune: bool
) -> Iterator[Ledger]:
    """`facts` is all, beside the space, that must stay the same for old trials to be compared with new."""
    path = home / FILE
    files.require_writable(path)
    ranges = {
        f"range of {name}": optuna.distributions.distribution_to_json(one) for name, one in space.items()
    }
    facts = json.loads(json.dumps({**facts, **ranges}, default=str))
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    lock = filelock.FileLock(home / LOCK, timeout=0)
    try:
        with lock, _storage(path) as storage:
            pruner = optuna.pruners.MedianPruner(3, 1) if prune else optuna.pruners.NopPruner()
            names = optuna.get_all_study_names(storage)
            if names and NAME not in names:
                raise InputError(f"{path} holds another program's study. Choose another --out.")
            study = optuna.create_study(
                storage=storage, study_name=NAME, directions=directions, pruner=pruner, load_if_exists=True
            )
            _require_same(path, study, facts)
            ledger = Ledger(study, storage, space, seed)
            if study.trials:
                progress.listener().say(f"Resuming {path}, which has {ledger.asked:,} finished trials.")
            yield ledger
    except filelock.Timeout as error:
        if error.lock_file != lock.lock_file:
            raise
        raise InputError(f"Another study is running in {home}. Wait, or choose another --out.") from None
    finally:
        optuna.logging.set_verbosity(verbosity)


@contextmanager
def _storage(path: Path) -> Iterator[optuna.storages.RDBStorage]:
    try:
        storage = optuna.storages.RDBStorage(
            sqlalchemy.URL.create("sqlite", database=str(path.resolve())).render_as_string()
        )
    except (sqlalchemy.exc.DatabaseError, RuntimeError) as error:
        raise InputError(
            f"{path} cannot be read as a study ({shorten(error)}). Choose another --out."
        ) from None
    try:
        yield storage
    finally:
        storage.remove_session()
        storage.engine.dispose()  # or Windows would keep the file locked


def _require_same(path: Path, study: optuna.Study, facts: dict[str, Any]) -> None:
    if "balance" not in study.user_attrs:
        study.set_user_attr("balance", {"format_version": FORMAT_VERSION, "facts": facts})
    stored = study.user_attrs["balance"]
    files.require_version(path, stored["format_version"], FORMAT_VERSION)
    for key in dict.fromkeys([*facts, *stored["facts"]]):
        if facts.get(key) != stored["facts"].get(key):
            raise InputError(
                f"The study in {path.parent} was begun with another {key}, so its trials could not be "
                "compared with new ones. Go back to that, or start anew with another --out."
            )
