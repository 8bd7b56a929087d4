"""Finding where a script names a number: in assignments, defaults, arguments and settings files."""

import ast
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from balance import usercode
from balance.hosts.numbers import Number
from balance.kinds.pygame.code.numbers import Found, literal_value
from balance.kinds.pygame.code.uses import defaults_of
from balance.kinds.pygame.runtime import settings_files
from balance.kinds.pygame.runtime.rewrite import place_of
from balance.kinds.pygame.runtime.source import Block, Function, Source, assignments
from balance.workspace import current, inside

DEFAULT_SUFFIX = ".default"  # of the long name of a parameter's default
Signatures = Mapping[str, list[str]]
_MOST_BYTES, _MOST_NUMBERS = 200_000, 300  # of a file; more is a map or an atlas of sprites


class _NamedValue(NamedTuple):
    name: str
    long_name: str
    node: ast.expr


def settings_in(sources: list[Source]) -> Iterator[Found]:
    """Yield each number that the source gives a name to, as in `SPEED = 5`.

    A computed constant, such as `GAP = HEIGHT / 4`, is yielded with the value None.
    """
    signatures = _signatures(sources)
    for source in sources:
        for block in source.blocks.values():
            for name, long_name, node in _named_values(block, signatures):
                value = literal_value(node)
                is_constant = name.isupper() and not block.scope
                is_literal = value is not None and (is_constant or type(value) is not bool)
                is_computed = value is None and isinstance(node, ast.BinOp | ast.Call | ast.Name)
                is_derived = is_constant and is_computed
                if is_literal or is_derived:
                    places = (place_of(source.label, node),)
                    number = Number(
                        name, value, places, source.label, node.lineno, block.name, long_name, is_derived
                    )
                    yield Found(number, node, (node,))


def _signatures(sources: list[Source]) -> Signatures:
    """Return the constructor parameters of each of the script's own classes, in order."""
    signatures = {}
    for node in (node for source in sources for node in ast.walk(source.tree)):
        if isinstance(node, ast.ClassDef):
            inits = [item for item in node.body if isinstance(item, Function) and item.name == "__init__"]
            fields = [ast.unparse(item.target) for item in node.body if isinstance(item, ast.AnnAssign)]
            signatures[node.name] = [arg.arg for arg in inits[0].args.args[1:]] if inits else fields
    return signatures


def _named_values(block: Block, signatures: Signatures) -> Iterator[_NamedValue]:
    for statement in block.statements:
        for target, value in assignments(statement):
            if name := _name_of(block, target):
                yield from _entries(name, _dotted(block.function, name.rpartition(".")[2]), value)
        if isinstance(statement, Function):
            yield from _defaults(block, statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
            yield from _constructor_arguments(block, statement, signatures)


def _entries(name: str, long_name: str, value: ast.expr) -> Iterator[_NamedValue]:
    """Yield an assigned expression with its name, splitting a dict or namespace into `name.key` entries."""
    if isinstance(value, ast.Dict):
        keys = [getattr(key, "value", None) for key in value.keys]
        pairs = list(zip(keys, value.values, strict=True))
    elif isinstance(value, ast.Call) and ast.unparse(value.func).endswith(("dict", "SimpleNamespace")):
        pairs = [(keyword.arg, keyword.value) for keyword in value.keywords]
    else:
        yield _NamedValue(name, long_name, value)
        return
    for key, item in pairs:
        if type(key) in (str, int) and re.fullmatch(r"\w+", str(key)):
            yield from _entries(f"{name}.{key}", f"{long_name}.{key}", item)


def _defaults(block: Block, function: Function) -> Iterator[_NamedValue]:
    owner = block.function if function.name == "__init__" else f"{block.function}.{function.name}"
    for parameter, default in defaults_of(function.args):
        name = _dotted(owner, parameter.arg)
        yield _NamedValue(name, name + DEFAULT_SUFFIX, default)


def _constructor_arguments(
    block: Block, statement: ast.stmt, signatures: Signatures
) -> Iterator[_NamedValue]:
    for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
        callee = ast.unparse(call.func).rpartition(".")[2]
        if callee in signatures:
            by_position = zip(signatures[callee], call.args, strict=False)
            by_keyword = ((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg)
            for parameter, value in (*by_position, *by_keyword):
                name = f"{callee}.{parameter}"
                yield _NamedValue(name, _dotted(block.function, name), value)


def _name_of(block: Block, target: ast.expr) -> str | None:
    """An assignment's target as `Class.name` or `function.name`; None unless it is a plain dotted name."""
    text = ast.unparse(target)
    if not re.fullmatch(r"\w+(\.\w+)*", text):
        return None
    if not block.scope:
        return text
    classes = [definition.name for definition in block.scope if isinstance(definition, ast.ClassDef)]
    first, _, rest = text.partition(".")
    if first in ("self", "cls") and classes:
        return f"{classes[-1]}.{rest}"
    innermost = block.scope[-1]
    is_global = any(first in node.names for node in ast.walk(innermost) if isinstance(node, ast.Global))
    is_class_attribute = bool(rest) and first[0].isupper()
    if is_global or is_class_attribute:
        return text
    return f"{innermost.name if isinstance(innermost, ast.ClassDef) else block.function}.{text}"


def _dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}".lstrip(".")


def numbers_in_files(opened: set[str], root: Path) -> Iterator[Number]:
    """Yield the numbers in the JSON, TOML and YAML files that the game opened, except its saved games.

    Each is named by its file and keys, such as `config.player.speed`.
    """
    read = sorted(filter(settings_files.is_settings_file, opened - current.required().saves))
    for path in (inside(Path(name)) for name in read):
        if usercode.is_users(str(path)) and path.is_file() and path.stat().st_size <= _MOST_BYTES:
            with suppress(ValueError, RecursionError):  # it is not what its name says
                yield from itertools.islice(_numbers_in(path, root), _MOST_NUMBERS)


def _numbers_in(path: Path, root: Path) -> Iterator[Number]:
    text, label, position = path.read_text("utf-8-sig"), Path(os.path.relpath(path, root)).as_posix(), 0
    for keys, value in settings_files.numbers_in(text, path.suffix):
        name = re.sub(r"[^\w.]", "_", ".".join([path.stem, *keys]))
        if mention := re.compile(rf"(?<!\w){re.escape(keys[-1])}\W?\s*[:=]").search(text, position):
            position = mention.end()  # the numbers come in the order of the text
        line = text.count("\n", 0, position) + 1
        yield Number(name, value, (settings_files.place_of(label, keys),), label, line, long_name=name)
