"""What must be said beside a result, as data.

`caveats.sentences` words each kind, and `analysis.support` says which kinds withhold a verdict.
"""

from typing import Any


class Caveat:
    """One such thing: its kind, and the names and numbers that it concerns."""

    def __init__(self, kind: str, **facts: Any) -> None:
        self.kind, self.facts = kind, facts
