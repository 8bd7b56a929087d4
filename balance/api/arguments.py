"""The forms that the arguments of several public functions take."""

import os
from typing import Any

PathLike = str | os.PathLike[str]


def as_list(names: Any) -> list[Any]:
    """One name, number or path, or several, as a list."""
    return [names] if isinstance(names, str | int | os.PathLike) else list(names)
