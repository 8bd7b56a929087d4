"""One episode of any game, stepped through its Gymnasium env."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from balance import usercode
from balance.agents.masks import LegalActions, find_mask
from balance.agents.policy import Policy, Seat, copied
from balance.agents.search.state import OVER
from balance.caveats import Caveat
from balance.envs import recipes
from balance.errors import Failure
from balance.game import answers
from balance.game.match import Match
from balance.game.places import NOWHERE
from balance.isolation.child import heartbeat
from balance.params import Values
from balance.schema import GameInfo
from balance.spaces import leaves

_ARRAY, _SHORT = np.ndarray, 128
REWARD = {"reward": "sum of the game's rewards"}  # a metric that every episode can give


class NotFinite(Failure, ArithmeticError):
    """A score, reward or observation is NaN or infinite, or an episode was stopped before it had a score."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "not_finite")


class LastMoment(NamedTuple):
    """Why and where an episode ended, as far as that could be found."""

    cause: str = ""
    place: tuple[float, ...] = ()  # across, then down


class ConfiguredEnv:
    """Wraps a one-player env to carry a set of forbidden actions, and to pass options to every `reset`.

    It is not a `gymnasium.Wrapper`, since that refuses duck-typed envs.
    """

    def __init__(self, env: Any, banned: frozenset[int], options: Any) -> None:
        self._env, self.banned, self.unwrapped, self.step = env, banned, usercode.unwrapped(env), env.step
        self.reset = partial(env.reset, options=options) if options else env.reset

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)


class Episode:
    """One running episode, from the agent's side: it steps the env and tracks the reward and score.

    Subclasses override methods such as `cause` for games whose env does not report that in `info`.
    """

    policy: Policy  # the agent's, which `play` asks for actions
    counted: Callable[[], list[float]] = list  # gives any metrics that come after the game's own
    measured: Callable[[], dict[str, float]] = dict  # gives what the agent has found out about the level
    OF_PLAYERS = ("policy", "counted", "measured")  # these attributes are left out of a copy
    frames_per_step = 1  # how many pictures a replay can show of each step
    HOW_TO_DRAW = 'It should offer render_mode="rgb_array", or, as an Adapter, have draw().'
    _gives_up = False

    def __init__(self, game: GameInfo, env: Any, seed: int, max_steps: int) -> None:
        self.game, self.env, self.seed, self.max_steps = game, env, seed, max_steps
        first = env.reset(seed=seed)
        if not (isinstance(first, tuple) and len(first) == 2):
            raise TypeError("reset() must return (observation, info), as Gymnasium's does")
        self.observation, self.info = first
        _require_finite(self.observation)
        self.steps, self.reward, self.terminated, self.is_running = 0, 0.0, False, True
        is_vector = type(first[0]) is _ARRAY and first[0].ndim == 1 and first[0].dtype.kind == "f"
        self._short_shape = first[0].shape if is_vector and len(first[0]) <= _SHORT else None
        self.score_fell = False
        self._key = game.score.key or "info.score"
        self._info_key = "" if self._key in ("return", "steps") else self._key.removeprefix("info.")
        self.moves: list[int] = []  # kept only for a search that replays the game
        self.score: float | None = self._score_in_info(None) if self._info_key else 0.0

    def seat(self, seed: int) -> Seat:
        """Return the `Seat` that the agent's policy plays from: its env, legal actions and random seed."""
        game, env, legal = self.game, self.env, None
        banned = env.banned if isinstance(env, ConfiguredEnv) else frozenset()
        if game.actions.is_masked or banned:
            legal = LegalActions(self.mask, next(leaves(env.action_space)), game.actions.names, banned)
        return Seat(env, seed, legal=legal, state=partial(Solo, self), ban=(0, banned))

    def or_first_legal(self, action: Any) -> Any:
        """Return the action if it is legal now, and otherwise the first legal one."""
        legal = self.seat(self.seed).legal if self.game.actions.is_masked else None
        return legal.or_first(action) if legal else action

    def mask(self) -> Any:
        """Return the game's current action mask, or None if it gives none."""
        return find_mask(self.observation, self.info, self.env) if self.game.actions.is_masked else None

    def step(self, action: Any) -> None:
        """Play one action, and update the observation, the reward, the score and `is_running`."""
        answer = self.env.step(action if type(action) is int else copied(action))
        if len(answer) != 5:
            raise TypeError(
                "step() must return (observation, reward, terminated, truncated, info), as Gymnasium's does"
            )
        observation, reward, terminated, truncated, self.info = answer
        self.observation, has_ended = observation, False
        if terminated is not False or truncated is not False:
            self.terminated = answers.flag(terminated, "terminated")
            if has_ended := answers.flag(truncated, "truncated") or self.terminated:
                self.info = answers.final(self.info)
        heartbeat.count += 1
        self.steps += 1
        self.reward += reward if type(reward) is float else answers.number(reward, "the reward")
        before = self.score
        if self._info_key:
            self.score = score = self._score_in_info(before)
        else:
            self.score = score = self.reward if self._key == "return" else self.steps
        if not math.isfinite(self.reward + (score or 0.0)):
            raise NotFinite(f"the {'score' if math.isfinite(self.reward) else 'reward'} is not finite")
        if before is not None and score is not None and score < before:
            self.score_fell = True
        # Summing a short list is several times quicker than any NumPy call.
        is_short = type(observation) is _ARRAY and observation.shape == self._short_shape
        if not is_short or math.isnan(sum(observation.tolist())):
            _require_finite(observation)
        if self._gives_up:
            has_ended = self.terminated = True
        self.is_running = not has_ended and self.steps < self.max_steps

    def give_up(self) -> None:
        """Make the next step the last, and have the episode count as terminated rather than truncated."""
        self._gives_up = True

    def play(self) -> Iterator[Any]:
        """Let the policy play to the end, yielding each action once it has been played."""
        while self.is_running:
            self.step(action := self.policy.act(self.observation))
            yield action

    def play_to_last_moment(self) -> LastMoment:
        """Play the policy to the end, and return why and where the player's game ended, if known.

        This default finds neither. Subclasses look for them in the env and its `info`.
        """
        for _ in self.play():
            pass
        return LastMoment()

    def watch(self) -> None:
        """Keep track, from now on, of what `saw_loss` needs to know."""

    def saw_loss(self) -> float:
        """Return 1 if a watched episode was lost to something observed, or 0 if not. Otherwise return NaN."""
        return math.nan

    @property
    def oriented_score(self) -> float:
        """The score so far, negated if lower is better."""
        return self.game.score.sign * (self.score or 0.0)

    @property
    def merit(self) -> float:
        """What training ranks agents by: the oriented score, and any progress that the score leaves out."""
        return self.oriented_score

    @property
    def stages_cleared(self) -> float:
        """How many levels or waves have been got through, if the game tells."""
        return 0.0

    def place(self) -> int:
        """Return where in the game the player is, as `places` numbers it."""
        return NOWHERE

    def recorded_action(self) -> int | None:
        """Return the action that keeps to the designer's recorded game; None if this episode is not on it."""
        return None

    def _score_in_info(self, last: float | None) -> float | None:
        """Return the score in this step's `info`, or the previous score `last` if `info` has none."""
        info, key = self.info, self._info_key
        score = info[key] if type(info) is dict and key in info else answers.look_up(info, key)
        if score is None:
            return last
        return float(score) if type(score) in (int, float) else answers.number(score, self._key)

    @property
    def is_won(self) -> bool:
        """Whether the agent has won. If the game sets a `win_score`, winning means reaching that score."""
        mark = self.game.endings.score
        if mark is None:
            return not self.is_running and self.ending()[0] in self.game.endings.wins
        mark *= self.game.score.sign
        return self.score is not None and self.oriented_score >= mark and (mark > 0 or self.terminated)

    @property
    def is_at_cap(self) -> bool:
        """Whether the episode has reached `max_steps`."""
        return self.steps >= self.max_steps

    @property
    def step_seconds(self) -> float:
        """How long the next step lasts at the game's true speed; NaN if unknown."""
        return self.game.step_seconds

    def picture(self, frame: int) -> Any:
        """Return one of the last step's `frames_per_step` frames, as rows of pixels."""
        return self.env.render()

    def caveats(self) -> list[Caveat]:
        """Return warnings of any signs so far that the game is not being played as its author meant."""
        return []

    def cause(self) -> str:
        """Return why the episode ended, as one of the game's `cause_names`."""
        return self.info.get("cause", self.game.endings.causes[0]) if self.terminated else "capped"

    def metric(self, name: str) -> float:
        """Return one of the game's metrics: the total reward, or a number in the last `info`, or else NaN."""
        value = self.reward if name in REWARD else answers.look_up(self.info, self.game.info_key(name))
        return float(value) if isinstance(value, answers.NUMBERS) else math.nan

    def ending(self) -> tuple[str, float, list[float]]:
        """Return the cause that ended the episode, its length in seconds, and its metrics."""
        return self.cause(), self.steps * self.step_seconds, list(map(self.metric, self.game.metrics))

    def record(self) -> tuple[Any, ...]:
        """Return the finished episode's result: (score, steps, seconds, index of the cause, *metrics)."""
        if self.score is None:
            if self.is_at_cap and not self.terminated:
                raise NotFinite(f"the game had not given {self._key} when it was stopped: raise --max-steps")
            keys = ", ".join(answers.keys(self.info)) or "nothing"
            raise KeyError(f"the game never gave {self._key}; its info holds {keys}")
        cause, seconds, metrics = self.ending()
        if counts := self.counted():  # they are the last of the game's metrics
            metrics = metrics[: len(self.game.metrics) - len(counts)] + counts
        return self.score, self.steps, seconds, self.game.endings.names.index(cause), *metrics

    def reward_terms(self, recipe: recipes.Recipe, values: Values) -> Callable[[], list[float]]:
        """Return a function that lists the parts of the training reward earned since it was last called.

        `recipe` names the parts, such as score gained or steps survived, and gives their weights.
        """
        params, weights = SimpleNamespace(**self.game.complete(values)), list(recipe.weights.items())
        sign, user_terms = self.game.score.sign, list(recipe.user_terms.items())
        reward, score, steps = self.reward, self.score or 0.0, self.steps

        def weighted_terms() -> list[float]:
            nonlocal reward, score, steps
            gain = sign * ((self.score or 0.0) - score)
            terms = {"reward": self.reward - reward, "score": gain, "alive": self.steps - steps}
            reward, score, steps = self.reward, self.score or 0.0, self.steps
            for name, term in user_terms:
                records = (usercode.unwrapped(self.env), params, self.info)
                terms[name] = recipes.measure(name, term, records) if terms["alive"] else 0.0
            return [weight * terms[name] for name, weight in weights]

        return weighted_terms


class Solo(Match):
    """Adapts a one-player `Episode` to the multiplayer `Match` interface, with the score as the reward."""

    counts_wins = False

    def __init__(self, episode: Episode) -> None:
        super().__init__(episode.env, [episode.env.action_space])
        self.episode, self.seed, self.moves = episode, episode.seed, episode.moves
        self.player = 0 if episode.is_running else OVER

    def step(self, action: Any) -> None:
        self.episode.step(action)
        if not self.episode.is_running:
            self.player = OVER

    def mask(self) -> Any:
        return self.episode.mask()

    def observation(self, seat: int) -> Any:
        return self.episode.observation

    @property
    def totals(self) -> Sequence[float]:  # type: ignore[override]
        return (self.episode.oriented_score,)


def _require_finite(observation: Any) -> None:
    if isinstance(observation, np.ndarray):
        if observation.dtype.kind != "f":
            return
        may_hold_nan = observation.size > _SHORT or math.isnan(sum(observation.ravel().tolist()))
        if may_hold_nan and math.isnan(observation.min()):
            raise NotFinite("the observation holds NaN")
    elif isinstance(observation, dict | tuple | list):
        for part in observation.values() if isinstance(observation, dict) else observation:
            _require_finite(part)
    elif isinstance(observation, float | np.floating) and math.isnan(observation):
        raise NotFinite("the observation holds NaN")
