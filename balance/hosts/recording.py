"""One game as a person played it, from the program's first frame: its file, and its exact replay."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from balance import files
from balance.files.recordings import FORMAT_VERSION, read_table
from balance.hosts.frame import Input, Position
from balance.hosts.protocol import Launch, Run

MAX_FRAMES, MAX_CHANGES = 1_000_000, 100_000
MAX_TEXTS, MAX_TEXT_LENGTH = 200, 200
FIRST_POINTER = (0, 0)

_Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
_Pixels = Annotated[int, Field(ge=-100_000, le=100_000)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Change(_Stored):
    """The input from one frame on, until the next change."""

    frame: int = Field(ge=0)  # the first that is played with it, counted from 0
    ms: float = Field(ge=0)  # the game's time before that frame
    held: tuple[_Text, ...] = Field((), max_length=300)  # keys and buttons, named as in `hosts.keys`
    pointer: tuple[_Pixels, _Pixels] = FIRST_POINTER
    text: _Text | None = None  # what the screen said under the pointer, if a button went down on a text


class Outcome(_Stored):
    """How a recorded game came out, which makes the recording a playtest."""

    game: str
    score: float
    seconds: float = Field(ge=0)
    won: bool = False
    values: dict[str, bool | int | float] = {}  # of the game's likeliest parameters when it was played


class Recording(_Stored):
    """A person's input in one run of a game, and what was learnt from it."""

    format_version: int = FORMAT_VERSION
    seed: int = Field(ge=0, lt=2**63)
    folder: str = "."  # as `Host.find_folder` gave it
    size: tuple[_Pixels, _Pixels]  # of the window, in the last frame that had one
    frames: int = Field(ge=0, le=MAX_FRAMES)
    ms: float = Field(ge=0)  # the game's time after the last frame
    last_texts: tuple[_Text, ...] = Field((), max_length=MAX_TEXTS)  # the last that were on the screen
    facts: dict[str, Any] = {}  # what the recording settled, by the keys of a spec
    outcome: Outcome | None = None  # None until the score and the end are understood
    changes: tuple[Change, ...] = Field(max_length=MAX_CHANGES)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        numbers = [*(change.frame for change in self.changes), self.frames]
        if any(first >= then for first, then in itertools.pairwise(numbers)):
            raise ValueError("its changes are out of order, or come after its last frame. Record it again")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the recording in a file. Raises InputError if it is missing, damaged, too large or newer."""
        return files.validate(cls, read_table(path), path)

    def write(self, path: Path) -> None:
        """Write the recording as JSON, with a line for each change."""
        head = self.model_dump(mode="json", exclude={"changes"})
        lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
        changes = ",\n".join(f"  {change.model_dump_json(exclude_none=True)}" for change in self.changes)
        files.write(path, "\n".join(["{", *lines, ' "changes": [', changes, " ]", "}", ""]))

    def launch(self) -> Launch:
        """Return the settings of a run that `inputs` replays. Set its `draws` if the game reads pixels."""
        return Launch(self.seed, folder=self.folder)

    def inputs(self, run: Run | None = None) -> Iterator[Input]:
        """Yield the input of each frame, to step a fresh run with. It stops early if that `run` ends."""
        changes = {change.frame: change for change in self.changes}
        held, pointer = frozenset[str](), FIRST_POINTER
        for number in range(self.frames):
            if run and run.frame.is_finished:
                return
            before = pointer
            if change := changes.get(number):
                held, pointer = frozenset(change.held), change.pointer
            yield input_of(held, pointer, before)


def input_of(held: frozenset[str], pointer: Position, pointer_before: Position) -> Input:
    """Return a frame's input. A mouse at rest gives no position, since the game may have put it elsewhere."""
    return Input(held, None if pointer == pointer_before else pointer)
