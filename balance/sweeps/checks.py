"""Quick checks, before the long work, for the ways in which a sweep can mislead."""

import numpy as np

from balance.agents.agent import Agent, baseline
from balance.seeds import validation_seeds
from balance.sweeps import chunks
from balance.sweeps.plan import Plan

_EPISODES = 24
_MAX_STEPS = 3000
_CLEARLY = 0.8  # share of pairs of episodes that the agent must win; luck gives that under 1 time in 1,000


def before_sweep(plan: Plan) -> list[str]:
    """Warnings, the gravest first."""
    return _incompetence(plan) + [warning for agent in plan.agents for warning in agent.warnings]


def _incompetence(plan: Plan) -> list[str]:
    def scores(agent: Agent) -> np.ndarray:
        setup = chunks.Setup(plan.game, agent, min(plan.game.max_steps, _MAX_STEPS), "compiled")
        seeds = validation_seeds(_EPISODES)
        return chunks.play(setup, [{}], np.zeros_like(seeds), seeds)[0]["score"]

    chance = scores(baseline("random"))
    warnings = []
    for agent in plan.agents:
        own = chance if agent.kind == "random" else scores(agent)
        if agent.kind != "random" and (np.sign(own[:, None] - chance).mean() + 1) / 2 < _CLEARLY:
            warnings.append(
                f"The profile of {agent.name} means little: on Normal it does not clearly beat random play "
                f"({own.mean():,.1f} against {chance.mean():,.1f} {plan.game.score.unit} in a short trial). "
                "Train it for longer, or use another agent."
            )
    return warnings
