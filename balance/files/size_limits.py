"""Limits on how deeply a data file may nest and how large its numbers may be.

The text is checked before it is parsed, since a parser can take minutes over a key of many parts, and
crashes on deep brackets or long numbers.
"""

import re
from typing import Any

from balance.errors import InputError, shorten

MAX_DEPTH = 32
MAX_WHOLE = 2**64 - 1
_MAX_DIGITS = 400  # in a row; more than a float has

# The closing quotes are optional, so that a text with none is scanned once.
_JSON_TEXT = r'"(?:[^"\\\n]|\\.)*+"?'
_TRIPLE_QUOTED = (r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}', r"'''(?:[^']|'(?!''))*+'{0,5}")
_TOML_TEXT = re.compile("|".join([*_TRIPLE_QUOTED, _JSON_TEXT, r"'[^'\n]*+'?", "#.*"]))


def check_toml(source: object, text: str) -> None:
    """Raise InputError if TOML text nests too deeply or has too long a number."""
    _check_text(source, _TOML_TEXT.sub(lambda found: "\n" * found[0].count("\n"), text))


def check_yaml(source: object, text: str) -> None:
    """Raise InputError if YAML text nests too deeply or has too long a number."""
    check_toml(source, text)  # its quotes, comments and brackets are like TOML's


def check_json(source: object, text: str) -> None:
    """Raise InputError if JSON text nests too deeply or has too long a number."""
    _check_text(source, re.sub(_JSON_TEXT, "", text))


def _check_text(source: object, text: str) -> None:
    """Check the nesting and numbers of a text whose strings and comments have been removed."""
    line, depth, dots = 1, 0, 0
    for mark in re.findall(r"[][{}.,=\n]|\w+", text):
        line += mark == "\n"
        depth = max(depth + (mark in "[{") - (mark in "]}"), 0)
        dots = 0 if mark in ",=\n" else dots + (mark == ".")
        if max(depth, dots) > MAX_DEPTH:
            raise _too_deep(f"{source}, line {line}")
        if len(mark) > _MAX_DIGITS and mark[0].isdigit():
            raise InputError(
                f"{source}, line {line}: a number may have {_MAX_DIGITS} digits. Give an ordinary one."
            )


def check_values(source: object, value: Any, keys: tuple[object, ...] = ()) -> None:
    """Raise InputError if parsed data nests too deeply or holds an integer of over 64 bits."""
    if len(keys) > MAX_DEPTH:
        raise _too_deep(source)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            check_values(source, item, (*keys, key))
    elif isinstance(value, int) and abs(value) > MAX_WHOLE:
        where = shorten(".".join(map(str, keys)))
        raise InputError(
            f"{source}: {where} is over the limit of 64 bits for a whole number. Give an ordinary one."
        )


def _too_deep(source: object) -> InputError:
    return InputError(
        f"{source} is nested too deeply: the limit is {MAX_DEPTH} levels. Is it the right file?"
    )
