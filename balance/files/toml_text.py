"""Writing TOML that people will edit, and setting a key in theirs without disturbing the rest of it."""

import codecs
import re
import textwrap
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from balance import files
from balance.errors import InputError

_WIDTH = 100


def value_text(value: Any) -> str:
    """Return a value as TOML on one line."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def entry(key: str, value: Any) -> str:
    """Return `key = value` as TOML. A long list is wrapped over several lines."""
    line = f"{key} = {value_text(value)}"
    if len(line) <= _WIDTH or not isinstance(value, list | tuple):
        return line
    rows = ["   "]
    for item in map(value_text, value):
        if rows[-1].strip() and len(rows[-1]) + len(item) + 2 > _WIDTH:
            rows.append("   ")
        rows[-1] += f" {item},"
    return "\n".join([f"{key} = [", *rows, "]"])


def comment(text: str) -> str:
    """Return any text as a TOML comment, wrapped over as many lines as it needs."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return commented("\n".join(textwrap.wrap(printable, _WIDTH, break_on_hyphens=False)))


def commented(lines: str) -> str:
    """Return lines of TOML with a # before each."""
    return "\n".join(f"# {line}" for line in lines.split("\n"))


def set_key(path: Path, key: str, value: Any) -> None:
    """Give a top-level key of a TOML file this value, and keep all other text and comments."""
    others = {name: item for name, item in files.read_toml(path).items() if name.casefold() != key}
    content = files.read_bytes(path, files.MAX_TEXT_BYTES)
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    newline = "\r\n" if b"\r\n" in content else "\n"
    lines, new = re.split(r"\r?\n", content.decode("utf-8-sig")), entry(key, value)
    for start, stop in _places(lines, key):
        text = newline.join([*lines[:start], *new.split("\n"), *lines[stop:]])
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(text) == others | tomllib.loads(new):
                return files.write(path, mark + text.encode())
    raise InputError(f"Could not set {key} in {path}. Write this there yourself: {new}")


def _places(lines: list[str], key: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of lines that a key's entry might replace, the best first. Only parsing can tell."""
    for at, line in enumerate(lines):
        if re.match(rf"""\s*["']?{key}["']?\s*=""", line, re.IGNORECASE):
            yield from ((at, stop) for stop in range(at + 1, len(lines) + 1))
    tables = (at for at, line in enumerate(lines) if line.lstrip().startswith("["))
    top = list(enumerate(lines[: next(tables, len(lines))], 1))
    yield from ((after, after) for after, line in reversed(top) if re.match(rf"# ?{key} =(?! \[$)", line))
    yield from ((after, after) for after, line in reversed(top) if line.strip()[:1] not in ("", "#"))
    yield 0, 0
