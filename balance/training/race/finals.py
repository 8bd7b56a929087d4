"""The end of a race: the leaders play seeds that had no part in choosing them, and the best are kept."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balance.agents.agent import Agent
from balance.agents.network import Network
from balance.analysis import competence
from balance.evaluation.yardsticks import scores_of
from balance.seeds import validation_seeds
from balance.training.race.actors import Actors
from balance.training.race.standings import Entry

_FIRST_SEED, _MOST_EPISODES = 10_000, 300  # past those of checks, here and before a sweep
_FEWEST_EPISODES = 5  # for each finalist; a slow game has fewer finalists instead
_PANEL = 4


class Finalist(NamedTuple):
    """Some weights of one entry, a way to take actions, and its records in the finals."""

    entry: Entry
    agent: Agent
    step: int
    records: np.ndarray

    @property
    def score(self) -> float:
        """Its mean score."""
        return float(scores.mean()) if len(scores := scores_of(self.records)) else -np.inf


def play(
    actors: Actors,
    entries: list[Entry],
    latest: dict[str, Network],
    trivial: float,
    seconds: float,
    pace: float,
) -> list[Finalist]:
    """Return the winner, and then the best of each other entry that comes near it.

    `latest` has each candidate's last weights, and `pace` is the seconds that an episode adds.
    """
    finalists = _finalists(actors, entries, latest, trivial)
    finalists = finalists[: max(int(seconds / 2 / pace / _FEWEST_EPISODES), 2)]
    seeds = validation_seeds(_FIRST_SEED + 2 * _MOST_EPISODES)[_FIRST_SEED:].reshape(2, -1)
    ranked = _ranked(actors, finalists, seeds[0], seconds / 2)
    ranked = _ranked(actors, ranked[:2], seeds[1], seconds / 2) + ranked[2:]
    by_entry = {finalist.entry.candidate.name: finalist for finalist in reversed(ranked)}
    winner, *others = (each for each in ranked if by_entry[each.entry.candidate.name] is each)
    return [winner, *(each for each in others if competence.is_near_best(each.score, winner.score, trivial))][
        :_PANEL
    ]


def _finalists(
    actors: Actors, entries: list[Entry], latest: dict[str, Network], trivial: float
) -> list[Finalist]:
    """The likeliest winners first."""
    entries = [entry for entry in entries if entry.best_check]
    entries.sort(key=lambda entry: (not entry.has_mastered, -entry.best_check.at_least(trivial)))  # type: ignore[union-attr]
    none, best, more = np.zeros(0, actors.job.game.episode_dtype), [], []
    for entry in entries[: _PANEL + 1]:
        agent = Agent(entry.candidate.name, "network", entry.best)
        best.append(Finalist(entry, agent, entry.best_step, none))
        if (last := latest.get(agent.name)) and last.digest != agent.digest and len(best) <= 2:
            more.append(Finalist(entry, replace(agent, network=last), actors.steps, none))
    sampling = [
        each._replace(agent=replace(each.agent, sampled=True))
        for each in (*more, *best)
        if each.agent.can_sample
    ]
    if any(entry.has_mastered for entry in entries):
        return best
    return [best[0], *more[:1], *best[1:2], *more[1:], *sampling[:2], *best[2:]]


def _ranked(actors: Actors, finalists: list[Finalist], seeds: np.ndarray, seconds: float) -> list[Finalist]:
    """They play on, and are sorted by all their episodes. Sampling adds luck, so it must do better."""
    played = actors.score([each.agent for each in finalists], seeds, seconds, 2, actors.job.game.max_steps)
    finalists = [
        each._replace(records=np.append(each.records, new))
        for each, new in zip(finalists, played, strict=True)
    ]

    def merit(finalist: Finalist) -> float:
        return finalist.score - (
            competence.standard_error(scores_of(finalist.records)) if finalist.agent.sampled else 0
        )

    return sorted(finalists, key=merit, reverse=True)
