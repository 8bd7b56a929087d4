"""The copy that this process runs in. Only a child process has one; elsewhere these functions do nothing."""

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
    """Return this process's copy. Only code that runs in a child process may call this."""
    assert copy is not None
    return copy


def inside(path: Path) -> Path:
    """Return where one of the user's paths is in this process's copy; the path itself if there is none."""
    if copy is None:
        return path
    return Path(copy.locate(copy.real(os.path.abspath(path))))


def outside(path: Path) -> Path:
    """Return the user's own path for a path in this process's copy; any other path unchanged."""
    return Path(copy.real(str(path))) if copy else path


def in_users_terms(text: str) -> str:
    """Return a message with each path in the copy replaced by the user's own path."""
    return copy.in_users_terms(text) if copy else text


def for_game(value: Any) -> Any:
    """Return a value to pass to the user's code: an existing absolute path is moved into the copy."""
    is_path = isinstance(value, str | PurePath) and "\0" not in str(value) and os.path.isabs(value)
    if copy is None or not is_path or not os.path.lexists(value):
        return value
    return type(value)(inside(Path(value)))


def lasting_folder() -> str | None:
    """Return a temporary folder that is not emptied after each episode; None if there is no copy."""
    return copy.lasting if copy else None


def reset() -> None:
    """Undo what the last episode wrote in this process's copy."""
    if copy:
        copy.reset()


def resets() -> int:
    """Return how many calls of `reset` have found something to undo."""
    return copy.resets if copy else 0


class _Pickler(cloudpickle.Pickler):
    def persistent_id(self, thing: Any) -> Any:
        if type(thing) is str or isinstance(thing, PurePath):
            text = in_users_terms(str(thing))
            return None if text == str(thing) else type(thing)(text)
        return None


def dumps(thing: Any) -> bytes:
    """Pickle an object for another process, with paths in this process's copy turned into the user's own."""
    pickled = cloudpickle.dumps(thing)
    if copy is None or os.path.basename(copy.workspace.storage.folder).encode() not in pickled:
        return pickled
    _Pickler(stream := io.BytesIO()).dump(thing)
    return stream.getvalue()


class Unpickler(pickle.Unpickler):
    """Reads a pickle from `dumps`, and moves the paths in it into this process's copy."""

    def persistent_load(self, path: Any) -> Any:
        return for_game(path)
