"""What a recipe pays for each step of one episode, in any game."""

from collections.abc import Callable
from types import SimpleNamespace

from balance.builtin.definition import Definition
from balance.envs import recipes
from balance.envs.own import build
from balance.envs.recipes import Recipe, Rewarder
from balance.evaluation.episode import Episode
from balance.params import Values


def own_terms(recipe: Recipe, one: Episode, params: SimpleNamespace) -> Callable[[], list[float]]:
    """For a user's game. Each call gives the weighted terms for what has been played since the last."""

    def totals() -> dict[str, float]:
        return {"reward": one.scorer.reward, "score": one.scorer.score or 0.0, "alive": one.scorer.steps}

    before = totals()

    def since() -> list[float]:
        terms = {name: now - before[name] for name, now in totals().items()}
        before.update(totals())
        for name, term in recipe.own_terms.items():
            records = (build.core(one.env), params, one.info)
            terms[name] = recipes.measure(name, term, records) if terms["alive"] else 0.0
        return [weight * terms[name] for name, weight in recipe.weights.items()]

    return since


def paymaster(recipe: Recipe, one: Episode, changes: Values) -> Callable[[], float]:
    """To be called after each step."""
    if isinstance(one.game, Definition):
        rewarder = Rewarder(recipe, one.env.batch)
        return lambda: float(rewarder()[0][0])
    terms = own_terms(recipe, one, SimpleNamespace(**one.game.complete(changes)))
    return lambda: recipe.clipped(sum(terms()))
