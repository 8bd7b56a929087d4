"""The result of guessing a game's rules, as data that can be cached and sent between processes."""

from dataclasses import dataclass

from pydantic import BaseModel

from balance.hosts.code import Number
from balance.understanding.rules import Rules


@dataclass(frozen=True)
class Sign:
    """One way in which a game shows its end. `kind` names the caveat that words it for the user."""

    kind: str
    detail: str = ""
    was_seen: bool = True


class Guesses(BaseModel):
    """A game's rules and numbers, with what the user should be told of how they were found."""

    rules: Rules
    numbers: list[Number]
    sources: list[str]  # the files that it ran, from its root
    caption: str = ""
    signs: list[Sign] = []  # of its end
    left_out: dict[str, str] = {}  # keys, each with the kind of caveat that says why
    can_be_won: bool = False
    score_rose: bool = True
    has_no_frame_rate: bool = False
