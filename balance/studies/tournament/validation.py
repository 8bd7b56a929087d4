"""An entrant's validation match. It runs in a child process, which is why this module imports little."""

import time
from pathlib import Path

from balance import usercode
from balance.agents import bots
from balance.agents.agent import Agent
from balance.errors import InputError
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.protocol import LOADING_SECONDS
from balance.isolation import child
from balance.params import Values
from balance.seeds import validation_seeds


def validate(base: Setup, entry: Agent | tuple[str, Path], cell: Values, match_seconds: float) -> Agent:
    """Load an agent or a bot, have it play one match, and return it. Raises InputError if it fails."""
    game, timeout, seed = base.game, base.timeout or base.game.timeout, validation_seeds(1).item()
    with Simulator(Setup(game, base.agent, 1)).episode(cell, seed) as episode:
        next(episode.play())  # our own loading is not held against the entrant
    child.allow_memory(base.max_bytes)
    child.allow(max(timeout, match_seconds))
    agent = entry if isinstance(entry, Agent) else bots.load_here(*entry)
    try:
        with child.allowing(LOADING_SECONDS):
            simulator = Simulator(Setup(game, agent, game.max_steps))
            with simulator.episode(cell, seed) as episode:
                if agent.network:
                    next(episode.play())
        child.allow(timeout)
        deadline = time.monotonic() + match_seconds
        with simulator.episode(cell, seed) as episode:
            while episode.is_running and time.monotonic() < deadline:
                next(episode.play())
    except usercode.FAILURES as error:
        raise InputError(general.explain(error)) from error
    if episode.is_running:
        raise InputError(f"a match took it over {match_seconds:g} s")
    return agent
