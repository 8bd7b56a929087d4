"""What a trial keeps of each frame: the code that ran, and what was drawn."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from balance.isolation.stand_ins import Input
from balance.kinds.pygame.host.canvas import Text

PIXELS = "pixels"  # the site of a made-up thing whose x is a checksum of the window
_STEADY_SHARE = 0.7  # of frames

Colour = tuple[int, int, int]
Call = tuple[str, str]  # a site, and the class of what it drew


class Thing(NamedTuple):
    """Something drawn. Text has no colour."""

    site: str
    owner: str
    colour: Colour | None
    x: float
    y: float
    width: float
    height: float

    @property
    def call(self) -> Call:
        """The call that drew it."""
        return self.site, self.owner

    @property
    def look(self) -> tuple[str, str, Colour | None]:
        """Its call and its colour."""
        return self.site, self.owner, self.colour

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Its place and size."""
        return self.x, self.y, self.width, self.height

    @property
    def area(self) -> float:
        """That of its box."""
        return self.width * self.height

    @property
    def centre(self) -> tuple[int, int]:
        """The middle of its box."""
        return round(self.x + self.width / 2), round(self.y + self.height / 2)


class Frame(NamedTuple):
    """What happened in one frame."""

    now: float  # milliseconds
    held: Input
    hits: frozenset[str]  # the blocks that ran
    things: tuple[Thing, ...] | None  # None if they were not kept
    texts: tuple[Text, ...]
    is_still: bool  # whether it shows what the last did
    values: list[float]

    @property
    def picture(self) -> object:
        """All that it shows, for comparing with another frame."""
        return self.things, self.texts

    @property
    def strings(self) -> list[str]:
        """Its texts, without their places."""
        return [text[0] for text in self.texts]


def steady_blocks(frames: list[Frame]) -> frozenset[str]:
    """Return the blocks that ran in most of these frames."""
    counts = Counter(block for frame in frames for block in frame.hits)
    return frozenset(block for block, count in counts.items() if count >= _STEADY_SHARE * len(frames))


def all_blocks(frames: Iterable[Frame]) -> frozenset[str]:
    """Return the blocks that ran in any of these frames."""
    return frozenset().union(*{frame.hits for frame in frames})
