"""Loading a tournament's entrants. Each must pass a validation match in a process of its own."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from balance import files, progress, usercode
from balance.agents import bots, sandboxed
from balance.agents.agent import Agent
from balance.errors import InputError
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.protocol import LOADING_SECONDS, Compiled
from balance.isolation import child, sandbox
from balance.params import Values
from balance.planning.plan import Scenario
from balance.seeds import validation_seeds
from balance.training import lookup

_MAX_ENTRANTS = 64


class Entrant(NamedTuple):
    """An agent that takes part, or the name of one that failed its validation match."""

    name: str
    agent: Agent | None
    forfeit: str = ""  # why it failed validation


def load_entrants(
    scenario: Scenario, base: Setup, match_seconds: float, limits: sandbox.Limits | None
) -> list[Entrant]:
    """Load and validate the request's agents. One that is missing is an InputError; one that fails forfeits.

    With `limits`, bots run in a sandbox under those limits.
    """
    request, game, cell = scenario.request, scenario.game, scenario.fixed
    if isinstance(game, Compiled):
        game.compile()  # once here, in place of once in each entrant's process
    sources = [str(member) for name in request.agents for member in lookup.members(name)]
    if not 2 <= (count := len(sources)) <= _MAX_ENTRANTS:
        raise InputError(f"A tournament takes from 2 to {_MAX_ENTRANTS} entrants, not {count}. Add --agent.")
    if twice := [name for name, uses in Counter(sources).items() if uses > 1]:
        raise InputError(f"The agent {twice[0]} is listed twice. List it once.")
    references = {text: usercode.anchored(text) for text in sources if bots.is_reference(text)}
    others = [text for text in sources if text not in references]
    finder = scenario.agent_finder()
    agents = dict(zip(others, finder.agents(others) if others else [], strict=True))
    workspace = finder.workspace  # made once, before the threads ask for it
    if limits:
        for text, (reference, root) in references.items():
            file, function = usercode.split(reference)
            if not file.lower().endswith(".py"):
                raise InputError(f"In a sandbox a bot is one file, so write FILE.py:NAME, not {text}.")
            code = files.read_text(root / file)
            agents[text] = sandboxed.agent(usercode.label(text), file, code, function, limits, workspace)
    labels = {text: agents[text].name if text in agents else usercode.label(text) for text in sources}
    uses = Counter(labels.values())

    def validated(text: str) -> Entrant:
        name, entry = text if uses[labels[text]] > 1 else labels[text], agents.get(text) or references[text]
        try:
            with child.closing():
                agent = child.call(workspace, _validate, base, entry, cell, match_seconds)
        except (child.Lost, InputError) as error:
            return Entrant(name, None, error.args[0].rstrip("."))  # ImportFailed's argument has no advice
        return Entrant(name, replace(agent, name=name, source=agent.source or text))

    progress.listener().say(f"Validating {count} entrants.")
    with ThreadPoolExecutor(scenario.evaluator.most_workers) as threads:
        return list(threads.map(validated, sources))


def _validate(base: Setup, entry: Agent | tuple[str, Path], cell: Values, match_seconds: float) -> Agent:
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
