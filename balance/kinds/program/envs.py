"""A program's session as a Gymnasium env for one player, or as a `Match` for several."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from balance.agents.legal import LegalActions
from balance.agents.policy import MASK
from balance.agents.search.state import OVER
from balance.game import answers
from balance.game.episode import Episode, LastMoment
from balance.game.match import Match
from balance.game.seats import SeatedEpisode
from balance.kinds.program import frames
from balance.kinds.program.session import Session

ENDED = "ended"


class ProgramEnv:
    """Its `info` is the program's reply, with the counters among its keys."""

    def __init__(self, session: Session, spaces: tuple[Any, Any]) -> None:
        self.session, (self.observation_space, self.action_space) = session, spaces
        self._sign = -1.0 if session.described.lower_is_better else 1.0

    def reset(self, *, seed: int = 0) -> tuple[Any, dict[str, Any]]:
        """Begin an episode."""
        state = self.session.reset(seed)
        return state["observation"], state

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action. Without a reward of its own, the game's is the gain in score."""
        before, state = self.session.state["score"], self.session.step(action)
        reward = state["reward"] if "reward" in state else self._sign * (state["score"] - before)
        return state["observation"], reward, state.get("over") or False, False, state

    def clone_state(self) -> tuple[Any, ...]:
        """Return this moment, for `restore_state`."""
        return self.session.saved()

    def restore_state(self, saved: tuple[Any, ...]) -> None:
        """Come back to a moment."""
        self.session.restore(saved)

    def render(self) -> np.ndarray:
        """Return the program's frame."""
        return frames.asked_of(self.session)


class ProgramMatch(Match):
    """The seats move one at a time. A reply has the observation of the seat that is to move."""

    def __init__(self, session: Session, spaces: tuple[Any, Any]) -> None:
        self.env = self.session = session
        self.seats, self._spaces = session.described.seats, spaces
        self._all = range(len(session.described.actions))
        self._sign = -1.0 if session.described.lower_is_better else 1.0

    def reset(self, seed: int, options: Any = None) -> None:
        self._seen = dict.fromkeys(range(self.seats), np.zeros(self._spaces[0].shape))
        self._take(self.session.reset(seed))

    def step(self, action: Any) -> None:
        self._take(self.session.step(action))

    def apply(self, action: int) -> None:
        self.step(action)

    def _take(self, state: dict[str, Any]) -> None:
        self.totals = [self._sign * score for score in state["scores"]]
        self.player = OVER if state.get("over") else state["seat"] - 1
        if self.player != OVER:
            self._seen = {**self._seen, self.player: state["observation"]}  # anew, since copies share the old

    def legal_actions(self) -> Sequence[int]:
        return LegalActions.listed(self.mask(), self._all)

    def mask(self) -> Any:
        return self.session.state.get(MASK)

    def observation(self, seat: int) -> Any:
        return self._seen[seat]

    def info(self, seat: int) -> Any:
        return self.session.state

    def spaces(self, seat: int) -> tuple[Any, Any]:
        return self._spaces

    def render(self) -> np.ndarray:
        return frames.asked_of(self.session)


def _counters(episode: Episode) -> list[float]:
    names = [name.removeprefix("info.") for name in episode.game.metrics if name.startswith("info.")]
    values = (episode.info.get(name) for name in names)
    return [float(value) if isinstance(value, answers.NUMBERS) else math.nan for value in values]


class ProgramEpisode(Episode):
    """An episode for one player."""

    HOW_TO_DRAW = "It should answer `frame`, and list that among its features."

    def ending(self) -> tuple[str, float, list[float]]:
        cause = self.info.get("cause") if self.info.get("cause") in self.game.causes else ENDED
        seconds = self.steps * self.step_seconds
        return cause if self.terminated else "capped", seconds, [self.reward, *_counters(self)]

    def play_to_last_moment(self) -> LastMoment:
        super().play_to_last_moment()
        place = tuple(self.info[name] for name in "xy" if isinstance(self.info.get(name), answers.NUMBERS))
        return LastMoment(self.info.get("cause") or "", place if len(place) == 2 else ())


class SeatedProgramEpisode(SeatedEpisode):
    """An episode for one seat of several."""

    HOW_TO_DRAW = ProgramEpisode.HOW_TO_DRAW

    def ending(self) -> tuple[str, float, list[float]]:
        cause, seconds, metrics = super().ending()
        return cause, seconds, [*metrics, *_counters(self)]
