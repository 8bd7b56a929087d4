"""A question that a review answers."""

from collections.abc import Callable
from typing import Any, NamedTuple

from balance.reports.page import Section


class Question(NamedTuple):
    """How to word and draw one answer. Both functions take the review's `Difficulty`, or its `Turns`."""

    topic: str
    anchor: str  # of its section, and the key of its finding in the API's result
    finding: Callable[[Any], str]  # the answer in a few sentences
    section: Callable[[Any], Section]  # the evidence, which goes under the finding
    is_verdict: bool = False  # the finding is a conclusion, and is left out if the review cannot tell
