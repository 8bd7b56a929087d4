"""Wrapping an external game program as a Gymnasium env for one player, or as a `Match` for several."""

import copy
from types import SimpleNamespace
from typing import Any

import numpy as np

from balance.agents.masks import MASK
from balance.agents.search.state import OVER
from balance.game import answers
from balance.game.episode import Episode, LastMoment
from balance.game.match import SeatedMatch
from balance.game.seats import SeatedEpisode
from balance.kinds.program import frames
from balance.kinds.program.session import Session

ENDED = "ended"


class ProgramEnv:
    """An external one-player game program as a Gymnasium env. `info` is the program's latest reply."""

    def __init__(self, session: Session, spaces: tuple[Any, Any]) -> None:
        self.session, (self.observation_space, self.action_space) = session, spaces
        self._sign = -1.0 if session.described.lower_is_better else 1.0

    def reset(self, *, seed: int = 0) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, and return the observation and `info`."""
        state = self.session.reset(seed)
        return state["observation"], state

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action. If the program gives no reward, the reward is the gain in score."""
        before, state = self.session.state["score"], self.session.step(action)
        reward = state["reward"] if "reward" in state else self._sign * (state["score"] - before)
        return state["observation"], reward, state.get("over") or False, False, state

    def clone_state(self) -> tuple[Any, ...]:
        """Return the current state in a form that `restore_state` takes."""
        return self.session.saved()

    def restore_state(self, saved: tuple[Any, ...]) -> None:
        """Go back to a state from `clone_state`."""
        self.session.restore(saved)

    def render(self) -> np.ndarray:
        """Return the program's current frame, as rows of pixels."""
        return frames.asked_of(self.session)


class ProgramMatch(SeatedMatch):
    """An episode of an external game program whose players take turns.

    Each reply holds the observation of only the player who is to move.
    """

    def __init__(self, session: Session, spaces: tuple[Any, Any]) -> None:
        super().__init__(session, [spaces[1]] * session.described.seats)
        self._spaces = spaces
        self._sign = -1.0 if session.described.lower_is_better else 1.0

    def reset(self, seed: int, options: Any = None) -> None:
        self._seen = dict.fromkeys(range(self.seats), np.zeros(self._spaces[0].shape))
        self._take(self.env.reset(seed))

    def step(self, action: Any) -> None:
        self._take(self.env.step(action))

    def _take(self, state: dict[str, Any]) -> None:
        self.totals = [self._sign * score for score in state["scores"]]
        self.player = OVER if state.get("over") else state["seat"] - 1
        if self.player != OVER:
            self._seen = {**self._seen, self.player: state["observation"]}  # anew, since copies share the old

    def mask(self) -> Any:
        return self.env.state.get(MASK)

    def observation(self, seat: int) -> Any:
        return self._seen[seat]

    def info(self, seat: int) -> Any:
        return self.env.state

    def spaces(self, seat: int) -> Any:
        return SimpleNamespace(observation_space=self._spaces[0], action_space=copy.copy(self._spaces[1]))

    def render(self) -> np.ndarray:
        return frames.asked_of(self.env)


class ProgramEpisode(Episode):
    """An episode of an external one-player program, whose last reply says why and where the game ended."""

    HOW_TO_DRAW = "It should answer `frame`, and list that among its features."

    def cause(self) -> str:
        named = self.info.get("cause") if self.info.get("cause") in self.game.endings.causes else ENDED
        return named if self.terminated else "capped"

    def play_to_last_moment(self) -> LastMoment:
        super().play_to_last_moment()
        place = tuple(self.info[name] for name in "xy" if isinstance(self.info.get(name), answers.NUMBERS))
        return LastMoment(self.info.get("cause") or "", place if len(place) == 2 else ())


class SeatedProgramEpisode(SeatedEpisode):
    """An episode of an external multiplayer game program, in which the agent is one of the players."""

    HOW_TO_DRAW = ProgramEpisode.HOW_TO_DRAW
