"""This process's private copy of the user's files. Outside a child process there is none to act on."""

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
    """Return this process's private copy of the user's files. Only a child process may call this."""
    assert copy is not None
    return copy


def inside(path: Path) -> Path:
    """Return a user's path as it is in this process's private copy; unchanged if there is no copy."""
    if copy is None:
        return path
    return Path(copy.locate(copy.real(os.path.abspath(path))))


def outside(path: Path) -> Path:
    """Return the user's original path for a path in the private copy of their files; others unchanged."""
    return Path(copy.real(str(path))) if copy else path


def in_users_terms(text: str) -> str:
    """Return a message with each path in the private copy of the user's files replaced by the original."""
    return copy.in_users_terms(text) if copy else text


def for_game(value: Any) -> Any:
    """If `value` is an existing absolute path, return its counterpart in the private copy of the files.

    Any other value is returned unchanged.
    """
    is_path = isinstance(value, str | PurePath) and "\0" not in str(value) and os.path.isabs(value)
    if copy is None or not is_path or not os.path.lexists(value):
        return value
    return type(value)(inside(Path(value)))


def lasting_folder() -> str | None:
    """Return a temporary folder that is not emptied between episodes; None outside a child process."""
    return copy.lasting if copy else None


def reset() -> None:
    """Undo what the last episode wrote in this process's private copy of the user's files."""
    if copy:
        copy.reset()


def resets() -> int:
    """Return how many times files that the game wrote have been undone in this process."""
    return copy.resets if copy else 0


class _Pickler(cloudpickle.Pickler):
    def persistent_id(self, thing: Any) -> Any:
        if type(thing) is str or isinstance(thing, PurePath):
            text = in_users_terms(str(thing))
            return None if text == str(thing) else type(thing)(text)
        return None


def dumps(thing: Any) -> bytes:
    """Pickle an object for another process, turning paths in the private copy into the user's originals."""
    pickled = cloudpickle.dumps(thing)
    if copy is None or os.path.basename(copy.workspace.storage.folder).encode() not in pickled:
        return pickled
    _Pickler(stream := io.BytesIO()).dump(thing)
    return stream.getvalue()


class Unpickler(pickle.Unpickler):
    """Unpickles what another process sent, pointing the user's paths into this process's private copy."""

    def persistent_load(self, path: Any) -> Any:
        return for_game(path)
