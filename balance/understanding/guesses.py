"""What guessing yields, as data that can be kept and sent between processes."""

from dataclasses import dataclass

from pydantic import BaseModel

from balance.hosts.code import Number
from balance.understanding.rules import Rules


@dataclass(frozen=True)
class Sign:
    """One way in which a game shows its end. Its kind is that of a caveat, which has the words for it."""

    kind: str
    detail: str = ""
    was_seen: bool = True


class Guesses(BaseModel):
    """A script's rules and numbers, and what there is to say of how they were found."""

    rules: Rules
    numbers: list[Number]
    sources: list[str]  # the files that it ran, from its root
    caption: str = ""
    signs: list[Sign] = []  # of its end
    left_out: dict[str, str] = {}  # keys, each with the kind of caveat that says why
    can_be_won: bool = False
    score_rose: bool = True
    has_no_frame_rate: bool = False
