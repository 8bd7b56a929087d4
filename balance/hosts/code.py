"""What an engine's back end can report about a game's source: its numbers, keys, strings and blocks.

A block is a run of statements that execute together. Knowing which blocks ran in each frame shows when a game
changes screen, stops or starts again.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

LIKELY = 3  # the weight from which a number is offered to the designer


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
    weight: float = LIKELY  # how likely it is to affect difficulty

    @property
    def is_likely(self) -> bool:
        """Whether this number seems likely enough to affect difficulty to be suggested for a sweep."""
        return self.weight >= LIKELY


@dataclass(frozen=True)
class Coverage:
    """A record of which code blocks ran in test games, split into start-up and actual play."""

    started: Mapping[str, int]  # before play began, each with the last frame in which it ran
    played: frozenset[str]  # during play

    def has_run(self, block: str) -> bool:
        """Return whether this code block ran in any test game."""
        return block in self.started or block in self.played


class BlockFacts(NamedTuple):
    """The location, size and nesting of a block: a run of source statements that execute together."""

    place: str  # its file and line, in words
    statements: int = 1
    lines: int = 0  # from its start to the end of the statement that contains it
    parent: str | None = None  # the block that must have run, in the same call, for this one to run
    is_function_body: bool = False
    assigns: bool = True  # whether it sets a variable


class Code:
    """Answers questions about the source that a game has loaded. This base class gives default answers."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self.files = list(files)  # relative to the project's root

    def note(self, run: Any) -> None:
        """Record the source files that a playthrough has loaded. Called at the end of each test game."""

    def note_start(self, run: Any) -> None:
        """Record the values of the constants that a running game has computed by the time play begins."""

    def block(self, name: str) -> BlockFacts:
        """Return the location, size and nesting of the code block called `name`."""
        return BlockFacts(name)

    @property
    def text(self) -> str:
        """The text of all the source files that the game has loaded."""
        return ""

    def strings(self) -> Iterable[str]:
        """Return the string literals of the source."""
        return ()

    def keys(self) -> set[str]:
        """Return the names of the keyboard keys that the game's source mentions."""
        return set()

    @property
    def reads_mouse(self) -> bool:
        """Whether the game may read the mouse at all."""
        return True

    @property
    def reads_buttons(self) -> bool:
        """Whether the game may read the mouse's buttons."""
        return True

    def reads_pointer(self, blocks: Iterable[str]) -> bool:
        """Return whether any of these code blocks is known to read the mouse's position."""
        return False

    def handler(self, key: str, blocks: Iterable[str], setup: Iterable[str]) -> "Handler":
        """Find the code in `blocks` that handles a press of `key`, and return a summary of it.

        `setup` names the code blocks that run when the game starts, to tell whether the key runs the same
        calls.
        """
        return Handler()

    def zeroing_blocks(self, run: Any, variable: str) -> list[str]:
        """Return the names of the code blocks whose first statement sets `variable` to 0.

        The variable is looked up in the running game `run`.
        """
        return []


class Handler(NamedTuple):
    """The code that a key press runs."""

    text: str = ""  # with its comments
    names: tuple[str, ...] = ()  # of the variables that it sets and the functions that it calls
    subtracts: bool = False
    repeats_setup: bool = False  # it makes a call that starting a game makes too
