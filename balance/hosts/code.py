"""What a host may tell of a game's source code: its numbers, its blocks, and what it mentions.

A block is a run of statements that execute together. A host that offers coverage names those that ran in
each frame, which shows when a game changes screen, stops or starts again.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

LIKELY = 3  # the weight from which a number is offered to the designer


@dataclass(frozen=True)
class Number:
    """A number of the game's that can be swept. It is set in one or more places, which change together."""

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
        """Whether a designer may well want to sweep this number."""
        return self.weight >= LIKELY


@dataclass(frozen=True)
class Coverage:
    """The blocks that ran in trial play."""

    started: Mapping[str, int]  # before play began, each with the last frame in which it ran
    played: frozenset[str]  # during play

    def has_run(self, block: str) -> bool:
        """Return whether a block ran at any time."""
        return block in self.started or block in self.played


class BlockFacts(NamedTuple):
    """What is known of one block, in any language."""

    place: str  # its file and line, in words
    statements: int = 1
    lines: int = 0  # from its start to the end of the statement that contains it
    parent: str | None = None  # the block that must have run, in the same call, for this one to run
    is_function_body: bool = False
    assigns: bool = True  # whether it sets a variable


class Code:
    """A game's source, as far as its runs have loaded it. This base class knows nothing of it."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self.files = list(files)  # relative to the project's root

    def note(self, run: Any) -> None:
        """Take in the source that a run has loaded. Called at the end of each trial."""

    def note_start(self, run: Any) -> None:
        """Take in the values that a run has computed by the time play begins."""

    def block(self, name: str) -> BlockFacts:
        """Return the facts about one of `Frame.blocks`."""
        return BlockFacts(name)

    @property
    def text(self) -> str:
        """All of the source."""
        return ""

    def strings(self) -> Iterable[str]:
        """Return the string literals of the source."""
        return ()

    def keys(self) -> set[str]:
        """Return the keys that the source mentions."""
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
        """Return whether any of these blocks is known to ask where the mouse is."""
        return False

    def handler(self, key: str, blocks: Iterable[str], setup: Iterable[str]) -> "Handler":
        """Describe those of `blocks` that run because of a key. `setup` are the blocks that start a game."""
        return Handler()

    def zeroing_blocks(self, run: Any, variable: str) -> list[str]:
        """Return the blocks that begin by setting a variable to 0. `run` is at the start of play."""
        return []


class Handler(NamedTuple):
    """The code that a key press runs."""

    text: str = ""  # with its comments
    names: tuple[str, ...] = ()  # of the variables that it sets and the functions that it calls
    subtracts: bool = False
    repeats_setup: bool = False  # it makes a call that starting a game makes too
