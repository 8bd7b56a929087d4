"""Caveats: warnings about a result, kept as data until they are shown.

`caveats.sentences` words each kind, and `analysis.support` says which kinds withhold a verdict.
"""

from typing import Any


class Caveat:
    """A warning about a result: its `kind`, and the `facts` that fill in that kind's sentence."""

    def __init__(self, kind: str, **facts: Any) -> None:
        self.kind, self.facts = kind, facts
