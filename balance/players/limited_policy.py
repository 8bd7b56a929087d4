"""Wrapping a policy so that it plays with a person's reflexes."""

from collections.abc import Callable
from typing import Any, Protocol

from balance.agents.policy import Aim, Policy, Seat


class Forecaster(Protocol):
    """Stands between a policy and one episode: it looks ahead by the reaction time, and delays actions."""

    def see(self, observation: Any) -> Any:
        """Return the observation predicted for when the next action will reach the game."""

    def decide(self, action: Any, /) -> None:
        """Queue the policy's action, to reach the game one reaction time later."""

    @property
    def move_is_due(self) -> bool:
        """Whether the game must take a step before the policy chooses another action."""

    def move(self) -> Any:
        """Return the action that reaches the game now, after the player's delay and timing errors."""


class LimitedPolicy(Policy):
    """Gives a policy a person's reflexes: it sees predicted observations, and acts late and imprecisely."""

    def __init__(
        self,
        policy: Policy,
        forecaster_for: Callable[[Seat], Forecaster],
        aim: Aim = Aim(),  # noqa: B008
    ) -> None:
        self._policy, self._forecaster_for, self._aim = policy, forecaster_for, aim

    def begin(self, seat: Seat) -> None:
        self._forecaster = self._forecaster_for(seat._replace(aim=self._aim))
        self._policy.begin(seat._replace(forecaster=self._forecaster))

    def act(self, observation: Any) -> Any:
        forecaster = self._forecaster
        while not forecaster.move_is_due:
            forecaster.decide(self._policy.act(forecaster.see(observation)))
        return forecaster.move()
