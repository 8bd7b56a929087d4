"""Caveats: warnings about a result, kept as data until they are shown.

`caveats.sentences` has the message for each kind. `analysis.support` lists the kinds that turn a verdict into
"cannot tell".
"""

from typing import Any


class Caveat:
    """A warning about a result: `kind` selects a message template, and `facts` fill in its placeholders."""

    def __init__(self, kind: str, **facts: Any) -> None:
        self.kind, self.facts = kind, facts
