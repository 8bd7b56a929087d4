"""Comparing an agent with baselines that take no skill: random play, doing nothing, and constant actions."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balance.agents import constant
from balance.agents.agent import Agent, baseline
from balance.analysis import difficulty, hazard, superiority, support
from balance.caveats import Caveat
from balance.evaluation import paths
from balance.evaluation.setup import Setup
from balance.game.protocol import Game
from balance.params import Values
from balance.players.limits import of_game
from balance.schema import CAPPED
from balance.seeds import validation_seeds

EPISODES, _MAX_STEPS = 24, 1500
_FEW_EPISODES = 8  # if the agent's worst beats the rival's best, which chance gives 1 time in 12,870
# An unproven lead gets more episodes: each of these numbers in turn, if its evidence is above that much.
_LOOKS = {96: -0.5, 384: 1.0, 1000: 2.0}
_FEW_STEPS, _MOST_STEPS = 25_000, 500_000  # in one look; the first is played on almost any evidence
_HOPELESS, _SEARCH_EVIDENCE = -2.0, 1.5
_STRONGER_BUDGET, _SEARCH_STEPS, _MOST_PLAYOUT_STEPS = 50, 400, 5_000_000
_GLANCES = (4, 8, EPISODES)  # episodes after which a cell that is behind is dropped
_SCREENING = (3, 8, EPISODES)  # episodes of the constant actions that are still in question
MATERIAL = 1.5  # times as long as trivial play, that an agent which mostly loses must last
_SELDOM = 0.1  # share of games lost
_RANK = {"unproven": 0, "slight": 1, "clear": 2}


class Comparison(NamedTuple):
    """An agent's episode records and a baseline's on the same seeds, with the verdict on the agent's lead."""

    verdict: str  # as `superiority.verdict` gives it
    rival: Agent
    records: np.ndarray
    rival_records: np.ndarray

    @property
    def facts(self) -> dict[str, object]:
        """The agent's scores, the baseline's scores and its name, as fields for a warning message."""
        scores, others = scores_of(self.records), scores_of(self.rival_records)
        return {"scores": scores, "rival": label(self.rival), "rival_scores": others}


def label(rival: Agent) -> str:
    """Return a baseline's name for use in a sentence, such as "random play"."""
    return {"random": "random play", "idle": "doing nothing"}.get(rival.name, f"'{rival.name}'")


def trivial_agents(game: Game) -> list[Agent]:
    """Return the baselines for a game: random play, doing nothing, and each other constant action."""
    constants = constant.agents(game.spaces, game.actions.names)
    # Buying one thing over and over, and placing it well, is a strategy and no baseline.
    return [baseline("random"), *constants[: 1 if game.actions.are_purchases else None]]


def trial(setup: Setup, changes: Values, seeds: np.ndarray, max_steps: int = _MAX_STEPS) -> np.ndarray:
    """Play an episode for each seed at the parameter values in `changes`, and return their records.

    Scores are negated if lower is better in this game.
    """
    return paths.trial(replace(setup, max_steps=min(setup.game.max_steps, max_steps)), changes, seeds).records


def scores_of(records: np.ndarray) -> np.ndarray:
    """Return the scores in these records, without those of episodes that failed."""
    return records["score"][np.isfinite(records["score"])]


def mean_score(records: np.ndarray) -> float:
    """Return the mean score of the episodes that have one, or minus infinity if none has."""
    return float(scores.mean()) if len(scores := scores_of(records)) else -np.inf


def beats(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether the first records are clearly better than the second, on the same seeds."""
    return superiority.verdict(*_paired(first, second)["score"]) == "clear"


def plays_well(game: Game, comparison: Comparison) -> bool:
    """Return whether the agent is clearly and materially ahead of the baseline, or wins nearly every game."""
    if comparison.verdict == "clear":
        return not _is_hardly_better(game, comparison)
    return bool(hazard.won(game, comparison.records).mean() >= 1 - _SELDOM)


def _is_hardly_better(game: Game, comparison: Comparison) -> bool:
    """Return whether the agent loses most games and is barely ahead of the baseline.

    "Barely" means that its mean score and survival time are both under 1.5 times the baseline's.
    """
    outcomes = _outcomes(game, comparison.records, comparison.rival_records)
    measure, (survival, others) = difficulty.ease(outcomes)
    if measure != difficulty.SURVIVAL or hazard.lost(game, comparison.records).mean() <= 0.5:
        return False
    scores_little = mean_score(comparison.records) < MATERIAL * mean_score(comparison.rival_records)
    return scores_little and bool(np.nanmean(survival) < MATERIAL * np.nanmean(others))


def _outcomes(game: Game, *trials: np.ndarray) -> difficulty.Outcomes:
    sides = [difficulty.Outcomes.of(game, each, game.max_steps, only_rises=True) for each in trials]
    return difficulty.Outcomes.side_by_side(sides)


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Stack two arrays of episode records, keeping only the seeds on which both have a score."""
    both = np.stack([first[: len(second)], second[: len(first)]])
    return both[:, np.isfinite(both["score"]).all(axis=0)]


class Baselines:
    """Compares agents with the baselines in one game. It caches episodes, so none is played twice."""

    def __init__(self) -> None:
        self._played: dict[object, np.ndarray] = {}

    def _records(self, setup: Setup, cell: Values, episodes: int, max_steps: int) -> np.ndarray:
        key = (*(agent.digest for agent in setup.agents), repr(cell), max_steps)
        records = self._played.get(key, np.zeros(0, setup.game.episode_dtype))
        if len(seeds := validation_seeds(episodes)[len(records) :]):
            records = self._played[key] = np.append(records, trial(setup, cell, seeds, max_steps))
        return records[:episodes]

    def if_better(self, setup: Setup, cell: Values, other: Values) -> list[np.ndarray]:
        """Return the agent's scores at the parameter values `cell` and at `other`, as two arrays.

        Returns [] unless the agent does clearly better at `cell`.
        """
        for episodes in _GLANCES:
            trials = [self._records(setup, each, episodes, _short(setup)) for each in (cell, other)]
            first, second = _paired(*trials)["score"]
            if not len(first) or (first < second).sum() > (first > second).sum():
                return []
        if not beats(*trials):
            return []
        measure, (there, elsewhere) = difficulty.ease(_outcomes(setup.game, *trials))
        is_only_points = measure != difficulty.SCORE and not np.nanmean(there) > np.nanmean(elsewhere)
        return [] if is_only_points else list(map(scores_of, trials))

    def _meet(
        self, setup: Setup, rival: Agent, limits: Values, episodes: int, max_steps: int
    ) -> list[np.ndarray]:
        """Return episode records for the agent and for `rival`, who face each other if the game allows."""
        cell, is_versus = {**dict(setup.agent.trained_at), **limits}, setup.game.players > 1
        own = replace(setup, opponent=rival if is_versus else None)
        other = replace(setup, agent=rival, opponent=setup.agent if is_versus else None)
        return [self._records(*side, episodes, max_steps) for side in ((own, cell), (other, of_game(cell)))]

    def _against_random(self, setup: Setup, limits: Values, episodes: int) -> np.ndarray:
        return self._meet(setup, baseline("random"), limits, episodes, _short(setup))[0]

    def against(self, setup: Setup, rival: Agent, limits: Values) -> Comparison:
        """Compare the agent with the baseline `rival`, playing more episodes while the result is unclear.

        `limits` are the human limits, such as reaction time, that the agent plays under.
        """
        trials = self._meet(setup, rival, limits, _FEW_EPISODES, _short(setup))
        own, other = _paired(*trials)["score"]
        if len(own) == _FEW_EPISODES and own.min() > other.max():
            return Comparison("clear", rival, *trials)
        # Some games show a difference only late, so a short trial can clear an agent but not condemn it.
        for max_steps in dict.fromkeys((_short(setup), setup.game.max_steps)):
            if beats(*(trials := self._meet(setup, rival, limits, EPISODES, max_steps))):
                return Comparison("clear", rival, *trials)
        pairs = _paired(*trials)
        if pairs.shape[1] < superiority.FEWEST_PAIRS:
            return Comparison("unproven", rival, *trials)
        for done, episodes in itertools.pairwise([EPISODES, *_LOOKS]):
            steps = 2 * episodes * pairs["steps"].mean()
            needed = _HOPELESS if steps <= _FEW_STEPS else _LOOKS[episodes]
            is_affordable = steps <= _MOST_STEPS or done == EPISODES
            is_open = superiority.verdict(*pairs["score"]) == "unproven"
            is_open &= done == EPISODES or not np.array_equal(*pairs["score"])
            if not (is_open and is_affordable and superiority.evidence(*pairs["score"]) > needed):
                break
            pairs = _paired(*self._meet(setup, rival, limits, episodes, max_steps))
        return Comparison(superiority.verdict(*pairs["score"]), rival, *pairs)

    def against_best(self, setup: Setup, limits: Values) -> Comparison:
        """Compare the agent with the baseline that it does worst against."""
        random, *constants = trivial_agents(setup.game)
        comparisons = [self.against(setup, random, limits)]
        if comparisons[0].verdict != "unproven" and (best := self._best_constant(setup, constants, limits)):
            comparisons.append(self.against(setup, best, limits))
        return min(comparisons, key=lambda each: (_RANK[each.verdict], -mean_score(each.rival_records)))

    def _best_constant(self, setup: Setup, rivals: list[Agent], limits: Values) -> Agent | None:
        """Return the best of `rivals`, which are baselines that always take the same action.

        Returns None if all of them score far below the agent.
        """
        max_steps = _short(setup)
        for episodes in _SCREENING:
            means = {}
            for rival in rivals:
                own, other = self._meet(setup, rival, limits, episodes, max_steps)
                if setup.game.players == 1:  # it has played these already
                    own = self._against_random(setup, limits, max(episodes, _FEW_EPISODES))
                poor = np.quantile(scores, 0.1) if len(scores := scores_of(own)) else np.inf
                if (other["score"] >= min(poor, poor / MATERIAL)).any():
                    means[rival] = mean_score(other)
            rivals = sorted(means, key=means.__getitem__, reverse=True)[: max(len(rivals) // 2, 3)]
        return rivals[0] if rivals else None

    def with_better_actions(self, setup: Setup) -> Setup:
        """Return the setup, with the agent sampling its actions if that beats taking the likeliest."""
        if setup.agent.sampled or setup.agent.is_proven or setup.agent.disproof or not setup.agent.can_sample:
            return setup
        likeliest = self._with_all_episodes(setup)
        records = likeliest.records
        is_capped = records["cause"] == CAPPED
        gets_stuck = is_capped.any() and mean_score(records[is_capped]) < mean_score(records[~is_capped])
        if likeliest.verdict == "clear" and not gets_stuck:
            return setup
        sampling = replace(setup, agent=replace(setup.agent, sampled=True))
        sampled = self._with_all_episodes(sampling)
        pairs = _paired(sampled.records, records)["score"]
        is_better = _RANK[sampled.verdict] > _RANK[likeliest.verdict] or superiority.evidence(*pairs) > 2
        scores_more = mean_score(sampled.records) > mean_score(records)
        if not (is_better and sampled.verdict != "unproven" and scores_more):
            return setup
        facts = {"scores": scores_of(sampled.records), "likeliest": scores_of(records)}
        note = Caveat("samples_actions", agent=setup.agent.name, **facts)
        return replace(setup, agent=replace(sampling.agent, caveats=(*setup.agent.caveats, note)))

    def _with_all_episodes(self, setup: Setup) -> Comparison:
        """Compare the agent with its strongest baseline, playing the agent's full number of episodes."""
        comparison = self.against_best(setup, {})
        usual = self._records(setup, dict(setup.agent.trained_at), EPISODES, _short(setup))
        return comparison._replace(records=usual) if len(comparison.records) < EPISODES else comparison

    def caveats(self, setup: Setup, limits: Values | None = None) -> list[Caveat]:
        """Return a warning if the agent does not clearly beat the best baseline at the default parameters."""
        if setup.agent.is_trivial or setup.agent.is_proven:
            return []
        if setup.agent.disproof:
            return [setup.agent.disproof]
        if setup.agent.search:
            return self._of_search(setup)
        agent, comparison = setup.agent, self.against_best(setup, limits or {})
        facts = {"agent": agent.name, **comparison.facts}
        facts |= {} if agent.is_trained else {"flags": {"agent": "auto"}}
        if comparison.verdict == "clear":
            return [] if plays_well(setup.game, comparison) else [Caveat("hardly_better", **facts)]
        usual = self._against_random(setup, limits or {}, EPISODES)
        if crashes := support.of_failures(usual["score"][None], np.inf):  # they may be what hides its lead
            return crashes
        facts["episodes"] = max(len(scores_of(comparison.records)), EPISODES)
        seldom_loses = hazard.lost(setup.game, comparison.records).mean() <= _SELDOM
        if plays_well(setup.game, comparison) or (seldom_loses and self._can_be_lost(setup)):
            return [Caveat("needs_no_skill", **facts)]
        if comparison.verdict == "slight":  # with cards or dice, perfect play may have only a small lead
            return [] if setup.game.is_turn_based else [Caveat("ahead_on_average", **facts)]
        if comparison.rival.kind == "constant" and not agent.is_trained:
            return [Caveat("no_better_than_constant", **facts)]
        return [Caveat("untrained" if agent.is_trained else "poor_bot", **facts)]

    def _can_be_lost(self, setup: Setup) -> bool:
        """Return whether random play ever loses. If not, an agent that seldom loses has shown no skill."""
        return bool(hazard.lost(setup.game, self.against(setup, baseline("random"), {}).rival_records).any())

    def of_trivial(self, setup: Setup) -> list[Caveat]:
        """Return a caveat if the agent is itself a baseline, and another baseline clearly beats it."""
        random, *constants = trivial_agents(setup.game)
        for rival in filter(None, (random, self._best_constant(setup, constants, {}))):
            trials = self._meet(setup, rival, {}, EPISODES, _short(setup))
            if beats(*reversed(trials)):
                facts = Comparison("unproven", rival, *trials).facts
                return [Caveat("poor_bot", agent=setup.agent.name, episodes=EPISODES, **facts)]
        return []

    def _of_search(self, setup: Setup) -> list[Caveat]:
        """Return a warning unless tree search beats random play, the only baseline that there is time for."""
        assert setup.agent.search is not None
        game, agent, random = setup.game, setup.agent, baseline("random")
        stronger = replace(agent, search=setup.agent.search._replace(budget=_STRONGER_BUDGET))
        max_steps = min(setup.max_steps, _SEARCH_STEPS)
        moves = min(game.usual_moves or max_steps, max_steps)
        looks = [*itertools.product((agent, stronger), (_FEW_EPISODES, EPISODES)), (agent, min(_LOOKS))]
        for each, episodes in looks:
            assert each.search is not None
            if episodes == _FEW_EPISODES or episodes * moves**2 * each.search.budget <= _MOST_PLAYOUT_STEPS:
                trials = self._meet(replace(setup, agent=each), random, {}, episodes, max_steps)
                if superiority.evidence(*_paired(*trials)["score"]) > _SEARCH_EVIDENCE:
                    return []
        return [Caveat("weak_search", **Comparison("unproven", random, *trials).facts)]


def _short(setup: Setup) -> int:
    return min(_MAX_STEPS, setup.game.max_steps)
