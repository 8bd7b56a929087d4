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
    """Which runs of statements in a game's source executed in test play, before and after play began."""

    started: Mapping[str, int]  # before play began, each with the last frame in which it ran
    played: frozenset[str]  # during play

    def has_run(self, block: str) -> bool:
        """Return whether the named run of statements executed at any time in test play."""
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
        """Return the location, size and nesting of the run of statements with this name."""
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
        """Return whether any of these runs of statements is known to read the mouse's position."""
        return False

    def handler(self, key: str, blocks: Iterable[str], setup: Iterable[str]) -> "Handler":
        """Summarise the code that handles `key`: its text, and the names that it sets or calls.

        `blocks` are the runs of statements to search, and `setup` are those that run when a game starts.
        """
        return Handler()

    def zeroing_blocks(self, run: Any, variable: str) -> list[str]:
        """Return the names of the runs of statements that begin by setting `variable` to 0.

        `run` is a playthrough, paused at the start of play, in which to look the variable up.
        """
        return []


class Handler(NamedTuple):
    """The code that a key press runs."""

    text: str = ""  # with its comments
    names: tuple[str, ...] = ()  # of the variables that it sets and the functions that it calls
    subtracts: bool = False
    repeats_setup: bool = False  # it makes a call that starting a game makes too
