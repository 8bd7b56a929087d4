"""`--fine-tune`: training the agent further where it fails, to see whether practice cures that."""

from dataclasses import replace
from pathlib import Path

from balance import files, progress
from balance.agents import folder
from balance.analysis.answers import falls
from balance.analysis.review import Line, Profiles
from balance.errors import InputError
from balance.evaluation.setup import Setup
from balance.params import show
from balance.players import limits
from balance.players.player import PERFECT
from balance.studies.review import stalls
from balance.studies.review.collector import Collector, Series
from balance.studies.review.grid import playable_value
from balance.training import job, launch, lookup

_FOLDER = files.RUNS / "fine-tuned"  # apart from runs/agents, where the agent would become the default


def require_tunable(setup: Setup) -> None:
    """Raise InputError unless the agent can be fine-tuned."""
    agent = setup.agent.first
    is_of_numbers = agent.network and not any(encoder.image for encoder in agent.network.encoders)
    if not is_of_numbers or stalls.why_uncheckable(replace(setup, agent=agent)):
        raise InputError(
            f"The agent {agent.name} cannot be fine-tuned: that needs one that `balance train` made, with "
            "the game's own reward terms, and that sees no pictures. Leave out --fine-tune."
        )


def play(collector: Collector, played: Profiles) -> Line | None:
    """Fine-tune the agent at the value nearest Normal where it loses its lead over random play.

    Returns the fine-tuned agent's episodes at that parameter value, or None if there is no such value.
    """
    plan, param, say = collector.plan, played.axis.param, progress.listener().say
    if (edge := falls.edge(played, played.unlimited)) is None:
        say("The agent loses its lead over random play at no value, so there is nothing to fine-tune.")
        return None
    value, agent = playable_value(plan, param, edge), plan.setup.agent.first
    assert value is not None
    say(f"Fine-tuning the agent at {param.name} = {show(value)}.")
    manifest = folder.read_manifest(plan.agent_finder().folder_of(agent) or Path(agent.source))
    changes = {**limits.of_game(plan.fixed), param.name: value}
    training = job.fine_tuning(plan.game, manifest, agent, changes, _FOLDER)
    launch.train_all([training], plan.request.workers if training.is_timed else 1)
    tuned = lookup.AgentFinder(plan.game).in_folder(training.folder, "fine-tuned")
    return collector.lines([(Series(tuned, PERFECT, collector.budget.of_others), [value])])[0]
