"""Which of the user's files a run has read, and whether it was the game or an agent that read each."""

from balance.agents.agent import Agent
from balance.evaluation.setup import Setup
from balance.game.protocol import Game, UserCode
from balance.workspace import listing, uses
from balance.workspace.listing import Entry
from balance.workspace.uses import AGENTS, Read


def needed(setup: Setup) -> dict[Read, str]:
    """Return the file accesses of the game and its agents, each mapped to what it found, such as a hash."""
    if (workspace := setup.workspace) is None:
        return {}
    reads, readers = workspace.reads, [agent.code.file or AGENTS for agent in setup.agents if agent.code]
    used = uses.of_game(reads).union(*(uses.reached_from(reads, reader) for reader in readers))
    return {read: workspace.answer(read[1]) for read in reads if read[1] in used}


def of_game(game: Game) -> list[Entry]:
    """Return the files that the game has read so far; none for a built-in game."""
    if not (game.workspace and isinstance(game, UserCode)):
        return []
    return listing.entries(game.workspace, uses.of_game(game.workspace.reads), game.root)


def of_agent(setup: Setup, agent: Agent) -> list[Entry]:
    """Return the files that a user's bot has read, besides its own source and the game's modules.

    The list is empty for any other kind of agent.
    """
    if not (setup.workspace and agent.code and agent.code.file):
        return []
    return listing.of_bot(setup.workspace, agent.code.file)


def agent_digest(setup: Setup, agent: Agent) -> str:
    """Return a hash of the agent, including any files that it has read during play."""
    on_loading = agent.code.listed if agent.code else ()
    in_play = [entry for entry in of_agent(setup, agent) if entry not in on_loading]
    return listing.extended(agent.digest, in_play)
