"""Models of how a board moves, in which the best move is searched for. Trial play must bear one out."""

from typing import Protocol

from balance.hosts.frame import Frame
from balance.understanding.plans.falling import Falling
from balance.understanding.plans.sliding import Sliding
from balance.understanding.rules import Board


class Plan(Protocol):
    """A position on a board whose moves are known."""

    def advice(self) -> int:
        """Return the action that a short search finds best."""

    def after(self, action: int) -> "Plan":
        """Return the position that an action is expected to give."""


MODELS: dict[str, type[Sliding | Falling]] = {"sliding": Sliding, "falling": Falling}


def plan_in(board: Board, frame: Frame, action: int) -> Plan | None:
    """Return the position that a frame shows while `action` is held; None if the moves are unknown."""
    return MODELS[board.model].read(board, frame, action) if board.model else None
