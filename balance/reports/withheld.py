"""The headline of a fit or a prediction that the evidence does not support."""

from collections.abc import Iterable
from typing import TypedDict

from balance.caveats import Caveat
from balance.reports.caveats import sentence


class CannotTell(TypedDict):
    """Why there is no verdict, and the command most likely to give one."""

    reason: str
    command: str


def cannot_tell(caveats: Iterable[Caveat], command: str) -> CannotTell | None:
    """Word the first caveat that is disqualifying, if any is. `command` is the one that was run."""
    doubt = next((caveat for caveat in caveats if caveat.severity == "disqualifying"), None)
    if doubt is None:
        return None
    return CannotTell(reason=sentence(doubt), command=doubt.facts.get("command", command))


def headline(withheld: CannotTell) -> str:
    """Return the words that stand in place of a verdict."""
    return f"Cannot tell. {withheld['reason']} Next: {withheld['command']}"
