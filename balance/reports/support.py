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
    """Return the first doubt's sentence and the command to try next, or None if there are no doubts."""
    return in_words(doubts[0], command) if doubts else None


def in_words(doubt: Caveat, command: str) -> CannotTell:
    """Return a doubt's sentence, with the change to `command` that is most likely to remove the doubt."""
    return CannotTell(reason=sentence(doubt), command=support.cure(doubt, command))


def headline(withheld: CannotTell, about: str = "") -> str:
    """Return the words that stand in place of a verdict. `about` names its subject, such as an agent."""
    opening = f"{about}: cannot tell." if about else "Cannot tell."
    reason, command = withheld["reason"], withheld["command"]
    return f"{opening} {reason}" if reason.endswith(command) else f"{opening} {reason} Next: {command}"
