"""What an engine's back end can report about a game's source: its keys, strings and blocks.

A block is a run of statements that execute together. Knowing which blocks ran in each frame shows when a game
changes screen, stops or starts again.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Change(NamedTuple):
    """What one statement does to a variable."""

    name: str  # the last word of its path, such as `lives`
    sign: int  # 1 if it adds, -1 if it subtracts, 0 if it sets
    value: str  # the source of what is added, subtracted or set
    is_constant: bool = False  # whether that is a literal or a named constant


class BlockFacts(NamedTuple):
    """What the source says of a block: a run of statements that execute together."""

    file: str = ""
    line: int = 0
    statements: int = 1
    lines: int = 0  # from its start to the end of the statement that contains it
    parent: str | None = None  # the block that must have run, in the same call, for this one to run
    function: str = ""  # the name by which its function is called; empty at a file's top level
    # The condition under which it runs, if it is the first block of a branch or loop:
    header: str = ""  # such as `if lives == 0`; empty for an `else`
    holds: tuple[str, ...] = ()  # tests that are all true when it runs, such as `not paused`
    reads: frozenset[str] = frozenset()  # the last words of the variables that the condition tests
    is_loop: bool = False  # it is the body of a loop that has a condition
    ends_loop: bool = False  # it follows such a loop, whose body counts as its parent
    handles_input: bool = False  # the condition tests keys, the mouse or the window's events
    keys: frozenset[str] = frozenset()  # that the condition names
    can_be_forced: bool = False  # see `Run.force`
    # What its own statements do, leaving out the blocks within it:
    code: tuple[str, ...] = ()  # the source of each
    comments: str = ""
    strings: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # that it calls, sets or passes on, but not those that it sets to false or 0
    changes: tuple[Change, ...] = ()
    calls: frozenset[str] = frozenset()
    leaves: bool = False  # it returns, or breaks out of a loop
    exits: bool = False  # it ends the program
    waits: bool = False  # it shows a frame, reads events or sleeps

    @property
    def place(self) -> str:
        """Where the block starts, such as `game.py, line 12`."""
        return f"{self.file}, line {self.line}"


class Code:
    """Answers questions about the source that a game has loaded. This base class gives default answers."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self.files = list(files)  # relative to the project's root
        self.blocks: dict[str, BlockFacts] = {}  # by the names that frames give

    def note(self, run: Any) -> None:
        """Record the source files that a playthrough has loaded. Called at the end of each test game."""

    def note_start(self, run: Any) -> None:
        """Record the values of the constants that a running game has computed by the time play begins."""

    def block_at(self, file: str, line: int) -> str | None:
        """Return the name of the block that has the statement on this line; None if there is none."""
        return None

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

    @property
    def reads_drags(self) -> bool:
        """Whether the game may notice the mouse moving with a button down, or the button being let go."""
        return True

    def zeroing_blocks(self, run: Any, variable: str) -> list[str]:
        """Return the names of the code blocks whose first statement sets `variable` to 0.

        The variable is looked up in the running game `run`.
        """
        return []
