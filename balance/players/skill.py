"""A simulated player's limits in a turn-based game: how much they search, and how often they blunder."""

from collections.abc import Mapping
from random import Random
from typing import Any

from balance.agents.policy import Policy, Seat
from balance.params import Param, Values
from balance.schema import GameInfo

BUDGET, SLIP_RATE = "search_budget", "slip_rate"
SIDES = ("player.", "opponent.")
PARAMS = tuple(
    param
    for side in SIDES
    for param in (
        Param(side + BUDGET, None, 1, 1_000_000, "playouts", "that search makes for each move", "int"),
        Param(side + SLIP_RATE, 0.0, 0, 1, "", "share of moves that are a random legal one"),
    )
)
PATIENCE = Param("player.patience", None, 1, 10_000_000, "positions", "before the solver gives up", "int")
NAMES = frozenset(param.name for param in (*PARAMS, PATIENCE))

_BUDGETS = (2000, 1000, 500, 200, 100, 50)
_EFFORT = 130_000  # a game's playouts take about a quarter as many steps for each player
_SLIPS = 1003 << 32


def params_of(game: GameInfo, typed: str) -> tuple[Param, ...]:
    """Return the turn-based limits that a user may set, such as `player.search_budget`.

    A game that is not turn-based gets none, unless the user asked for one by name in `typed`.
    """
    is_offered = game.is_turn_based or typed.strip().casefold() in NAMES
    return () if not is_offered else PARAMS if game.players > 1 else (*PARAMS[:2], PATIENCE)


def usual_budget(game: GameInfo) -> int:
    """Return the default number of search playouts per move, which is lower in a longer game."""
    moves = game.usual_moves or game.max_steps
    return next((budget for budget in _BUDGETS if budget * moves**2 <= _EFFORT), _BUDGETS[-1])


def of_seat(cell: Values, number: int) -> tuple[int | None, float]:
    """Return a player's search budget and random-move rate from the values in `cell`.

    The budget is in playouts per move, or None if unset. `number` is 0 for the agent, and higher for an
    opponent.
    """
    side = SIDES[bool(number)]
    budget = cell.get(side + BUDGET)
    return None if budget is None else int(budget), float(cell.get(side + SLIP_RATE, 0))


def for_all_seats(game: GameInfo, skill: Mapping[str, float]) -> dict[str, float]:
    """Return the `skill` limits keyed as `player.NAME` and, in a multiplayer game, as `opponent.NAME` too."""
    cell = {side + name: value for side in SIDES[: game.players] for name, value in skill.items()}
    return {name: value for name, value in cell.items() if name in NAMES}


class SlippingPolicy(Policy):
    """Wraps a policy, and with probability `rate` plays a random legal action in place of its choice."""

    def __init__(self, policy: Policy, rate: float) -> None:
        self._policy, self._rate = policy, rate

    def begin(self, seat: Seat) -> None:
        self._seat, self._draw = seat, Random(seat.seed + _SLIPS).random
        self._policy.begin(seat)

    def act(self, observation: Any) -> Any:
        action, seat = self._policy.act(observation), self._seat  # asked anyway, since it may keep count
        if self._draw() >= self._rate:
            return action
        return seat.legal.pick(self._draw) if seat.legal else seat.env.action_space.sample()
