"""Writing conditions for a game's TOML spec, such as `text("You win")` or `ran("lives = 0")`."""

import json
import re
from collections.abc import Iterator, Mapping

from balance.hosts.code import BlockFacts
from balance.understanding import words
from balance.understanding.outline import Outline

_LONGEST = 60  # characters of a message, or of code to quote


def quoted(text: str) -> str:
    """Return a text as a double-quoted string literal, for use in a condition."""
    return json.dumps(text.strip(), ensure_ascii=False)


def shows(text: str) -> str:
    """Return an expression that is true while the screen shows a text, whatever its numbers."""
    parts = [part.strip() for part in re.split(r"\d+|\{.*?\}|%\w|\n", text)]
    return f"text({quoted(max(parts, key=lambda part: (words.outcome(part) != '', len(part))))})"


def ran(outline: Outline, name: str) -> str:
    """Return a condition, such as `ran("lives = 0")`, that is true when the block of code `name` runs.

    If none of the block's statements is unique, the condition gives its file and line.
    """
    block = outline.facts[name]
    codes = [code for code in (block.header, *block.code) if 0 < len(code) <= _LONGEST]
    for code in sorted(codes, key=lambda code: not words.WIN_NAME(code)):
        if blocks_with(outline.facts, code) == [name]:
            return f"ran({quoted(code)})"
    return f"ran({quoted(f'{block.file}:{block.line}')})"


def blocks_with(facts: Mapping[str, BlockFacts], code: str) -> list[str]:
    """Return the names of the blocks that have `code` as a statement or as their `if` line.

    Spaces and the kind of quote mark are ignored.
    """
    wanted = _plain(code)
    return [
        name for name, block in facts.items() if wanted and wanted in map(_plain, (block.header, *block.code))
    ]


def _plain(code: str) -> str:
    """Return code without its spaces or final colon, and with one kind of quote mark."""
    return re.sub(r"\s|:\s*$", "", code.replace('"', "'"))


def announcements(outline: Outline, kind: str) -> Iterator[tuple[str, str]]:
    """Yield (code block's name, string) for each message in the source that announces `kind`, like `won`."""
    for name, block in outline.facts.items():
        for text in block.strings:
            is_name = re.search(r"\.\w{3}$|_|/|^[a-z]+[A-Z]\w*$", text) or (
                (text.isidentifier() or text.islower())
                and any(f"= {text!r}" in code or f"return {text!r}" in code for code in block.code)
            )
            is_message = (
                len(text) <= _LONGEST and not is_name and (" " in text.strip() or text != text.lower())
            )
            if is_message and words.outcome(text) == kind and outline.is_used(name):
                yield name, text
