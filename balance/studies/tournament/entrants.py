"""Loading a tournament's entrants. Each must pass a validation match in a process of its own."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from balance import files, progress, usercode
from balance.agents import bots, sandboxed
from balance.agents.agent import Agent
from balance.errors import InputError
from balance.evaluation.setup import Setup
from balance.evaluation.workers import LocalPool
from balance.game.protocol import Compiled
from balance.isolation import child, sandbox
from balance.planning.plan import Scenario
from balance.studies.tournament.validation import validate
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
    """Load a tournament's agents, and test each in a trial match. One that fails the test forfeits.

    Raises InputError if one cannot be found. With `limits`, users' bots run in a sandbox under those limits.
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
                agent = child.call(workspace, validate, base, entry, cell, match_seconds)
        except (child.Lost, InputError) as error:
            return Entrant(name, None, error.args[0].rstrip("."))  # ImportFailed's argument has no advice
        return Entrant(name, replace(agent, name=name, source=agent.source or text))

    progress.listener().say(f"Validating {count} entrants.")
    with LocalPool(scenario.evaluator.most_workers) as pool:
        return list(pool.map(validated, sources))
