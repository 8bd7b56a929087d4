"""Which of the user's files a run has read, and whether it was the game or an agent that read each."""

from balance.agents.agent import Agent
from balance.evaluation.setup import Setup
from balance.game.protocol import Game, UserCode
from balance.workspace import listing, uses
from balance.workspace.listing import Entry
from balance.workspace.uses import AGENTS, Read


def needed(setup: Setup) -> dict[Read, str]:
    """The reads on which the setup's episodes may depend, with their answers. Other bots' are left out."""
    if (workspace := setup.workspace) is None:
        return {}
    reads, readers = workspace.reads, [agent.code.file or AGENTS for agent in setup.agents if agent.code]
    used = uses.of_game(reads).union(*(uses.reached_from(reads, reader) for reader in readers))
    return {read: workspace.answer(read[1]) for read in reads if read[1] in used}


def of_game(game: Game) -> list[Entry]:
    """The game's files, as far as it has been played."""
    if not (game.workspace and isinstance(game, UserCode)):
        return []
    return listing.entries(game.workspace, uses.of_game(game.workspace.reads), game.root)


def of_agent(setup: Setup, agent: Agent) -> list[Entry]:
    """A bot's files, but for its own and the game's modules. Other agents have none."""
    if not (setup.workspace and agent.code and agent.code.file):
        return []
    return listing.of_bot(setup.workspace, agent.code.file)


def agent_digest(setup: Setup, agent: Agent) -> str:
    """The agent's digest, with a further part if it read more in play than when it was loaded."""
    at_first = agent.code.listed if agent.code else ()
    return listing.extended(
        agent.digest, [entry for entry in of_agent(setup, agent) if entry not in at_first]
    )
