"""What goes into one frame of a game (`Input`), and what comes out (`Frame`). Both are plain data."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

Position = tuple[int, int]
Colour = tuple[int, int, int]
Text = tuple[str, float, float, float, float]  # the string, then its left, top, width and height
Box = tuple[float, float, float, float]  # left, top, width and height
Call = tuple[str, str]  # a thing's site and owner
_FRAME_WORK = 60  # an empty frame costs about as much as drawing this many things


class Input(NamedTuple):
    """What a player holds down, and where they point."""

    held: frozenset[str] = frozenset()  # keys and mouse buttons, named as in `hosts.keys`
    position: Position | None = None  # None leaves the pointer where it is; it may be beyond the window


NO_INPUT = Input()


class Thing(NamedTuple):
    """One object that a frame shows, as a box in window pixels."""

    site: str  # where the game draws it: a plain name, or `file|function|what is drawn|occurrence`
    owner: str  # the class of the game's object; empty if it has none
    colour: Colour | None  # the mean colour; None for text
    x: float
    y: float
    width: float
    height: float

    @property
    def call(self) -> Call:
        """The identifier of the drawing call that drew this, and the class name of the game's object."""
        return self.site, self.owner

    @property
    def look(self) -> tuple[str, str, Colour | None]:
        """A key for grouping similar objects: the call that drew this one, its class and its colour."""
        return self.site, self.owner, self.colour

    @property
    def box(self) -> Box:
        """The left, top, width and height."""
        return self.x, self.y, self.width, self.height

    @property
    def area(self) -> float:
        """The area of the box."""
        return self.width * self.height

    @property
    def centre(self) -> Position:
        """The middle of the box, in whole pixels."""
        return round(self.x + self.width / 2), round(self.y + self.height / 2)


class Frame(NamedTuple):
    """What a game showed in one frame. Only the time, window size and drawn objects are required."""

    now: float  # the game's own time, in milliseconds
    size: tuple[int, int]  # of the window; (0, 0) until there is one
    things: Sequence[Thing]  # in the order of drawing
    texts: Sequence[Text] = ()
    # By path, such as `player.lives` or `len(enemies)`. A host may read them on demand, until its next frame.
    variables: Mapping[str, Any] = MappingProxyType({})
    blocks: frozenset[str] = frozenset()  # the blocks of code that ran; see `hosts.code`
    pointer: Position = (0, 0)
    frame_rate: float = 0.0  # that the game asks for; 0 if it asks for none
    is_finished: bool = False  # the game's program has ended
    is_waiting: bool = False  # the game waits for input, and drew nothing
    has_read_input: bool = True  # the game has seen what was held in this frame
    is_still: bool | None = None  # it shows what the last frame did; if None, `Run.step` compares them
    buttons: Sequence[Box] = ()  # the places that the game tested the pointer against
    extra_work: float = 0.0  # that the things and blocks do not show, as of loops and pixels; see `work`

    @property
    def work(self) -> float:
        """What this frame cost, where drawing one thing costs 1. It is counted, not timed, so it repeats."""
        return _FRAME_WORK + len(self.things) + len(self.blocks) + self.extra_work

    @property
    def picture(self) -> object:
        """The objects and texts drawn in this frame, for testing whether two frames look the same."""
        return self.things, self.texts

    @property
    def strings(self) -> list[str]:
        """The texts drawn in this frame, without their positions."""
        return [text[0] for text in self.texts]
