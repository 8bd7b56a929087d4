"""Running a race, in which several learning methods take turns to train and the leaders get more time.

It measures unskilled play first, and ends by evaluating the leaders on fresh seeds and saving the best.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from balance.agents import folder
from balance.agents.agent import Agent
from balance.analysis import superiority
from balance.envs.recipes import Recipe
from balance.errors import TRY_PLAINLY, RunError
from balance.evaluation import baselines, trace
from balance.evaluation.baselines import mean_score, scores_of
from balance.seeds import validation_seeds
from balance.training import candidates, inputs, log, saving, stopping
from balance.training.job import CHECKPOINT, PANEL, Job, Report
from balance.training.race import aiming, audits, checkpoint, finals, practising, standings
from balance.training.race.actors import Actors
from balance.training.race.advised import Advised
from balance.training.race.build_orders import BuildOrders
from balance.training.race.dqn import Dqn
from balance.training.race.evolution import Evolution
from balance.training.race.learner import Learner
from balance.training.race.ppo import Ppo
from balance.training.race.replay import Replays
from balance.training.race.standings import Entry, by_merit

_LEARNERS: dict[str, Callable[..., Learner]] = {
    "dqn": Dqn,
    "ppo": Ppo,
    "cmaes": Evolution,
    "advised": Advised,
    "orders": BuildOrders,
}
# Shares of the time limit:
_BASELINES, _FINALS, _SPARE = 0.02, 0.08, 0.03  # for trivial play, for the finals, and in reserve
_AUDIT = 0.01  # for finding out whether the winner sees what ends its games
_ROUND, _LONGEST_TURN, _LONGEST_EPISODE = 0.1, 0.05, 0.02
_LONGEST_BUILD = 0.1  # in place of the last, where a build order must be played to its end
# After both of these, exploring candidates join, if none beats trivial play.
_BEFORE_EXPLORERS, _STEPS_BEFORE_EXPLORERS = 0.1, 30_000
_BEFORE_LIMITS = 0.35  # after this, the leader is tried under a person's limits
_FOR_A_PANEL = 0.1  # the longest wait for more candidates to master the game
_FIRST_TURN_SECONDS = 1.0
_CHECK_SHARE, _CHECK_EPISODES = 0.15, 100  # a check's most time, as a share of its turn, and episodes
_PATIENCE = 250  # steps with no gain and no new ground, after which a check takes an agent to be stuck
_TRIVIAL_EPISODES = 8  # at least; with fewer no lead is sure, and every later command would test it again
_STEPS_PER_CANDIDATE, _FEWEST_CANDIDATES = 400_000, 3
_EPISODES_FOR_EVOLUTION = 3000  # that the time must allow
_TRACE_STEPS = 8000  # at most, played once the race is over
_RETEST_EPISODES = 96  # that a test of a slight lead over trivial play usually comes to
_LONGEST_RETEST_SECONDS = 20.0  # a slower game keeps the race's verdict
_MASTERS = 3  # candidates that must master the game for the race to end at once
_WAIT_FOR_MASTERS = 1.0  # as a share of the time that the first one took


def train(job: Job, report: Report, workers: int, started_at: float) -> None:
    """Train the job's competing learners and save the best, resuming from any checkpoint.

    The time limit counts from `started_at`, a `time.monotonic` reading.
    """
    progress = checkpoint.restore(job)
    longest = max((_LONGEST_BUILD if job.game.actions.are_purchases else _LONGEST_EPISODE) * job.seconds, 2.0)
    with Actors(job, workers, longest, (job.seed, progress.steps)) as actors:
        race = _Race(job, actors, progress, report, started_at)
        stopped = race.run()
        finalists = race.play_finals()
        timed = race.outcome(stopped, finalists[0])
        finalists = race.suit_to_limits(finalists)
        inputs.write(job.folder, inputs.so_far(job.game, job.recipe))
    _save(job, finalists, timed, actors.steps, race.seconds, race.steps_a_second / actors.workers)
    (job.folder / CHECKPOINT).unlink(missing_ok=True)


class _Race:
    def __init__(
        self, job: Job, actors: Actors, progress: checkpoint.Progress, report: Report, started_at: float
    ) -> None:
        self._job, self._game, self._actors = job, job.game, actors
        self._progress, self._report = progress, report
        self._started_at, actors.steps = started_at - progress.seconds, progress.steps
        self._learners: dict[str, Learner] = {}
        self._paces: dict[str, float] = {}  # the seconds that an episode of each candidate adds to a check
        self._patience = _PATIENCE if job.game.actions.lead_far else math.inf
        self._rival, self._trivial, steps_a_second, episodes_a_second = self._measure_trivial_play()
        self._floor, self.steps_a_second = mean_score(by_merit(self._trivial)), steps_a_second
        saving_seconds = min(_TRACE_STEPS * actors.workers / steps_a_second, job.seconds / 20)
        self._deadline = (1 - _SPARE) * job.seconds - saving_seconds
        self._aiming_seconds = aiming.seconds_for(job, steps_a_second)
        self._training_seconds = self._deadline - _FINALS * job.seconds - self._aiming_seconds
        suited = candidates.suited(job.game, job.methods, job.keeps_recipe)
        if episodes_a_second * job.seconds < _EPISODES_FOR_EVOLUTION:
            suited = [candidate for candidate in suited if candidate.method != "cmaes"]
        suited.sort(key=lambda candidate: candidate.name != job.start_method)
        count = max(round(steps_a_second * job.seconds / _STEPS_PER_CANDIDATE), _FEWEST_CANDIDATES)
        count += sum(candidate.is_special for candidate in suited)
        self._entries = progress.entries = progress.entries or list(map(Entry, suited[:count]))
        is_slow = steps_a_second * job.seconds < _STEPS_PER_CANDIDATE  # too slow for PPO to catch up
        self._explorers = [
            each for each in suited if each.explores and not (is_slow and each.method == "ppo")
        ]
        self._replays = Replays(candidate.repeat for candidate in suited if candidate.method == "dqn")

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started_at

    def _score(self, agent: Agent, seconds: float, patience: float = math.inf) -> np.ndarray:
        """Return the agent's episode records on as many validation seeds as `seconds` allow."""
        seeds = validation_seeds(_CHECK_EPISODES)
        return self._actors.score([agent], seeds, seconds, self._actors.workers, patience=patience)[0]

    def _measure_trivial_play(self) -> tuple[Agent, np.ndarray, float, float]:
        """Evaluate random and constant-action agents, and measure how fast the game runs.

        Returns the best agent, its episode records, the steps per second and the episodes per second.
        """
        actors, seconds = self._actors, _BASELINES * self._job.seconds / 2
        rivals = baselines.trivial_agents(self._game)
        # One step each starts the actors' processes, which must not count as play.
        actors.score(rivals[:1], validation_seeds(actors.workers), 0, actors.workers, max_steps=1)
        began = time.monotonic()
        longest = np.clip(2 * seconds * actors.workers / len(rivals), 0.5, actors.terms.longest)
        played = actors.score(rivals, validation_seeds(40), seconds, 1, longest=longest)
        took, every = time.monotonic() - began, np.concatenate(played)
        rivals = [rivals[at] for at in np.argsort([-mean_score(each) for each in played], kind="stable")[:2]]
        played = actors.score(rivals, validation_seeds(_CHECK_EPISODES), seconds, 2, patience=self._patience)
        rival, records = max(zip(rivals, played, strict=True), key=lambda pair: mean_score(pair[1]))
        if not math.isfinite(mean_score(records)):
            raise RunError(f"{self._game.name} keeps failing in training: {actors.last_error}. {TRY_PLAINLY}")
        if len(unplayed := np.flatnonzero(np.isnan(records["score"][:_TRIVIAL_EPISODES]))):
            seeds = validation_seeds(_TRIVIAL_EPISODES)[unplayed]
            records[unplayed] = actors.score([rival], seeds, 0, len(seeds), patience=self._patience)[0]
        return rival, records, max(every["steps"].sum(), 1) / took, len(scores_of(every)) / took

    def run(self) -> folder.Stop:
        """Train the leading learners in turns, and return why that stopped, such as "time" or "mastered"."""
        everyone, allowed, deadline = self._entries, self._job.seconds, self._training_seconds
        turn, has_tried_limits = _FIRST_TURN_SECONDS / 2, False
        while entries := standings.next_round(everyone, self.seconds / allowed, self._floor):
            longest_turn = min(_ROUND / len(entries), _LONGEST_TURN) * allowed
            turn = min(2 * turn, max(longest_turn, _FIRST_TURN_SECONDS))
            for entry in entries:
                if entry.has_mastered:  # on the first of an explorer's two turns
                    continue
                masters = [each.checks[-1].seconds for each in everyone if each.has_mastered]
                if masters:  # others get a little longer, so that there may be a panel
                    wait = min(_WAIT_FOR_MASTERS * min(masters), _FOR_A_PANEL * allowed)
                    deadline = min(deadline, min(masters) + wait)
                pace = max(self._paces.values(), default=0.0)  # finals of long episodes need more time
                deadline = min(deadline, self._deadline - self._aiming_seconds - finals.FEWEST_IN_ALL * pace)
                rounds = 2 if entry.candidate.method == "orders" else 1  # of whole episodes, in a turn
                is_late = deadline - self.seconds < max(
                    _FIRST_TURN_SECONDS / 2, rounds * pace * self._actors.workers
                )
                if len(masters) >= _MASTERS or (is_late and any(each.best for each in everyone)):
                    return "mastered" if masters else "time"
                self._take_turn(entry, turn, deadline)
            has_waited = (
                self.seconds > _BEFORE_EXPLORERS * allowed and self._actors.steps > _STEPS_BEFORE_EXPLORERS
            )
            if has_waited and not standings.has_leader(everyone, self._floor):
                started = [entry.candidate for entry in everyone]
                everyone += [Entry(candidate) for candidate in self._explorers if candidate not in started]
            if not has_tried_limits and self.seconds > _BEFORE_LIMITS * allowed:
                has_tried_limits = True
                self._set_practice_aside()
                deadline = min(deadline, self._training_seconds)
            if not any(entry.has_mastered for entry in everyone):
                checks = [check for entry in everyone for check in entry.checks]
                if stopping.has_levelled_off(
                    self._game, checks, by_merit(self._trivial), self.seconds, allowed
                ):
                    return "no_gain"
        return "mastered"

    def _set_practice_aside(self) -> None:
        """If a person's limits undo the leader, keep time for practice under them, in place of aiming."""
        seconds = practising.seconds_for(self._job, self.steps_a_second)
        leader = max(self._entries, key=lambda entry: entry.best_score)
        can_learn = leader.candidate.method != "advised" and standings.has_leader([leader], self._floor)
        if seconds and can_learn and leader.best_check:
            agent = Agent(leader.candidate.name, "network", leader.best)
            if practising.is_undone(self._actors, agent, leader.best_check.mean, self._floor):
                self._training_seconds -= seconds - self._aiming_seconds
                self._aiming_seconds = 0.0

    def _learner(self, entry: Entry) -> Learner:
        name = entry.candidate.name
        if entry.candidate.method != "orders" and entry.is_stuck(self._floor, self._job.seconds):
            entry.restarts, entry.seconds, entry.checks = entry.restarts + 1, 0.0, []
            self._learners.pop(name, None)
            self._progress.states.pop(name, None)
        if name not in self._learners:
            entropy = [self._job.seed, self._entries.index(entry), entry.restarts, self._progress.steps]
            seed = int(np.random.default_rng(entropy).integers(2**31))
            kind = _LEARNERS[entry.candidate.method]
            self._learners[name] = kind(self._job, entry.candidate, self._replays, seed)
            if state := self._progress.states.get(name):
                self._learners[name].load(state)
            elif self._job.start and name == self._job.start_method and not entry.restarts:
                self._learners[name].start_from(self._job.start)
        return self._learners[name]

    def _take_turn(self, entry: Entry, seconds: float, deadline: float) -> None:
        actors, learner, name, began = self._actors, self._learner(entry), entry.candidate.name, self.seconds
        shortest_check = self._paces.get(name, 0.0) * actors.workers
        available = (deadline - began) / (1 + _CHECK_SHARE) - shortest_check
        seconds = max(min(max(seconds, 4 * shortest_check), available), 0.2)
        actors.tally = log.Tally(_recipe(self._job, entry).weights)
        learner.train(actors, seconds, max(1 - began / self._training_seconds, 0.0))
        entry.seconds += self.seconds - began
        agent, began = Agent(name, "network", learner.network()), self.seconds
        if entry.candidate.method == "orders" and entry.best and entry.best.digest == agent.digest:
            self._keep_progress(entry, learner)  # a check would only repeat the last
            return
        records = self._score(agent, _CHECK_SHARE * seconds, self._patience)
        if self._game.actions.need_timing and not actors.terms.presses_late and audits.is_one_game(records):
            actors.terms = actors.terms._replace(presses_late=True)  # or a remembered path would do
            records = self._score(agent, _CHECK_SHARE * seconds, self._patience)
        self._paces[name] = (self.seconds - began) / max(count := len(scores_of(records)), 1)
        if count < stopping.EPISODES_TO_MASTER and stopping.is_flawless(self._game, records, self._trivial):
            until = min(self.seconds + _LONGEST_TURN * self._job.seconds, deadline)
            records = self._confirmed(agent, records, until)
        assert agent.network is not None
        check = stopping.Check(
            self.seconds, records["merit"].tolist(), mean_score(records) if count else None
        )
        entry.has_mastered = stopping.is_mastered(self._game, records, self._trivial)
        entry.best_check = None if entry.has_mastered else entry.best_check
        entry.add(check, agent.network, actors.steps, self._floor)
        entry.rows.append(actors.tally.take_row(actors.steps, self.seconds, check.score))
        self._keep_progress(entry, learner)

    def _confirmed(self, agent: Agent, records: np.ndarray, until: float) -> np.ndarray:
        """Return `records` with more episodes played, to confirm that the agent always wins or survives.

        It stops as soon as that proves false, or when the race has run for `until` seconds.
        """
        seeds, game = validation_seeds(len(records)), self._game
        while self.seconds < until and stopping.is_flawless(game, records, self._trivial):
            if not len(some := np.flatnonzero(np.isnan(records["score"][: stopping.EPISODES_TO_MASTER]))):
                break
            some = some[: 2 * self._actors.workers]
            records[some] = self._actors.score([agent], seeds[some], 0, len(some))[0]
            if np.isnan(records["score"][some]).any():
                break
        return records

    def _keep_progress(self, entry: Entry, learner: Learner) -> None:
        progress, leader = self._progress, max(self._entries, key=lambda each: each.best_score)
        progress.seconds, progress.steps = self.seconds, self._actors.steps
        progress.states[entry.candidate.name] = learner.state()
        inputs.write(self._job.folder, inputs.so_far(self._game, self._job.recipe))
        checkpoint.save(self._job, progress)
        log.write(self._job.folder, leader.rows or entry.rows)
        self._report(int(self.seconds), math.ceil(self._job.seconds), leader.best_score)

    def play_finals(self) -> list[finals.Finalist]:
        """Evaluate the leading learners on fresh seeds, and return the winner and then the runners-up."""
        latest = {name: learner.network() for name, learner in self._learners.items()}
        seconds = min(_FINALS * self._job.seconds, self.seconds / 4)
        pace = max(self._paces.values(), default=0.0) or seconds
        winner, *others = finals.play(self._actors, self._entries, latest, self._floor, seconds, pace)
        return [finals.with_enough_episodes(self._actors, winner, scores_of(self._trivial)), *others]

    def suit_to_limits(self, finalists: list[finals.Finalist]) -> list[finals.Finalist]:
        """Return the finalists, each with an aim or a network for playing under a person's limits.

        If the winner gains one, a runner-up that there is no time for would lower a panel's scores, and goes.
        """
        winner, *others = finalists
        agent, seconds = self._aimed(winner).agent, practising.seconds_for(self._job, self.steps_a_second)
        left = self._deadline - self.seconds
        if winner.entry.candidate.method != "advised" and 0 < seconds < 2 * left:
            agent = practising.practised(self._actors, agent, self._learner(winner.entry), min(seconds, left))
        done = [winner._replace(agent=agent)]
        for other in () if agent.practised else others:
            if self._deadline - self.seconds >= self._aiming_seconds:
                done.append(self._aimed(other))
            elif not any(agent.aim):
                done.append(other)
        return done

    def _aimed(self, finalist: finals.Finalist) -> finals.Finalist:
        if not self._aiming_seconds or finalist.entry.candidate.method == "advised":
            return finalist
        aim = aiming.best_aim(self._actors, finalist.agent, self._aiming_seconds)
        return finalist._replace(agent=replace(finalist.agent, aim=aim))

    def outcome(self, stopped: folder.Stop, winner: finals.Finalist) -> folder.Timed:
        """Return a summary for agent.json: why training stopped, and how the winner compares to baselines."""
        game, scores, trivial = self._game, scores_of(winner.records), scores_of(self._trivial)
        if not len(scores):
            reason = self._actors.last_error
            raise RunError(f"{game.name} failed in every episode that was to score the agent: {reason}.")
        bot = None
        if game.has_scripted_player and stopped != "mastered":
            bot = scores_of(self._score(game.scripted_agent(), _BASELINES * self._job.seconds / 2))
        retest_steps = _RETEST_EPISODES * (winner.records["steps"].max() + self._trivial["steps"].max())
        checked = [entry for entry in self._entries if math.isfinite(entry.best_score)]
        return folder.Timed(
            minutes=self._job.seconds / 60,
            stopped=stopped,
            assessment=stopping.assess(game, scores, baselines.label(self._rival), trivial, bot),
            is_proven=superiority.is_sure_unpaired(scores, trivial)
            or audits.wins_alone(game, winner.records, self._trivial),
            is_final=retest_steps * self._actors.workers / self.steps_a_second > _LONGEST_RETEST_SECONDS,
            shows_skill=audits.shows_skill(game, winner.records, self._trivial),
            is_one_path=audits.is_one_path(self._actors, winner, self._floor),
            losses_seen=audits.losses_seen(self._actors, winner, _AUDIT * self._job.seconds),
            candidates={entry.candidate.name: entry.best_score for entry in checked},
        )


def _recipe(job: Job, entry: Entry) -> Recipe:
    return Recipe("sparse", {"score": 1.0}) if entry.candidate.method in ("cmaes", "orders") else job.recipe


def _save(
    job: Job, finalists: list[finals.Finalist], timed: folder.Timed, steps: int, seconds: float, rate: float
) -> None:
    """Save the runners-up, and the winner last, since its agent.json marks the training as finished."""
    recorded = trace.record(job.game, finalists[0].agent, job.changes, rate)
    for number, finalist in reversed(list(enumerate(finalists))):
        entry, agent, step, _ = finalist
        assert agent.network is not None
        manifest = saving.manifest(
            job,
            agent.network,
            algorithm=entry.candidate.method,
            recipe=replace(job, recipe=_recipe(job, entry)).recipe_table,
            steps=steps,
            seconds=round(seconds, 2),
            best_step=step,
            validation_score=finalist.score,
            sampled=agent.sampled,
            offsets=agent.aim,
            practised_digest=agent.practised.digest if agent.practised else "",
            timed=timed.model_copy(update={"method": agent.name}),
        )
        path = job.folder / PANEL / f"{number + 1}-{entry.candidate.method}" if number else job.folder
        if agent.practised:
            folder.save_practised(path, agent.practised)
        saving.save(job, path, manifest, agent.network, entry.rows, recorded)
