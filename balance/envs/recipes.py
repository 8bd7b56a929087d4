"""Reward recipes: a weight for each named term. They steer training and never measure difficulty."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from balance import files, usercode
from balance.builtin.batch import Batch
from balance.builtin.definition import Definition
from balance.envs.own.game import OwnGame
from balance.errors import InputError, RunError, pick, shorten

FORMAT_VERSION = 1

Term = Callable[[Any, Any, Any], float]  # state, parameters, events


class RecipeFile(files.Spec):
    format_version: int = FORMAT_VERSION
    extends: str | None = None
    clip: tuple[float, float] | None = None
    terms: dict[str, float]


@dataclass(frozen=True)
class Recipe:
    name: str
    weights: Mapping[str, float]
    clip: tuple[float, float] | None = None
    own_terms: Mapping[str, Term] = field(default_factory=dict)

    def clipped(self, reward: float) -> float:
        return min(max(reward, self.clip[0]), self.clip[1]) if self.clip else reward


def names(game: Definition | OwnGame) -> list[str]:
    return sorted(path.stem for path in (game.folder / "recipes").glob("*.toml"))


def load(
    game: Definition | OwnGame,
    recipe: files.PathLike,
    terms: files.PathLike | Mapping[str, Term] | None = None,
) -> Recipe:
    """One of the game's recipes by name, or a TOML file. `terms` holds the user's own."""
    path = Path(recipe)
    if path.suffix.lower() != ".toml":
        path = (
            game.folder / "recipes" / f"{pick('recipe', str(recipe), names(game), ', or a .toml file')}.toml"
        )
    spec = files.read_spec(RecipeFile, path, FORMAT_VERSION)
    own = own_terms(terms)
    if taken := set(own) & set(game.terms):
        raise InputError(f"{game.name} already has a reward term '{min(taken)}'. Rename your function.")
    base = load(game, pick("recipe to extend", spec.extends, names(game))) if spec.extends else Recipe("", {})
    also = ", or define it in a Python file and pass that as --terms"
    weights = {pick("reward term", name, [*game.terms, *own], also): w for name, w in spec.terms.items()}
    weights = {name: weight for name, weight in {**base.weights, **weights}.items() if weight}
    if not weights:
        raise InputError(
            f"{path} gives no term a weight, so nothing could be learned. Add one under [terms]."
        )
    if spec.clip and spec.clip[0] >= spec.clip[1]:
        raise InputError(f"{path}: clip must be [low, high], with low below high.")
    used = {name: term for name, term in own.items() if name in weights}
    if own and not used:
        raise InputError(
            f"The recipe {path.stem} uses none of your terms ({', '.join(own)}). Give one a weight."
        )
    return Recipe(path.stem, weights, spec.clip or base.clip, used)


def own_terms(terms: files.PathLike | Mapping[str, Term] | None) -> Mapping[str, Term]:
    if terms is None or isinstance(terms, Mapping):
        return terms or {}
    path = Path(terms).resolve()
    module = usercode.import_file(path, afresh=True)
    return {
        name: FileTerm(path, name)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    }


@dataclass
class FileTerm:
    """A term that any process can find again."""

    path: Path
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return FileTerm, (self.path, self.name)

    @cached_property
    def function(self) -> Term:
        return getattr(usercode.import_file(self.path, afresh=True), self.name)

    def __call__(self, *records: Any) -> float:
        return self.function(*records)


class Rewarder:
    """Applies a recipe to the step that a batch has just played."""

    def __init__(self, recipe: Recipe, batch: Batch) -> None:
        self._recipe, self._batch = recipe, batch
        self._mix = np.zeros((len(batch.game.terms), len(recipe.weights)))
        for column, (name, weight) in enumerate(recipe.weights.items()):
            if name not in recipe.own_terms:
                self._mix[batch.game.terms.index(name), column] = weight
        self._records = [batch.records(lane) for lane in range(len(batch.lanes))] if recipe.own_terms else []

    def __call__(self) -> tuple[np.ndarray, np.ndarray]:
        """Each lane's reward, and its weighted terms in the recipe's order."""
        parts = self._batch.terms @ self._mix
        for name, term in self._recipe.own_terms.items():
            values = [measure(name, term, records) for records in self._records]
            parts[:, list(self._recipe.weights).index(name)] = self._recipe.weights[name] * np.array(values)
        rewards = parts.sum(axis=1)
        return (rewards.clip(*self._recipe.clip) if self._recipe.clip else rewards), parts


def measure(name: str, term: Term, records: tuple[Any, Any, Any]) -> float:
    try:
        value = float(term(*records))
    except Exception as error:
        raise RunError(
            f"The reward term '{name}' failed with {shorten(repr(error), 200)}. "
            "It should take (state, params, events) and return a number."
        ) from error
    if not math.isfinite(value):
        raise RunError(f"The reward term '{name}' returned {value}. It should return a finite number.")
    return value
