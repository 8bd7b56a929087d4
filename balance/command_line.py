"""Writing the command that repeats a run."""

import shlex
from collections.abc import Mapping
from typing import Any

from balance.params import join_values, show

_REPEATABLE = ("agents", "players", "params", "targets")  # whose flags are in the singular


def command_line(command: str, **arguments: Any) -> str:
    """Return the shell command `balance COMMAND --flag value ...`, omitting arguments of None or False."""
    return " ".join(filter(None, ["balance", command, flags(**arguments)]))


def amended(command: str, **arguments: Any) -> str:
    """Return the command with these arguments' flags replaced or added. None removes a flag."""
    names = {f"--{name.replace('_', '-')}" for name in arguments}
    kept = [word for part in _parts(command) if part[0] not in names for word in part]
    return " ".join(filter(None, [shlex.join(kept), flags(**arguments)]))


def on_same_game(command: str, other: str, **arguments: Any) -> str:
    """Return a shell command that runs the subcommand `other` on the same game as the shell `command`."""
    given = {part[0]: part[1] for part in _parts(command) if part[1:]}
    game = given.get("--game", "GAME")
    if other == "games":
        return shlex.join(["balance", other, game])
    agent = given.get("--agent") if other == "watch" else None
    return command_line(other, game=game, score=given.get("--score"), agent=agent, **arguments)


def _parts(command: str) -> list[list[str]]:
    """Split a command into the words before its first flag, and then each flag with its values."""
    parts: list[list[str]] = []
    for word in shlex.split(command):
        if word.startswith("--") or not parts:
            parts.append([])
        parts[-1].append(word)
    return parts


def flags(**arguments: Any) -> str:
    """Return the arguments as command-line flags, in order and quoted for a shell."""
    words = []
    for name, value in arguments.items():
        flag = "--" + (name[:-1] if name in _REPEATABLE else name.replace("_", "-"))
        if isinstance(value, Mapping):
            text = join_values if name == "params" else show
            words += [word for key, item in value.items() for word in (flag, *map(_word, (key, text(item))))]
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            items = value if isinstance(value, list) else [value]
            words += [word for item in items for word in (flag, str(item))]
    return shlex.join(words)


def _word(text: str) -> str:
    """Put a space before text that starts with --, so that it is not taken for a flag. Parsing strips it."""
    return f" {text}" if text.startswith("--") else text
