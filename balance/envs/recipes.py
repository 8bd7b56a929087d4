"""Reward recipes, which define the reward as a weighted sum of named terms. Only training uses them."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from balance import files, usercode
from balance.errors import InputError, RunError, pick, shorten
from balance.isolation.redirection.recording import recording
from balance.schema import GameInfo
from balance.usercode import scopes
from balance.workspace import Workspace, inside

if TYPE_CHECKING:
    from balance.builtin.batch import Batch

FORMAT_VERSION = 1

Term = Callable[[Any, Any, Any], float]  # state, parameters, events


class _RecipeFile(files.Spec):
    format_version: int = FORMAT_VERSION
    extends: str | None = None
    clip: tuple[float, float] | None = None
    terms: dict[str, float]


@dataclass(frozen=True)
class Recipe:
    """The weight of each reward term, and the range that their sum is clipped to."""

    name: str
    weights: Mapping[str, float]
    clip: tuple[float, float] | None = None
    user_terms: Mapping[str, Term] = field(default_factory=dict)

    def clipped(self, reward: float) -> float:
        """Return the reward, clipped to the recipe's range if it has one."""
        return min(max(reward, self.clip[0]), self.clip[1]) if self.clip else reward


def names(game: GameInfo) -> list[str]:
    """Return the names of the reward recipes that ship with a game."""
    return sorted(path.stem for path in (game.folder / "recipes").glob("*.toml"))


def load(
    game: GameInfo, recipe: files.PathLike, terms: files.PathLike | Mapping[str, Term] | None = None
) -> Recipe:
    """Load a reward recipe (a weight for each reward term), by built-in name or from a TOML file.

    `terms` supplies the user's own term functions, as a Python file or a dict.
    """
    path = Path(recipe)
    if path.suffix.lower() != ".toml":
        name = pick("recipe", str(recipe), names(game), ", or a .toml file")
        path = game.folder / "recipes" / f"{name}.toml"
    spec = files.read_spec(_RecipeFile, path, FORMAT_VERSION)
    available = user_terms(terms)
    if taken := set(available) & set(game.terms):
        raise InputError(f"{game.name} already has a reward term '{min(taken)}'. Rename your function.")
    base = load(game, pick("recipe to extend", spec.extends, names(game))) if spec.extends else Recipe("", {})
    also = ", or define it in a Python file and pass that as --terms"
    own = {pick("reward term", name, [*game.terms, *available], also): w for name, w in spec.terms.items()}
    weights = {name: weight for name, weight in {**base.weights, **own}.items() if weight}
    if not weights:
        raise InputError(
            f"{path} gives no term a weight, so nothing could be learned. Add one under [terms]."
        )
    if spec.clip and spec.clip[0] >= spec.clip[1]:
        raise InputError(f"{path}: clip must be [low, high], with low below high.")
    used = {name: term for name, term in available.items() if name in weights}
    if available and not used:
        raise InputError(
            f"The recipe {path.stem} uses none of your terms ({', '.join(available)}). Give one a weight."
        )
    return Recipe(path.stem, weights, spec.clip or base.clip, used)


def user_terms(terms: files.PathLike | Mapping[str, Term] | None) -> Mapping[str, Term]:
    """Return the user's reward terms by name, from a Python file's public functions or from a dict."""
    if terms is None or isinstance(terms, Mapping):
        return terms or {}
    file = _term_file(Path(terms).resolve(), Workspace.of())
    return {
        name: FileTerm(file.path, name, file.workspace)
        for name, function in inspect.getmembers(file.module, inspect.isfunction)
        if function.__module__ == file.module.__name__ and not name.startswith("_")
    }


class _TermFile:
    """A user's Python file of reward functions, imported in isolation from other users' modules.

    The files that it reads are recorded, so that later edits to them can be detected.
    """

    def __init__(self, path: Path, workspace: Workspace) -> None:
        self.path, self.workspace = path, workspace
        self._scope = scopes.new_scope(inside(path.parent))
        with self.running():
            self.module = usercode.import_file(path, afresh=True, scope=self._scope)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Activate this file's isolated imports and record file reads, for calls to its functions."""
        with scopes.within(self._scope), recording(self.workspace):
            yield


_term_file = lru_cache(maxsize=16)(_TermFile)


@dataclass
class FileTerm:
    """A reward term from a user's file. It pickles by path and name, so any process can import it again."""

    path: Path
    name: str
    workspace: Workspace  # shared by the terms that were loaded together; a later load sees any edits

    def __reduce__(self) -> tuple[Any, ...]:
        return FileTerm, (self.path, self.name, self.workspace)

    @cached_property
    def file(self) -> _TermFile:
        """The Python file that defines this reward term, imported in the current process."""
        return _term_file(self.path, self.workspace)

    def __call__(self, *records: Any) -> float:
        return getattr(self.file.module, self.name)(*records)


class RewardFunction:
    """Computes the reward, a weighted sum of terms, for the latest step of each episode in a batch."""

    def __init__(self, recipe: Recipe, batch: "Batch") -> None:
        self._recipe, self._batch = recipe, batch
        self._mix = np.zeros((len(batch.game.terms), len(recipe.weights)))
        for column, (name, weight) in enumerate(recipe.weights.items()):
            if name not in recipe.user_terms:
                self._mix[batch.game.terms.index(name), column] = weight
        self._records = [batch.records(lane) for lane in range(len(batch.lanes))] if recipe.user_terms else []

    def __call__(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each episode's reward for the latest step, and an (episodes, terms) array of its parts."""
        parts = self._batch.terms @ self._mix
        for name, term in self._recipe.user_terms.items():
            values = _measure_each(name, term, self._records)
            parts[:, list(self._recipe.weights).index(name)] = self._recipe.weights[name] * np.array(values)
        rewards = parts.sum(axis=1)
        return (rewards.clip(*self._recipe.clip) if self._recipe.clip else rewards), parts


def measure(name: str, term: Term, records: tuple[Any, Any, Any]) -> float:
    """Call a user's reward function on (state, params, events). Raise RunError unless its value is finite."""
    return _measure_each(name, term, [records])[0]


def _measure_each(name: str, term: Term, lanes: Sequence[tuple[Any, Any, Any]]) -> list[float]:
    with term.file.running() if isinstance(term, FileTerm) else nullcontext():
        return [_measure(name, term, records) for records in lanes]


def _measure(name: str, term: Term, records: tuple[Any, Any, Any]) -> float:
    try:
        value = float(term(*records))
    except usercode.FAILURES as error:
        raise RunError(
            f"The reward term '{name}' failed with {shorten(repr(error), 200)}. "
            "It should take (state, params, events) and return a number."
        ) from error
    if not math.isfinite(value):
        raise RunError(f"The reward term '{name}' returned {value}. It should return a finite number.")
    return value
