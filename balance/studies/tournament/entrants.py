"""Who may take part. Each entrant first plays a match in a process of its own, under the limits."""

import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from balance import files, progress, usercode
from balance.agents.agent import Agent, baseline
from balance.builtin.definition import Definition
from balance.errors import InputError
from balance.evaluation import child, episode, games, general
from balance.evaluation.policies import policy_of
from balance.params import Values
from balance.seeds import validation_seeds
from balance.sweeps.stage import Opening
from balance.training import external_agents, lookup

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


def gather(opening: Opening, game: Definition, limits: Limits, workers: int) -> list[Entrant]:
    """A name or file that does not exist is bad input. Code that fails is its entrant's forfeit."""
    spec = opening.spec
    given = [str(member) for name in spec.agents for member in lookup.members(name)]
    if not 2 <= len(given) <= MAX_ENTRANTS:
        raise InputError(
            f"A tournament takes from 2 to {MAX_ENTRANTS} entrants, not {len(given)}. Add --agent."
        )
    if twice := [name for name, count in Counter(given).items() if count > 1]:
        raise InputError(f"The agent {twice[0]} is listed twice. List it once.")
    references = {text: usercode.anchored(text) for text in given if external_agents.names_function(text)}
    others = [text for text in given if text not in references]
    agents = (
        lookup.resolve(game, others, opening.sampled, spec.allow_pickle, opening.players, opening.fixed)
        if others
        else []
    )
    entries: dict[str, Agent | tuple[str, Path]] = {**dict(zip(others, agents, strict=True)), **references}
    labels = {
        text: one.name if isinstance(one, Agent) else external_agents.label(one[0])
        for text, one in entries.items()
    }
    uses, session = Counter(labels.values()), secrets.token_hex(8)

    def validated(text: str) -> Entrant:
        name = text if uses[labels[text]] > 1 else labels[text]
        try:
            with games.closing():
                agent = child.call(text, _validate, game, entries[text], opening.fixed, limits)
        except (child.Lost, InputError) as error:
            return Entrant(name, None, str(error).removesuffix(" Fix the file.").rstrip("."))
        # All share one process from here on, or each pairing would start another.
        code = agent.code and replace(agent.code, session=session)
        return Entrant(name, replace(agent, name=name, code=code, source=agent.source or text))

    progress.listener().say(f"Validating {len(given)} entrants.")
    with ThreadPoolExecutor(workers) as threads:
        return list(threads.map(validated, given))


def _validate(game: Definition, entry: Agent | tuple[str, Path], cell: Values, limits: Limits) -> Agent:
    (seed,) = validation_seeds(1).tolist()
    with episode.opened(game, cell, seed, policy_of(game, baseline("random")), 1) as one:
        one.step()  # our own loading is not held against the entrant
    child.allow_memory(limits.max_bytes)
    child.allow(max(limits.timeout, limits.match_seconds))
    agent = entry if isinstance(entry, Agent) else external_agents.function_agent(*entry, "")
    try:
        with child.allowing(games.LOADING_SECONDS):
            policy = policy_of(game, agent)
            with episode.opened(game, cell, seed, policy, 1) as one:
                if agent.network:
                    one.step()
        child.allow(limits.timeout)
        deadline = time.monotonic() + limits.match_seconds
        with episode.opened(game, cell, seed, policy, game.max_steps) as one:
            while one.is_running and time.monotonic() < deadline:
                one.step()
    except (Exception, SystemExit) as error:
        raise InputError(general.explain(error)) from error
    if one.is_running:
        raise InputError(f"a match took it over {limits.match_seconds:g} s")
    return agent
