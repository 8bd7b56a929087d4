"""The numbers in a game's source that can be swept, and the record of play that helps to rank them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from balance.hosts.frame import Frame

# A number's weight says how likely it is to affect difficulty.
LIKELY = 3.0  # from which a review varies it unasked
LISTED = 0.0  # from which `balance games` lists it
UNLISTED = -10.0
_STEADY_SHARE = 0.95  # of frames


@dataclass(frozen=True)
class Number:
    """A number in a game's source that can be swept. If it is set in several places, all change together."""

    name: str
    value: Any
    places: tuple[str, ...]  # in any form that the host can find again
    file: str
    line: int
    block: str = ""  # the block that sets it
    long_name: str = ""  # tells it from another value of the same variable
    is_derived: bool = False  # computed from others, so `value` is only known once the game has run
    weight: float = LIKELY
    code: str = ""  # the text of its line, if the source does not name it
    is_reached: bool = True  # False if no test game ran the code that uses it, so it can only matter late
    shows_at_once: bool = False  # like a speed, so if a short game is the same without it, it is not in use
    effect: str = ""  # what changing it did in trial play; see `understanding.effects`. Empty if not tried
    overridden: str = ""  # if it is not in force, a sentence that says why and what to sweep instead

    @property
    def is_likely(self) -> bool:
        """Whether this number seems likely enough to affect difficulty to be suggested for a sweep."""
        return self.weight >= LIKELY

    @property
    def is_listed(self) -> bool:
        """Whether this number is shown to the designer. The others can still be set by name."""
        return self.weight >= LISTED


@dataclass(frozen=True)
class Coverage:
    """A record of which code blocks ran in test games, split into start-up and actual play."""

    started: Mapping[str, int]  # before play began, each with the last frame in which it ran
    played: frozenset[str]  # during play
    steady: frozenset[str] = frozenset()  # in nearly every frame of play, in every game

    @classmethod
    def of(cls, opening: Sequence[Frame], games: Iterable[Sequence[Frame]]) -> Self:
        """Build the record from a game's frames up to the start of play, and test games' frames of play."""
        started = {block: at for at, frame in enumerate(opening) for block in frame.blocks}
        played: set[str] = set()
        steady: list[frozenset[str]] = []
        for frames in filter(None, games):
            counts: Counter[str] = Counter()
            for blocks, repeats in Counter(frame.blocks for frame in frames).items():
                counts.update(dict.fromkeys(blocks, repeats))
            played |= counts.keys()
            steady.append(frozenset(name for name in counts if counts[name] >= _STEADY_SHARE * len(frames)))
        return cls(started, frozenset(played), frozenset.intersection(*steady) if steady else frozenset())

    def has_run(self, block: str) -> bool:
        """Return whether this code block ran in any test game."""
        return block in self.started or block in self.played
