"""Reasons to doubt a result, as data. `reports.caveats` has the sentence for each kind."""

from typing import Any, Literal

# note: something is not known. warning: the result may mislead. disqualifying: nothing can be concluded.
Severity = Literal["note", "warning", "disqualifying"]


class Caveat:
    """One reason for doubt: its kind, its severity, and the names and numbers that it concerns."""

    def __init__(self, kind: str, severity: Any = "warning", **facts: Any) -> None:
        self.kind, self.severity, self.facts = kind, severity, facts
