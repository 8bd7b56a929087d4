"""Types and conversions for arguments that several public functions share."""

import os
from typing import Any

PathLike = str | os.PathLike[str]


def as_list(names: Any) -> list[Any]:
    """Return the items as a list, or a list of one for a single name, number or path."""
    return [names] if isinstance(names, str | int | os.PathLike) else list(names)
