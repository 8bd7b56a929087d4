"""Who may take part. Each entrant first plays a match in a process of its own, under the limits."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from balance import files, progress, usercode
from balance.agents import bots
from balance.agents.agent import Agent, baseline
from balance.errors import InputError
from balance.evaluation import general
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator
from balance.game.protocol import LOADING_SECONDS, Game
from balance.isolation import child
from balance.params import Values
from balance.planning.plan import Scenario
from balance.seeds import validation_seeds
from balance.training import lookup

MAX_ENTRANTS = 64


class Limits(files.Spec):
    timeout: float = Field(gt=0)  # for a move
    match_seconds: float = Field(gt=0)
    memory: int = Field(ge=300, le=10**6)  # in MB, with the 200 or so that the game takes

    @property
    def max_bytes(self) -> int:
        return self.memory * 10**6


@dataclass(frozen=True)
class Entrant:
    name: str
    agent: Agent | None
    forfeit: str = ""  # why it has no agent


def gather(scenario: Scenario, game: Game, limits: Limits, workers: int) -> list[Entrant]:
    """A name or file that does not exist is bad input. Code that fails is its entrant's forfeit."""
    spec = scenario.request
    given = [str(member) for name in spec.agents for member in lookup.members(name)]
    if not 2 <= len(given) <= MAX_ENTRANTS:
        raise InputError(
            f"A tournament takes from 2 to {MAX_ENTRANTS} entrants, not {len(given)}. Add --agent."
        )
    if twice := [name for name, count in Counter(given).items() if count > 1]:
        raise InputError(f"The agent {twice[0]} is listed twice. List it once.")
    references = {text: usercode.anchored(text) for text in given if bots.is_reference(text)}
    others = [text for text in given if text not in references]
    finder = lookup.AgentFinder(game, scenario.sampled, spec.allow_pickle, scenario.players, scenario.fixed)
    agents = finder.agents(others) if others else []
    entries: dict[str, Agent | tuple[str, Path]] = {**dict(zip(others, agents, strict=True)), **references}
    labels = {
        text: one.name if isinstance(one, Agent) else usercode.label(one[0]) for text, one in entries.items()
    }
    uses = Counter(labels.values())

    def validated(text: str) -> Entrant:
        name = text if uses[labels[text]] > 1 else labels[text]
        try:
            with child.closing():
                agent = child.call(text, _validate, game, entries[text], scenario.fixed, limits)
        except (child.Lost, InputError) as error:
            return Entrant(name, None, str(error).removesuffix(" Fix the file.").rstrip("."))
        # All share one process from here on, or each pairing would start another.
        code = agent.code and replace(agent.code, process=finder.process)
        return Entrant(name, replace(agent, name=name, code=code, source=agent.source or text))

    progress.listener().say(f"Validating {len(given)} entrants.")
    with ThreadPoolExecutor(workers) as threads:
        return list(threads.map(validated, given))


def _validate(game: Game, entry: Agent | tuple[str, Path], cell: Values, limits: Limits) -> Agent:
    (seed,) = validation_seeds(1).tolist()
    with Simulator(Setup(game, baseline("random"), 1)).episode(cell, seed) as episode:
        next(episode.play())  # our own loading is not held against the entrant
    child.allow_memory(limits.max_bytes)
    child.allow(max(limits.timeout, limits.match_seconds))
    agent = entry if isinstance(entry, Agent) else bots.load_here(*entry, "")
    try:
        with child.allowing(LOADING_SECONDS):
            simulator = Simulator(Setup(game, agent, game.max_steps))
            with simulator.episode(cell, seed) as episode:
                if agent.network:
                    next(episode.play())
        child.allow(limits.timeout)
        deadline = time.monotonic() + limits.match_seconds
        with simulator.episode(cell, seed) as episode:
            while episode.is_running and time.monotonic() < deadline:
                next(episode.play())
    except usercode.FAILURES as error:
        raise InputError(general.explain(error)) from error
    if episode.is_running:
        raise InputError(f"a match took it over {limits.match_seconds:g} s")
    return agent
