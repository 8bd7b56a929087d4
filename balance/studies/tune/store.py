"""A study's SQLite file. Only the main process writes it, so a kill at worst leaves trials unfinished."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import optuna
import pandas as pd
import sqlalchemy
from optuna import distributions
from optuna.storages import RDBStorage
from optuna.trial import TrialState

from balance import files, progress
from balance.caveats.wording import warn
from balance.errors import InputError, RunError, shorten
from balance.files import outputs
from balance.game.protocol import Game
from balance.studies.tune.request import TuneRequest
from balance.studies.tune.results import History
from balance.studies.tune.space import Space
from balance.training import inputs
from balance.training.job_folder import LOCK
from balance.workspace import listing
from balance.workspace.listing import Listing, Reader

FORMAT_VERSION = 1
FILE, _NAME, _FILES, _REPORT = "study.db", "balance", "files", "report.html"
OWNER = outputs.Owner("tune")
_FEWEST_FOR_IMPORTANCES = 6


class StudyStore:
    """An Optuna study on disk, which resumes the trials that were interrupted."""

    def __init__(self, path: Path, study: optuna.Study, storage: RDBStorage, space: Space, seed: int) -> None:
        self.path, self.report = path, path.with_name(_REPORT)
        self.study, self._space, self._seed = study, space, seed
        number = storage.get_study_id_from_name(_NAME)
        self._interrupted = [
            optuna.Trial(study, storage.get_trial_id_from_study_id_trial_number(number, trial.number))
            for trial in study.get_trials(False, (TrialState.RUNNING,))
        ]
        self.asked = len(study.get_trials(False)) - len(self._interrupted)

    def has_more(self, trials: int) -> bool:
        """Return whether a trial is left to run, if the study is to have `trials` in all."""
        return bool(self._interrupted) or self.asked < trials

    def ask(self) -> optuna.Trial:
        """Return an interrupted trial, with the values that it had, or else a new one."""
        # One seed for all would repeat the first trials after a resume.
        startup, seed = max(8, len(self._space)), self._seed * 10**6 + self.asked
        self.study.sampler = optuna.samplers.TPESampler(n_startup_trials=startup, seed=seed)
        trial = self._interrupted.pop(0) if self._interrupted else self.study.ask()
        self.asked += 1
        for name, span in self._space.items():
            if isinstance(span, distributions.CategoricalDistribution):
                trial.suggest_categorical(name, span.choices)
            elif isinstance(span, distributions.IntDistribution):
                trial.suggest_int(name, span.low, span.high, log=span.log)
            elif isinstance(span, distributions.FloatDistribution):
                trial.suggest_float(name, span.low, span.high, log=span.log)
        return trial

    def note_files(self, read: Listing) -> None:
        """Record the user's files that a trial read. Raises Edited if one changed since an earlier trial."""
        before = _listed_files(self.path, self.study)
        if (whole := inputs.merged(before, read)) != before:
            self.study.set_user_attr(_FILES, whole)

    def fail(self, trial: optuna.Trial, error: str) -> None:
        """Record that a trial failed, and why."""
        trial.set_user_attr("error", error)
        self.study.tell(trial, state=TrialState.FAIL)

    def require_complete_trial(self) -> None:
        """Raise RunError unless some trial has finished."""
        if not self.trials(TrialState.COMPLETE):
            errors = ["no error", *(trial.user_attrs["error"] for trial in self.trials(TrialState.FAIL))]
            raise RunError(f"No trial has finished. The last failed with: {errors[-1]}")

    def trials(self, *states: TrialState) -> list[optuna.trial.FrozenTrial]:
        """Return the trials in these states, or all."""
        return self.study.get_trials(False, states or None)

    def history(self) -> History:
        """Return the trials as plain data, for the report."""
        rows = []
        for trial in self.trials():
            value = trial.values[0] if trial.values else None
            row = {"trial": trial.number, "state": trial.state.name.lower(), "value": value}
            rows.append(row | trial.user_attrs | {"params": trial.params})
        logarithmic = [name for name, span in self._space.items() if getattr(span, "log", False)]
        return History(pd.DataFrame(rows).astype({"value": float}), self._importances(), logarithmic)

    def _importances(self) -> dict[str, float]:
        """Return each parameter's importance, by PED-ANOVA. Pruned and failed trials count as the worst."""
        sign = 1 if self.study.directions[0].name == "MAXIMIZE" else -1
        values = {trial.number: sign * trial.values[0] for trial in self.trials(TrialState.COMPLETE)}
        varied = {name: span for name, span in self._space.items() if not span.single()}
        if len(set(values.values())) < 2 or len(self.trials()) < _FEWEST_FOR_IMPORTANCES or not varied:
            return {}
        copy = optuna.create_study(direction="maximize")
        for trial in self.trials(TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL):
            params = {name: trial.params[name] for name in varied}
            value = values.get(trial.number, min(values.values()) - 1)
            copy.add_trial(optuna.create_trial(params=params, distributions=varied, value=value))
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        shares = optuna.importance.get_param_importances(copy, evaluator=evaluator)
        return {name: float(share) for name, share in shares.items()}


def require_own(folder: Path, *patterns: str) -> None:
    """Raise InputError if starting a study in `folder` would overwrite other files that match `patterns`."""
    OWNER.require(folder / _REPORT)
    if not (folder / FILE).exists() and not (folder / _REPORT).exists():
        outputs.require_absent(path for pattern in patterns for path in folder.glob(pattern))


@contextmanager
def open_store(
    request: TuneRequest,
    folder: Path,
    space: Space,
    directions: list[Any],
    facts: Mapping[str, Any],
    game: Game,
    readers: Mapping[str, Reader],
    former_facts: Mapping[str, Any] | None = None,
) -> Iterator[StudyStore]:
    """Lock and open the Optuna study in `folder`, or create one, for use in a `with` block.

    Raises InputError if an existing study had a different `space` or different `facts`, such as the game and
    algorithm, or if the user's files have changed. `former_facts` gives some facts as earlier releases stored
    them, so that older studies still resume.
    """
    path = folder / FILE
    files.require_writable(path)
    ranges = {f"range of {name}": distributions.distribution_to_json(span) for name, span in space.items()}
    facts, former = json.loads(json.dumps([{**facts, **ranges}, former_facts or {}], default=str))
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    lock = filelock.FileLock(folder / LOCK, timeout=0)
    try:
        with lock, _storage(path) as storage:
            pruner = optuna.pruners.MedianPruner(3, 1) if request.prune else optuna.pruners.NopPruner()
            names = optuna.get_all_study_names(storage)
            if names and _NAME not in names:
                raise InputError(f"{path} holds another program's study. Choose another --out.")
            study = optuna.create_study(
                storage=storage, study_name=_NAME, directions=directions, pruner=pruner, load_if_exists=True
            )
            _require_same(path, study, facts, former)
            _require_same_files(path, study, game, readers)
            store = StudyStore(path, study, storage, space, request.seed)
            if study.trials:
                progress.listener().say(f"Resuming {path}, which has {store.asked:,} finished trials.")
            yield store
    except filelock.Timeout as error:
        if error.lock_file != lock.lock_file:
            raise
        raise InputError(f"Another study is running in {folder}. Wait, or choose another --out.") from None
    finally:
        optuna.logging.set_verbosity(verbosity)


@contextmanager
def _storage(path: Path) -> Iterator[RDBStorage]:
    url = sqlalchemy.URL.create("sqlite", database=str(path.resolve()))
    try:
        storage = RDBStorage(url.render_as_string())
    except (sqlalchemy.exc.DatabaseError, RuntimeError) as error:
        reason = shorten(error)
        raise InputError(f"{path} cannot be read as a study ({reason}). Choose another --out.") from None
    try:
        yield storage
    finally:
        storage.remove_session()
        storage.engine.dispose()  # or Windows would keep the file locked


def _require_same(path: Path, study: optuna.Study, facts: dict[str, Any], former: dict[str, Any]) -> None:
    if "balance" not in study.user_attrs:
        study.set_user_attr("balance", {"format_version": FORMAT_VERSION, "facts": facts})
    stored = study.user_attrs["balance"]
    files.require_version(path, stored["format_version"], FORMAT_VERSION)
    for key in dict.fromkeys([*facts, *stored["facts"]]):
        if stored["facts"].get(key) not in (facts.get(key), former.get(key, facts.get(key))):
            raise InputError(
                f"The study in {path.parent} was begun with another {key}, so its trials could not be "
                "compared with new ones. Go back to that, or start anew with another --out."
            )


def _listed_files(path: Path, study: optuna.Study) -> Listing:
    try:
        return listing.parse(study.user_attrs.get(_FILES, {}))
    except ValueError:
        raise InputError(f"The list of files in {path} is damaged. Choose another --out.") from None


def _require_same_files(path: Path, study: optuna.Study, game: Game, readers: Mapping[str, Reader]) -> None:
    is_listed = _FILES in study.user_attrs and listing.can_be_checked(_listed_files(path, study))
    if not is_listed and study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED)):
        warn(*inputs.unlisted(game, path.parent))
    if edits := inputs.outdated(_listed_files(path, study), readers):
        raise InputError(
            f"The study in {path.parent} was begun before {shorten(', '.join(listing.labels(edits)), 200)} "
            "changed, so its trials could not be compared with new ones. Go back to that, or start anew with "
            "another --out."
        )
