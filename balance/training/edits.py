"""Whether an agent still plays as it learnt to, after the game has been edited."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.agents.folder import Manifest
from balance.analysis import competence
from balance.caveats import Caveat
from balance.evaluation import trace, yardsticks
from balance.evaluation.setup import Setup
from balance.game.protocol import Game
from balance.params import Values
from balance.seeds import validation_seeds

_LOOKS = (8, yardsticks.EPISODES)  # episodes
# Shares of its lead over trivial play. An edit to the rules may rightly make a game harder.
_KEPT, _KEPT_IN_SAME_GAME = 0.5, 0.9


class Edit(NamedTuple):
    """How today's game differs from the one that an agent learnt."""

    differences: list[Caveat] | None  # None if that cannot be known
    reads: tuple[int, ...] = ()  # as `Agent.reads`
    is_same_game: bool = False  # so that at most its observation has changed


def since(game: Game, path: Path, manifest: Manifest, trained_at: Values) -> Edit:
    """Compare the game with what the agent in that folder has on record."""
    if manifest.rules_version != game.version:
        return Edit([Caveat("other_version", before=manifest.rules_version, now=game.version)])
    today = {param.name: param.default for param in game.params} | dict(trained_at)
    changed = {name: value for name, value in manifest.parameters.items() if today.get(name, value) != value}
    if changed:
        return Edit(
            [Caveat("other_value", name=name, before=changed[name], now=today[name]) for name in changed]
        )
    try:
        replay = trace.replay(game, trained_at, folder.read_tensors(path, folder.TRACE))
    except KeyError:
        raise folder.damaged(path, f"{folder.TRACE} is incomplete") from None
    if replay is None:
        return Edit(None)
    if replay.is_same_game and (replay.is_same_observation or replay.order):
        return Edit([], replay.order, True)
    return Edit([Caveat("other_trace")], is_same_game=replay.is_same_game)


def has_kept_skill(game: Game, agent: Agent, manifest: Manifest, edit: Edit) -> tuple[bool, np.ndarray]:
    """Play today's game as the agent's training was scored, and return the verdict and the scores."""
    steps = game.max_steps if manifest.is_raced else manifest.settings.get("max_steps", game.max_steps)
    cell, setup = {**dict(agent.trained_at), **manifest.limits}, Setup(game, agent, game.max_steps)

    def scores_of(played: Setup, seeds: np.ndarray) -> np.ndarray:
        return yardsticks.scores_of(yardsticks.trial(played, cell, seeds, steps))

    if manifest.timed and manifest.timed.assessment:
        floor = manifest.timed.assessment.rival_score
    else:
        by_chance = scores_of(Setup(game, baseline("random"), game.max_steps), validation_seeds(_LOOKS[0]))
        floor = float(by_chance.mean()) if len(by_chance) else 0.0
    mark = floor + (_KEPT_IN_SAME_GAME if edit.is_same_game else _KEPT) * (manifest.validation_score - floor)
    scores = np.zeros(0)
    for done, episodes in zip((0, *_LOOKS), _LOOKS, strict=False):
        scores = np.append(scores, scores_of(setup, validation_seeds(episodes)[done:]))
        if len(scores) and competence.is_surely_at_least(scores, mark):
            break
    is_below = not len(scores) or (competence.is_surely_at_least(-scores, -mark) and scores.mean() < mark)
    # If the edit also pays more points, only trivial play on today's rules shows that the skill is gone.
    was_able = not manifest.timed or manifest.timed.is_proven
    if is_below or not was_able:
        return not is_below, scores
    return yardsticks.plays_well(game, yardsticks.Yardsticks().against_best(setup, manifest.limits)), scores


def has_lost_skill(agent: Agent) -> bool:
    """Whether an agent that was found in a folder failed that test."""
    return any(caveat.kind == "other_rules" for caveat in agent.caveats)


def without_warning(agent: Agent) -> Agent:
    """An agent that we chose ourselves, whose passing the test is only a part of where it came from."""
    caveats = tuple(caveat for caveat in agent.caveats if caveat.kind != "skill_kept")
    if caveats == agent.caveats:
        return agent
    return replace(agent, caveats=caveats, origin=f"{agent.origin}; it has kept its skill on the edited game")
