"""Which of the user's files a run has read, and whether it was the game or an agent that read each."""

from collections.abc import Sequence

from balance.agents.agent import Agent
from balance.evaluation.setup import Setup
from balance.game.protocol import Game, UserCode
from balance.isolation import files_read
from balance.usercode import listing
from balance.usercode.listing import Entry
from balance.usercode.reads import AGENTS, Reads


def seen(setup: Setup) -> Reads:
    """All that has been read so far under the setup's process name, here or on workers."""
    return files_read.seen_in(setup.process) if setup.process else Reads()


def needed(setup: Setup) -> Reads:
    """The part of that on which the setup's episodes may depend. Other bots' files are left out."""
    whole = seen(setup)
    readers = [agent.code.file or AGENTS for agent in setup.agents if agent.code]
    return whole.only(whole.of_game().union(*map(whole.reached_from, readers)))


def of_game(game: Game) -> list[Entry]:
    """The game's files, as far as it has been played."""
    if not (game.process and isinstance(game, UserCode)):
        return []
    whole = files_read.seen_in(game.process)
    return listing.entries(whole, whole.of_game(), game.root)


def of_agent(setup: Setup, agent: Agent) -> list[Entry]:
    """A bot's files, but for its own and the game's modules. Other agents have none."""
    return listing.of_bot(seen(setup), agent.code.file) if agent.code and agent.code.file else []


def agent_digest(setup: Setup, agent: Agent) -> str:
    """The agent's digest, with a further part if it read more in play than when it was loaded."""
    listed = of_agent(setup, agent)
    at_first = listing.of_bot(agent.code.reads, agent.code.file) if agent.code and listed else []
    return listing.extended(agent.digest, [entry for entry in listed if entry not in at_first])


def require_unedited(setups: Sequence[Setup]) -> None:
    """Raise Edited if any process has seen another version of a file than the rest."""
    for setup in setups:
        seen(setup).require_unedited()
