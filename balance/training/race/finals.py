"""The last stage of training: the leading learners play on fresh seeds, and the best are kept."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balance.agents.agent import Agent
from balance.agents.network import Network
from balance.analysis import competence
from balance.evaluation.baselines import mean_score, scores_of
from balance.seeds import validation_seeds
from balance.training.race.actors import Actors
from balance.training.race.standings import Entry, by_merit

_FIRST_SEED, _MOST_EPISODES = 10_000, 300  # past the validation seeds that checks use
_FEWEST_EPISODES = 5  # for each finalist; a slow game has fewer finalists instead
_PANEL = 4
_TO_BE_SURE = 8  # episodes; with fewer, even winning every comparison with trivial play proves nothing
FEWEST_IN_ALL = 12  # episodes: two finalists play two each, twice, and the winner may play four more


class Finalist(NamedTuple):
    """A trained agent and its episodes in the final evaluation, which picks the best agent."""

    entry: Entry
    agent: Agent
    step: int
    records: np.ndarray

    @property
    def score(self) -> float:
        """The finalist's mean score so far."""
        return mean_score(self.records)

    @property
    def merit(self) -> float:
        """Its mean merit, by which it is ranked."""
        return mean_score(by_merit(self.records))


def play(
    actors: Actors,
    entries: list[Entry],
    latest: dict[str, Network],
    trivial: float,
    seconds: float,
    pace: float,
) -> list[Finalist]:
    """Evaluate the leading learners on fresh seeds. Return the winner, then others that score near it.

    `latest` has each learner's last weights, `trivial` is the score of unskilled play, and `pace` is the
    seconds that an episode takes.
    """
    finalists = _finalists(actors, entries, latest, trivial)
    finalists = finalists[: max(int(seconds / 2 / pace / _FEWEST_EPISODES), 2)]
    seeds = validation_seeds(_FIRST_SEED + 2 * _MOST_EPISODES)[_FIRST_SEED:].reshape(2, -1)
    ranked = _ranked(actors, finalists, seeds[0], seconds / 2)
    ranked = _ranked(actors, ranked[:2], seeds[1], seconds / 2) + ranked[2:]
    by_entry = {finalist.entry.candidate.name: finalist for finalist in reversed(ranked)}
    winner, *others = (each for each in ranked if by_entry[each.entry.candidate.name] is each)
    near = [each for each in others if competence.is_near_best(each.merit, winner.merit, trivial)]
    return [winner, *near][:_PANEL]


def with_enough_episodes(actors: Actors, winner: Finalist, trivial: np.ndarray) -> Finalist:
    """Return the winner, with more episodes played if its few are all ahead of the `trivial` scores."""
    scores = scores_of(winner.records)
    if not (
        0 < len(scores) < _TO_BE_SURE and scores.min() >= trivial.max() and scores.mean() > trivial.mean()
    ):
        return winner
    seeds = validation_seeds(_FIRST_SEED)[len(scores) - _TO_BE_SURE :]
    return winner._replace(
        records=np.append(winner.records, actors.score([winner.agent], seeds, 0, len(seeds))[0])
    )


def _finalists(
    actors: Actors, entries: list[Entry], latest: dict[str, Network], trivial: float
) -> list[Finalist]:
    """Return the leading learners' networks to compare when training ends, the most promising first."""
    entries = [entry for entry in entries if entry.best_check]
    entries.sort(key=lambda entry: (not entry.has_mastered, -entry.best_check.lower_bound(trivial)))  # type: ignore[union-attr]
    none, best, more = actors.unplayed(0), [], []
    for entry in entries[: _PANEL + 1]:
        agent = Agent(entry.candidate.name, "network", entry.best)
        best.append(Finalist(entry, agent, entry.best_step, none))
        if (last := latest.get(agent.name)) and last.digest != agent.digest and len(best) <= 2:
            more.append(Finalist(entry, replace(agent, network=last), actors.steps, none))
    can_sample = [each for each in (*more, *best) if each.agent.can_sample]
    sampling = [each._replace(agent=replace(each.agent, sampled=True)) for each in can_sample]
    if any(entry.has_mastered for entry in entries):
        return best
    return [best[0], *more[:1], *best[1:2], *more[1:], *sampling[:2], *best[2:]]


def _ranked(actors: Actors, finalists: list[Finalist], seeds: np.ndarray, seconds: float) -> list[Finalist]:
    """Play more episodes and sort the finalists by mean score, best first.

    A finalist that samples its actions is handicapped by one standard error.
    """
    played = actors.score([each.agent for each in finalists], seeds, seconds, 2)
    pairs = zip(finalists, played, strict=True)
    finalists = [each._replace(records=np.append(each.records, new)) for each, new in pairs]

    def merit(finalist: Finalist) -> float:
        handicap = (
            competence.standard_error(scores_of(by_merit(finalist.records))) if finalist.agent.sampled else 0
        )
        return finalist.merit - handicap

    return sorted(finalists, key=merit, reverse=True)
