"""Detecting edits to a game, and testing whether a stored agent can still play it."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent, baseline
from balance.agents.folder import Manifest
from balance.analysis import competence
from balance.caveats import Caveat
from balance.command_line import command_line
from balance.evaluation import baselines, trace
from balance.evaluation.setup import Setup
from balance.game.protocol import Game
from balance.params import Values
from balance.seeds import validation_seeds

_LOOKS = (8, baselines.EPISODES)  # episodes after which the test may end
# The share of its lead over trivial play that an agent must keep. New rules may rightly be harder.
_KEPT, _KEPT_IN_SAME_GAME = 0.5, 0.9


class Edit(NamedTuple):
    """How today's game differs from the one that an agent was trained on."""

    differences: list[Caveat] | None  # None if that cannot be known
    reads: tuple[int, ...] = ()  # as `Agent.reads`
    is_same_game: bool = False  # whether at most the observation has changed


def since(game: Game, path: Path, manifest: Manifest, trained_at: Values) -> Edit:
    """Return how the game has changed since the agent in the folder `path` was trained."""
    if manifest.rules_version != game.version:
        return Edit([Caveat("other_version", before=manifest.rules_version, now=game.version)])
    today = {param.name: param.default for param in game.params} | dict(trained_at)
    changed = {name: value for name, value in manifest.parameters.items() if today.get(name, value) != value}
    if changed:
        return Edit([Caveat("other_value", name=key, before=changed[key], now=today[key]) for key in changed])
    try:
        replay = trace.replay(game, trained_at, folder.read_tensors(path, folder.TRACE))
    except KeyError:
        raise folder.damaged(path, f"{folder.TRACE} is incomplete") from None
    if replay is None:
        return Edit(None)
    if replay.is_same_game and (replay.is_same_observation or replay.order):
        return Edit([], replay.order, True)
    return Edit([Caveat("other_trace")], is_same_game=replay.is_same_game)


def skill_caveat(game: Game, agent: Agent, manifest: Manifest, edit: Edit) -> Caveat:
    """Play the agent on the edited game, and return a warning that says whether it still plays well."""
    is_kept, scores = _has_kept_skill(game, agent, manifest, edit)
    facts = {"agent": agent.name, "scores": scores, "before": manifest.validation_score}
    facts |= {"differences": edit.differences or [Caveat("no_trace")]}
    if is_kept:
        return Caveat("skill_kept" if edit.differences else "rules_unchecked", **facts)
    return Caveat("other_rules", **facts, command=command_line("train", **game.arguments))


def baseline_score(game: Game, manifest: Manifest, cell: Values, *max_steps: int) -> float | None:
    """Return the score of unskilled play, as saved with the agent or else measured by random play.

    `cell` holds the parameter values to play at. The result is None if every episode fails.
    """
    if manifest.timed and manifest.timed.assessment:
        return manifest.timed.assessment.rival_score
    setup, seeds = Setup(game, baseline("random"), game.max_steps), validation_seeds(_LOOKS[0])
    scores = baselines.scores_of(baselines.trial(setup, cell, seeds, *max_steps))
    return float(scores.mean()) if len(scores) else None


def _has_kept_skill(game: Game, agent: Agent, manifest: Manifest, edit: Edit) -> tuple[bool, np.ndarray]:
    """Return whether the agent still scores well enough on the edited game, and its scores there."""
    steps = game.max_steps if manifest.is_raced else manifest.settings.get("max_steps", game.max_steps)
    cell, setup = {**dict(agent.trained_at), **manifest.limits}, Setup(game, agent, game.max_steps)
    floor = baseline_score(game, manifest, cell, steps) or 0.0
    mark = floor + (_KEPT_IN_SAME_GAME if edit.is_same_game else _KEPT) * (manifest.validation_score - floor)
    scores = np.zeros(0)
    for done, episodes in zip((0, *_LOOKS), _LOOKS, strict=False):
        records = baselines.trial(setup, cell, validation_seeds(episodes)[done:], steps)
        scores = np.append(scores, baselines.scores_of(records))
        if len(scores) and competence.is_surely_at_least(scores, mark):
            break
    is_below = not len(scores) or (competence.is_surely_at_least(-scores, -mark) and scores.mean() < mark)
    # If the edit also pays more points, only trivial play on today's rules shows that the skill is gone.
    was_able = not manifest.timed or manifest.timed.is_proven
    if is_below or not was_able:
        return not is_below, scores
    return baselines.plays_well(game, baselines.Baselines().against_best(setup, manifest.limits)), scores


def has_lost_skill(agent: Agent) -> bool:
    """Return whether the agent carries a warning that it plays badly since the game was edited."""
    return any(caveat.kind == "other_rules" for caveat in agent.caveats)


def without_warning(agent: Agent) -> Agent:
    """Return the agent without its warning that the game was edited, if it still plays that game well.

    The fact is noted in the agent's `origin` text instead.
    """
    caveats = tuple(caveat for caveat in agent.caveats if caveat.kind != "skill_kept")
    if caveats == agent.caveats:
        return agent
    return replace(agent, caveats=caveats, origin=f"{agent.origin}; it has kept its skill on the edited game")
