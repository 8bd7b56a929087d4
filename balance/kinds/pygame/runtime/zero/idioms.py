"""Recognising a Pygame Zero script, and the keys that it mentions, from its source."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from balance.kinds.pygame.runtime.source import Source

_IMPORT = re.compile(r"^\s*(from|import)\b[^#\n]*\bpgz(ero|run)\b", re.MULTILINE)
_OWN_LOOP = re.compile(r"display\.(flip|update)\(")
_CALLBACK = re.compile(r"draw|update|on_(key|mouse)_\w+")
_BUILT_INS = {"screen", "Actor", "keyboard", "keys", "animate", "clock", "images", "sounds"}


def imports_zero(source: Source) -> bool:
    """Return whether a file imports Pygame Zero by name."""
    return bool(_IMPORT.search(source.text))


@cache
def is_script(source: Source) -> bool:
    """Return whether a file is written to be run by Pygame Zero, which needs no import."""
    functions = (node.name for node in source.tree.body if isinstance(node, ast.FunctionDef))
    if not any(map(_CALLBACK.fullmatch, functions)) or _OWN_LOOP.search(source.text):
        return False
    used, bound = set[str](), set[str]()
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name)
    return imports_zero(source) or bool(used & _BUILT_INS - bound)


def key_words(source: Source) -> Iterator[str]:
    """Yield what may be a key's name in each `keyboard.left`, `keyboard["left"]` or `keys.LEFT` of a file."""
    for node in ast.walk(source.tree):
        if not isinstance(node, ast.Attribute | ast.Subscript):
            continue
        holder = getattr(node.value, "id", None) or getattr(node.value, "attr", "")
        if isinstance(node, ast.Attribute) and (holder == "keyboard" or node.attr.isupper()):
            if holder in ("keyboard", "keys", "key"):  # a member of `keys` leads to the others
                yield node.attr.lower().removeprefix("k_")
        elif (
            holder == "keyboard" and isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)
        ):
            yield str(node.slice.value).lower().removeprefix("k_")
