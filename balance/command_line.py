"""Writing the command that repeats a run."""

import shlex
from collections.abc import Mapping
from typing import Any

from balance.params import join_values, show

_REPEATABLE = ("agents", "players", "params", "targets")  # whose flags are in the singular


def command_line(command: str, **arguments: Any) -> str:
    """The shell command for these arguments of a public function. None and False are left out."""
    return " ".join(filter(None, ["balance", command, flags(**arguments)]))


def flags(**arguments: Any) -> str:
    """The arguments as flags, in their order and quoted for a shell."""
    words = []
    for name, value in arguments.items():
        flag = "--" + (name[:-1] if name in _REPEATABLE else name.replace("_", "-"))
        if isinstance(value, Mapping):
            text = join_values if name == "params" else show
            words += [word for key, item in value.items() for word in (flag, *map(_word, (key, text(item))))]
        elif isinstance(value, bool):
            words += [flag] * value
        elif value is not None:
            items = value if isinstance(value, list) else [value]
            words += [word for item in items for word in (flag, str(item))]
    return shlex.join(words)


def _word(text: str) -> str:
    """A space, which is never a part of a name or a value, keeps text from being taken for a flag."""
    return " " * text.startswith("--") + text
