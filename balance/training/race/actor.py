"""The work of a training's child processes: collecting rollouts to learn from.

Nothing here imports torch. If such a process dies, only its unfinished episode is lost.
"""

import functools
import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from random import Random
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from balance.agents.agent import Agent
from balance.agents.decoder import Decoder
from balance.agents.network import Layer, Network
from balance.agents.single_row import LIKELIEST, NOT_A_NUMBER, SingleRow
from balance.evaluation.practice import Teacher
from balance.evaluation.setup import Setup
from balance.evaluation.simulator import Simulator, forecasters
from balance.game.protocol import LOADING_SECONDS
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.seeds import RECORDED
from balance.spaces import leaves
from balance.training import encoding
from balance.training.copies import Copies
from balance.training.job import Job
from balance.training.log import Tally
from balance.training.race.archive import Archive
from balance.training.training_env import TrainingEnv

# What a row of a rollout is. The row after a STEP holds what followed; a LAST row has only an observation.
STEP, TERMINAL, LAST = range(3)
_LONGEST_WANDER = 30  # actions for which a random one may be kept up
_RETURNING_SHARE = 0.35  # of an explorer's episodes
_PATIENCE = 30  # steps with no new place and no gain, after which an explorer starts again
_MOST_FOLLOWED, _FOLLOWED_SHARE = 10, 0.15  # times that the recorded game is played, and its share of steps
LATE_SHARE = 0.1  # of presses in a game of reflexes, that come a step late


class Behaviour(NamedTuple):
    """The policy that collects a rollout: a network, and how it explores."""

    network: Network
    epsilon: float | None = None  # the probability of starting a run of random actions; None: sample
    returns: bool = False  # whether some episodes first go back to a place that few have seen


class Rollout(NamedTuple):
    """Steps that were played for learning, as arrays with a row for each action."""

    observations: np.ndarray  # encoded, but not normalised
    actions: np.ndarray
    gains: np.ndarray  # (row, 2): the recipe's reward, and the rise in score
    kinds: np.ndarray
    outputs: np.ndarray  # of the network that played
    places: np.ndarray  # (row, 2): before the action, and after it
    are_recorded: np.ndarray  # whether the action is the designer's own
    are_new: np.ndarray  # whether it led to a place that was new to its episode

    @classmethod
    def joined(cls, rollouts: Sequence["Rollout"]) -> "Rollout":
        """Concatenate several rollouts into one."""
        return cls(*map(np.concatenate, zip(*rollouts, strict=True)))


def _teaching(job: Job) -> object:
    return job.player.limits, job.start and job.start.digest


def _teacher(job: Job) -> Teacher | None:
    """Return the agent that training starts from, whose play a limited player learns a forecast from."""
    if not (job.start and job.player.limits):
        return None
    return Simulator(Setup(job.game, Agent("teacher", "network", job.start), job.game.max_steps)).teacher


class _Session:
    """An actor's training env, whose episode continues from one rollout to the next."""

    def __init__(self, job: Job, seed: int) -> None:
        self._stack, self.teaching = ExitStack(), _teaching(job)
        self.tally = Tally(job.recipe.weights)
        with child.allowing(LOADING_SECONDS):
            forecaster_for = forecasters(job.game, job.cell, _teacher(job))
        self._copies, encoders = Copies(job.game, job.changes, 1), encoding.encoders_for(job.game.spaces)
        self._env = TrainingEnv(job, self._copies, encoders, self.tally, forecaster_for, 0)
        self._env.np_random = self._random = np.random.default_rng(seed)
        self._seen: np.ndarray | None = None
        self._archive, actions = Archive(), job.game.actions
        self._late_share = LATE_SHARE if actions.need_timing and not job.player.limits else 0.0
        self._has_places = actions.lead_far
        self._follows_left = _MOST_FOLLOWED if actions.are_recorded and not job.player.limits else 0
        self._steps = self._followed_steps = 0

    def close(self) -> None:
        """Close the training env, so that its unfinished episode cannot disturb evaluation episodes."""
        self._copies.close()
        self._stack.close()
        self._seen = None

    def _begin(self, behaviour: Behaviour) -> np.ndarray:
        """Start an episode, and return its observation. It may be the recorded game, or return to a place."""
        random, way = self._random, None
        can_follow = self._follows_left and behaviour.epsilon and behaviour.network.decoder.repeat == 1
        self._follows = bool(can_follow and self._followed_steps <= _FOLLOWED_SHARE * self._steps)
        self._follows_left -= self._follows
        if behaviour.returns and not self._follows and random.random() < _RETURNING_SHARE:
            way = self._archive.choose(random)
        seen = self._env.reset(options={"episode_seed": RECORDED if self._follows else way and way.seed})[0]
        self._played: list[Any] = []
        self._waiting = deque[tuple[Any, ...]]()  # decisions that have not yet reached the game
        self._plan = deque(way.with_exploring(random, self._env.action_space.n) if way else ())  # type: ignore[attr-defined]
        self._place, self._visited, self._idle_steps = self._env.place(), set[int](), 0
        return seen

    def _arrive(self, played: Any, repeat: int, has_gained: bool) -> None:
        """Note the place that an action has led to."""
        self._played += [played] * repeat
        self._place, self._idle_steps = (
            self._env.place(),
            0 if has_gained or self._plan else self._idle_steps + 1,
        )
        if self._place not in self._visited:
            self._visited.add(self._place)
            self._archive.add(self._place, self._env.episode_seed, self._played)
            self._idle_steps = 0

    def play(self, behaviour: Behaviour, seconds: float) -> Rollout:
        env, (choose, outputs) = self._env, _chooser(behaviour, self._env.action_space, self._random)
        deadline, repeat, rows = time.perf_counter() + seconds, behaviour.network.decoder.repeat, []
        draw, held = Random(int(self._random.integers(2**32))).random, None
        if self._seen is None:
            self._stack.enter_context(SNAPSHOT.deferring())
            self._seen = self._begin(behaviour)
        while True:
            seen, score, place, known = self._seen, env.score, self._place, len(self._visited)
            recorded = env.recorded_action() if env.episode_seed == RECORDED else None
            self._follows = self._follows and recorded is not None and behaviour.epsilon is not None
            self._steps, self._followed_steps = self._steps + 1, self._followed_steps + self._follows
            if self._follows:
                action = held = recorded
            elif self._plan:
                action = held = self._plan.popleft()
            else:
                action = choose(seen)
                held = held if held is not None and draw() < self._late_share else action
            self._seen, reward, terminated, truncated = env.hold(held, repeat)
            if self._has_places and (terminated or truncated):
                self._place = env.place()
            elif self._has_places:
                self._arrive(held, repeat, reward > 0)
                truncated = behaviour.returns and not self._follows and self._idle_steps > _PATIENCE
            # Under a player's limits, what has just happened is the outcome of an earlier decision.
            self._waiting.append((seen, action, outputs.tobytes()))
            if terminated or truncated or env.has_moved:
                seen, action, given = self._waiting.popleft()
                gains, kind = (reward, env.score - score), TERMINAL if terminated else STEP
                moved, is_new = (place, self._place), len(self._visited) > known
                rows.append((seen, action, *gains, kind, given, moved, self._follows, is_new))
            is_due = bool(rows) and time.perf_counter() > deadline and rows[-1][4] != LAST
            if rows and rows[-1][4] == STEP and (truncated or is_due):
                seen = self._waiting[0][0] if self._waiting else self._seen
                rows.append((seen, action, 0.0, 0.0, LAST, rows[-1][5], (self._place,) * 2, False, False))
            if terminated or truncated:
                env.update_log()
                self._seen, held = self._begin(behaviour), None
            if is_due:
                env.update_log()
                return _rollout_of(rows, outputs.dtype)


def _rollout_of(rows: Sequence[tuple[Any, ...]], of_outputs: np.dtype[Any]) -> Rollout:
    observations, actions, *gains, kinds, outputs, places, are_recorded, are_new = zip(*rows, strict=True)
    table = np.frombuffer(bytearray().join(outputs), of_outputs).reshape(len(rows), -1)
    arrays = np.array(observations), np.array(actions), np.column_stack(gains), np.array(kinds)
    return Rollout(*arrays, table, np.array(places), np.array(are_recorded), np.array(are_new))


def _chooser(behaviour: Behaviour, space: Any, random: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Return a function from observation to action, and the array where it puts the network's outputs."""
    network, epsilon, _ = behaviour
    row, leaf, decoder = SingleRow(network), next(leaves(space)), Decoder(log_std=network.decoder.log_std)
    if leaf.kind == "box":  # learning needs the unclipped action, and the env clips it
        space = gymnasium.spaces.Box(-np.inf, np.inf, space.shape)
    is_one_choice, wander = isinstance(space, gymnasium.spaces.Discrete), list[int]()
    seed = int(random.integers(2**32))
    steps = itertools.count() if epsilon is None else itertools.repeat(LIKELIEST)
    likeliest_or_drawn = row.chooser(np.dtype(np.float32), normalises=True)
    draw = Random(seed).random  # several times quicker than NumPy's, one at a time

    def choose(seen: np.ndarray) -> Any:
        if epsilon and not wander and draw() < epsilon:
            # Mostly for one action, but now and then for long enough to get somewhere new.
            wander.extend([int(random.integers(space.n))] * min(random.zipf(2.5), _LONGEST_WANDER))
        if wander:
            return wander.pop()
        action = likeliest_or_drawn(seen, seed, next(steps))
        if not is_one_choice:
            return decoder.act(row.outputs, leaf, space, random)
        return 0 if action == NOT_A_NUMBER else action

    return choose, row.outputs


_sessions: list[_Session] = []  # none or one


@functools.cache
def compile_network() -> None:
    """Compile the forward pass now, since compiling during a step would be mistaken for a hang."""
    smallest = Network((Layer("dense", np.zeros((1, 1), "f"), np.zeros(1, "f")),))
    with child.allowing(LOADING_SECONDS):
        SingleRow(smallest).chooser(np.dtype(np.float32), True)


def collect(
    _: Simulator, job: Job, behaviour: Behaviour, seconds: float, seed: int
) -> Iterator[tuple[Rollout, Tally]]:
    """Play for about `seconds`, then yield once: the rollout, and its totals for the training log."""
    compile_network()
    if not _sessions or _sessions[0].teaching != _teaching(job):
        close_session()
        _sessions[:] = [_Session(job, seed)]
    yield _sessions[0].play(behaviour, seconds), _sessions[0].tally.taken()


def close_session() -> None:
    """Close this process's training env, if it has one, before other episodes are played."""
    for session in _sessions:
        session.close()
