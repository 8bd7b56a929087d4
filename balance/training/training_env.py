"""The Gymnasium env that an agent trains on, for any game, and its opponents in self-play."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from balance import usercode
from balance.agents.decoder import stretched
from balance.agents.encoder import Encoder
from balance.agents.masks import LegalActions
from balance.agents.network import Network
from balance.agents.network_policy import NetworkPolicy
from balance.agents.policy import Policy, RandomPolicy, Seat
from balance.errors import TRY_PLAINLY, BalanceError, RunError
from balance.evaluation import general
from balance.evaluation.simulator import narrow_focus
from balance.game.places import NOWHERE
from balance.game.protocol import UserCode
from balance.game.seats import SEAT, SeatedEnv
from balance.isolation.memory_guard import GUARD
from balance.players.limited_policy import Forecaster
from balance.seeds import TRAINING
from balance.spaces import Leaf
from balance.training.copies import Copies
from balance.training.encoding import VECTOR, image_keys
from balance.training.job import Job
from balance.training.log import Tally

_SHORT = 16  # below this length, `math.hypot` is quicker than NumPy
_LARGEST = 1e9  # observed numbers are clipped to this, since infinity would poison the running statistics
_LATEST_SHARE, _KEPT_POLICIES = 0.5, 40


class TrainingEnv(gymnasium.Env[Any, Any]):
    """A game as a Gymnasium env to train on: encoded observations, shaped reward, and any human limits."""

    score, episode_seed = 0.0, 0  # of the episode under way
    has_moved = True  # False while a limited player's first decisions are on their way to the game
    _seen: Any
    _legal: LegalActions | None = None

    def __init__(
        self,
        job: Job,
        copies: Copies,
        encoders: Sequence[Encoder],
        tally: Tally,
        forecaster_for: Callable[[Seat], Forecaster] | None,
        number: int,  # of its copy
    ) -> None:
        self._job, self._copies, self._number, self._encoders = job, copies, number, encoders
        self._tally, self._forecaster_for = tally, forecaster_for
        self.opponents = PastSelves(job)
        images = [spaces.Box(0, 255, encoder.shape, np.uint8) for encoder in encoders if encoder.image]
        size = sum(encoder.size for encoder in encoders if not encoder.image)
        self._parts: dict[str, Any] = {VECTOR: spaces.Box(-np.inf, np.inf, (size,))} if size else {}
        self._parts |= zip(image_keys(len(images)), images, strict=True)
        parts = list(self._parts.values())
        self.observation_space = spaces.Dict(dict(self._parts)) if parts[1:] else parts[0]
        is_plain = len(encoders) == 1 and encoders[0].is_plain_vector and not encoders[0].arrays
        self._plain_shape = encoders[0].shape if is_plain else None
        self._action = job.game.spaces.action[0]
        self.action_space = action_space(self._action)
        self._takes_index = job.game.spaces.is_one_choice and not self._action.starts[0]
        # Where the reward follows from the episode's totals, `hold` need not compute it at every step.
        is_simple = not (job.recipe.user_terms or job.recipe.clip or forecaster_for)
        weights = [job.recipe.weights.get(name, 0.0) for name in ("reward", "score", "alive")]
        uses_totals = is_simple and isinstance(job.game, UserCode)
        self._weights = (*weights, job.game.score.sign) if uses_totals else None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode. `options` may give the `episode_seed` of an earlier one, to play it again."""
        super().reset(seed=seed)
        job, again = self._job, (options or {}).get("episode_seed")
        while True:
            self.episode_seed = episode_seed = again or int(
                self.np_random.integers(TRAINING.start, TRAINING.stop)
            )
            again = None
            try:
                env = self._copies.ready(self._number, episode_seed, self._forget_episode)
                if job.game.seating.is_chosen:
                    self.opponents.seat(env, self.np_random)
                with GUARD:
                    self._episode = job.game.begin(env, episode_seed, job.settings.max_steps)
                if not self._episode.is_running:  # the others ended it before this seat had a move
                    self._count_failure(RuntimeError("it ends before the agent's first move"), 0.01)
                    continue
                narrow_focus(job.game, self._episode, job.player.limits)
                seat = self._episode.seat(episode_seed)
                self._legal = seat.legal
                self._terms = self._episode.reward_terms(job.recipe, job.changes)
                self._forecaster = self._forecaster_for(seat) if self._forecaster_for else None
                self._readers = [encoder.reader() for encoder in self._encoders]
                self.score = self._episode.oriented_score
                self._return, self._logged_steps = job.recipe.weights.get("score", 0.0) * self.score, 0
                return self._see(), {}
            except usercode.FAILURES as error:
                self._count_failure(error)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not hasattr(self, "_episode"):  # another copy ran out of memory, and all were closed
            return self._cut_short()
        episode, recipe = self._episode, self._job.recipe
        try:
            with GUARD:
                self._play(self._as_the_game_takes(action))
            seen = self._see()
        except usercode.FAILURES as error:
            self._count_failure(error)
            return self._cut_short()
        terms = self._terms()
        reward = recipe.clipped(sum(terms))
        self.score = episode.oriented_score
        self._tally.add_steps(reward, terms)
        if not episode.is_running:
            self._log_episode()
        return seen, reward, bool(episode.terminated), not (episode.is_running or episode.terminated), {}

    def place(self) -> int:
        """Return where in the game the player is; see `game.places`."""
        return self._episode.place() if hasattr(self, "_episode") else NOWHERE

    def recorded_action(self) -> int | None:
        """Return the action that keeps to the designer's recorded game; None if this episode is not on it."""
        return self._episode.recorded_action() if hasattr(self, "_episode") else None

    def action_masks(self) -> np.ndarray:
        """Return the mask of legal actions, for MaskablePPO."""
        if self._legal is None or self._forecaster:  # what is chosen now is played later
            return np.ones(sum(self._action.counts), bool)
        return self._legal()

    def hold(self, action: Any, steps: int) -> tuple[Any, float, bool, bool]:
        """Repeat an action for `steps` steps, or until the episode ends.

        Returns the observation, the summed reward, terminated and truncated. For speed, the steps may not be
        logged until the episode ends or `update_log` is called.
        """
        episode, total = self._episode, 0.0
        if self._weights is None:
            for _ in range(steps):
                seen, reward, terminated, truncated, _ = self.step(action)
                total += reward
                if terminated or truncated:
                    break
            return seen, total, terminated, truncated
        try:
            action = action if self._takes_index else self._as_the_game_takes(action)
            episode.step(action)
            while steps > 1 and episode.is_running:
                episode.step(action)
                steps -= 1
            seen = self._see()
        except usercode.FAILURES as error:
            self._count_failure(error)
            return self._cut_short()[:4]
        (of_reward, of_score, of_alive, sign), before = self._weights, self._return
        self.score = score = sign * (episode.score or 0.0)
        self._return = of_reward * episode.reward + of_score * score + of_alive * episode.steps
        if episode.is_running:
            return seen, self._return - before, False, False
        self.update_log()
        self._log_episode()
        return seen, self._return - before, episode.terminated, not episode.terminated

    def update_log(self) -> None:
        """Add any steps that were played but not yet counted to the training log's running sums."""
        if self._weights:
            terms, steps = self._terms(), self._episode.steps
            self._tally.add_steps(sum(terms), terms, steps - self._logged_steps)
            self._logged_steps = steps

    def _log_episode(self) -> None:
        self._tally.add_episode(self.score, self._episode.steps)
        self._copies.failures_left += 0.1

    def _forget_episode(self) -> None:
        """Drop all references to the episode, so that a closed env's memory can be freed."""
        for name in ("_episode", "_terms", "_legal"):
            vars(self).pop(name, None)

    def _cut_short(self) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._tally.add_steps(0.0, [])
        return self._seen, 0.0, False, True, {}

    def _play(self, action: Any) -> None:
        """Step the game. With a simulated human player, the action takes effect one reaction time later."""
        if self._forecaster:
            self._forecaster.decide(action)
            self.has_moved = self._forecaster.move_is_due
            if not self.has_moved:
                return
            action = self._forecaster.move()
        self._episode.step(self._legal.or_first(action) if self._legal else action)

    def _count_failure(self, error: BaseException, weight: float = 1.0) -> None:
        """Count a failed episode, and raise RunError if too many have failed."""
        self._copies.failures_left -= weight
        if isinstance(error, BalanceError) or self._copies.failures_left < 0:
            name, reason = self._job.game.name, general.explain(error)
            raise RunError(f"{name} keeps failing in training: {reason}. {TRY_PLAINLY}") from error

    def _see(self) -> Any:
        observation = self._episode.observation
        observation = self._forecaster.see(observation) if self._forecaster else observation
        if type(observation) is np.ndarray and observation.shape == self._plain_shape:
            self._seen = seen = observation.astype(np.float32)
            if (math.hypot(*seen.tolist()) if len(seen) < _SHORT else math.sqrt(seen.dot(seen))) < _LARGEST:
                return seen
        read = [reader(observation) for reader in self._readers]
        vectors = [part for part in read if part.ndim == 1]
        parts = list(map(np.array, read[len(vectors) :]))  # copies, since a reset may draw over the pictures
        if vectors:
            flat = np.concatenate(vectors, dtype=np.float32, casting="unsafe")
            parts.insert(0, flat.clip(-_LARGEST, _LARGEST))
        self._seen = dict(zip(self._parts, parts, strict=True)) if len(parts) > 1 else parts[0]
        return self._seen

    def _as_the_game_takes(self, action: Any) -> Any:
        leaf, space = self._action, self._episode.env.action_space
        if leaf.kind == "discrete" and not leaf.shape:
            return int(action) + leaf.starts[0]
        if leaf.kind == "discrete":
            return np.add(action, leaf.starts).reshape(leaf.shape)
        action = np.reshape(action, leaf.shape)
        action = action if leaf.kind == "binary" else stretched(action, space).clip(space.low, space.high)
        return action.astype(space.dtype)


def action_space(action: Leaf) -> gymnasium.Space[Any]:
    """Return a flat version of a game's action space, for the learner.

    Discrete actions are numbered from 0, and continuous ones range from -1 to 1.
    """
    if action.kind == "discrete":
        counts = list(action.counts)
        return spaces.MultiDiscrete(counts) if action.shape else spaces.Discrete(counts[0])
    size = math.prod(action.shape)
    return spaces.MultiBinary(size) if action.kind == "binary" else spaces.Box(-1, 1, (size,))


class PastSelves:
    """Chooses the opponents for self-play in one env: earlier versions of the agent, or random play."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.past: Sequence[Network] = ()
        self._policy_of = lru_cache(_KEPT_POLICIES)(self._new_policy)
        self._past_share = job.settings.opponents.get("past", 0) / sum(job.settings.opponents.values())

    def seat(self, env: SeatedEnv, random: np.random.Generator) -> None:
        """Choose the next episode's opponents at random.

        The agent's place in the turn order is random too, unless the job sets it.
        """
        if SEAT.name not in self._job.changes:
            env.move_to(int(random.integers(env.match.seats)))

        def opponent_for(number: int) -> Policy:
            if not self.past or random.random() >= self._past_share:
                return RandomPolicy()
            at = -1 if random.random() < _LATEST_SHARE else int(random.integers(len(self.past)))
            return self._policy_of(self.past[at], number)

        env.opponent_for = opponent_for

    def _new_policy(self, network: Network, number: int) -> Policy:
        """Return a policy that plays `network` as opponent `number`.

        `number` only keys the cache, so that no two opponents share recurrent state.
        """
        return NetworkPolicy(network, self._job.game.spaces, network.decoder.spread != "none")
