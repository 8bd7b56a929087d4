"""The copy that this process runs in, if it is one that runs the user's code."""

import io
import os
import pickle
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import cloudpickle

if TYPE_CHECKING:
    from balance.workspace.copy import Copy

copy: "Copy | None" = None


def required() -> "Copy":
    """The copy, for code that only a child process runs."""
    assert copy is not None
    return copy


def inside(path: Path) -> Path:
    """Where the user's code finds one of the user's paths in this process."""
    if copy is None:
        return path
    return Path(copy.locate(copy.real(os.path.abspath(path))))


def outside(path: Path) -> Path:
    """The user's own path for one that their code has here."""
    return Path(copy.real(str(path))) if copy else path


def in_users_terms(text: str) -> str:
    """A message with the user's own paths."""
    return copy.in_users_terms(text) if copy else text


def for_game(value: Any) -> Any:
    """A value to give to the user's code. If it is an absolute path, it then leads into the copy."""
    is_path = isinstance(value, str | PurePath) and "\0" not in str(value) and os.path.isabs(value)
    if copy is None or not is_path or not os.path.lexists(value):
        return value
    return type(value)(inside(Path(value)))


def lasting_folder() -> str | None:
    """A temporary folder that is not emptied after each episode; None for the usual one."""
    return copy.lasting if copy else None


def reset() -> None:
    """Undo what an episode has written."""
    if copy:
        copy.reset()


def resets() -> int:
    """How many times there has been something to undo."""
    return copy.resets if copy else 0


class _Pickler(cloudpickle.Pickler):
    def persistent_id(self, thing: Any) -> Any:
        if type(thing) is str or isinstance(thing, PurePath):
            text = in_users_terms(str(thing))
            return None if text == str(thing) else type(thing)(text)
        return None


def dumps(thing: Any) -> bytes:
    """A pickle for another process, to which the paths of this one's copy would mean nothing."""
    pickled = cloudpickle.dumps(thing)
    if copy is None or os.path.basename(copy.workspace.storage.folder).encode() not in pickled:
        return pickled
    _Pickler(stream := io.BytesIO()).dump(thing)
    return stream.getvalue()


class Unpickler(pickle.Unpickler):
    """Reads what `dumps` wrote."""

    def persistent_load(self, path: Any) -> Any:
        return for_game(path)
