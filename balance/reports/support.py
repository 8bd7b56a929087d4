"""The words that replace a verdict when the evidence does not support one."""

from collections.abc import Sequence
from typing import TypedDict

from balance.analysis import support
from balance.caveats import Caveat
from balance.caveats.wording import sentence


class CannotTell(TypedDict):
    """Why there is no verdict, and the command most likely to give one."""

    reason: str
    command: str


def cannot_tell(doubts: Sequence[Caveat], command: str) -> CannotTell | None:
    """Return why no verdict can be given and a command to try next, or None if `doubts` is empty.

    `doubts` are the warnings that are serious enough to rule out a verdict. Only the first is used.
    """
    return in_words(doubts[0], command) if doubts else None


def in_words(doubt: Caveat, command: str) -> CannotTell:
    """Explain a warning that rules out a verdict, and suggest a variant of `command` that may resolve it."""
    return CannotTell(reason=sentence(doubt), command=support.cure(doubt, command))


def headline(withheld: CannotTell, about: str = "") -> str:
    """Return "Cannot tell." with the reason and a command to try. `about` is an optional prefix."""
    opening = f"{about}: cannot tell." if about else "Cannot tell."
    reason, command = withheld["reason"], withheld["command"]
    return f"{opening} {reason}" if reason.endswith(command) else f"{opening} {reason} Next: {command}"
