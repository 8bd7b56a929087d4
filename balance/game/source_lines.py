"""Where a parameter's value is written in the user's files."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from balance import files

_NUMBER = r"[-+]?\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?"
_TABLE = re.compile(r"\s*\[+([^\]]+)\]")
_MAX_BYTES, _LONGEST_LINE = 10_000_000, 500


class SourceLine(NamedTuple):
    """A line of a user's file that holds a parameter's value, split into the value and the text around it."""

    file: str
    number: int
    before: str
    value: str
    after: str
    between: tuple[str, ...] = ()  # the texts that lead to each further copy of the value, before `after`

    @classmethod
    def at(cls, path: Path, lines: list[str], line: int, start: int, end_line: int, end: int) -> Self:
        """Build a `SourceLine` for the value at an `ast` node's position, whose columns count bytes."""
        first, last = lines[line - 1].encode(), lines[end_line - 1].encode()
        value = first[start:end] if line == end_line else first[start:] + b" ..."
        return cls(_label(path), line, first[:start].decode().lstrip(), value.decode(), last[end:].decode())

    @classmethod
    def within(cls, path: Path, text: str, start: int, end: int) -> Self:
        """Build a `SourceLine` for the value at `text[start:end]`, where `text` is the whole file."""
        before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
        return cls(_label(path), text.count("\n", 0, start) + 1, before.lstrip(), text[start:end], after)

    @classmethod
    def matched(cls, path: Path, number: int, match: re.Match[str]) -> Self:
        """Build a `SourceLine` from a regex match on line `number`, whose first group is the value."""
        before, after = match.string[: match.start(1)], match.string[match.end(1) :]
        return cls(_label(path), number, before.lstrip(), match[1], after)

    def with_value(self, value: str) -> str:
        """Return the line's text with another value."""
        return value.join([self.before, *self.between, self.after]).rstrip()


def one_a_line(lines: Iterable[SourceLine]) -> list[SourceLine]:
    """Join the copies of a value that share a line, as in `choice([-5, 5])`, so that one edit changes all."""
    joined: dict[tuple[str, int], SourceLine] = {}
    for line in sorted(lines, key=lambda line: (line.file, line.number, len(line.before))):
        if first := joined.get((line.file, line.number)):
            gap = first.after[: len(first.after) - len(line.value) - len(line.after)]
            line = first._replace(between=(*first.between, gap), after=line.after)
        joined[line.file, line.number] = line
    return list(joined.values())


def _label(path: Path) -> str:
    """Return the path relative to the current folder if it is inside that, and otherwise whole."""
    return os.path.relpath(path) if path.resolve().is_relative_to(Path.cwd().resolve()) else str(path)


def in_python(path: Path, text: str, name: str, value: object) -> list[SourceLine]:
    """Return the lines of Python that give `value` to a variable, attribute, argument or key `name`."""
    lines = text.split("\n")
    return [
        SourceLine.at(
            path, lines, node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0
        )
        for given_name, node in _assignments(ast.parse(text))
        if given_name == name and _literal(node) == value
    ]


def _literal(node: ast.expr) -> object:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _assignments(tree: ast.AST) -> Iterator[tuple[object, ast.expr]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                is_unpacked = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
                pairs = zip(target.elts, node.value.elts) if is_unpacked else [(target, node.value)]  # type: ignore[attr-defined]  # noqa: B905
                yield from ((getattr(to, "id", getattr(to, "attr", None)), part) for to, part in pairs)
        elif isinstance(node, ast.arguments):
            named = [*node.posonlyargs, *node.args][::-1]
            defaults = [*zip(named, node.defaults[::-1]), *zip(node.kwonlyargs, node.kw_defaults)]  # noqa: B905
            yield from ((argument.arg, default) for argument, default in defaults if default)
        elif isinstance(node, ast.keyword):
            yield node.arg, node.value
        elif isinstance(node, ast.Dict):
            items = zip(node.keys, node.values, strict=True)
            yield from ((_literal(key), item) for key, item in items if key)


def in_any_language(path: Path, name: str, preset: str, value: object) -> list[SourceLine]:
    """Return the lines of a source file that set parameter `name` to `value`, as in `name = 3`.

    Only lines for the difficulty `preset` count. A value belongs to Normal unless the word "easy" or "hard"
    comes before it on its line.
    """
    given = re.compile(
        rf"\b{re.escape(name)}\W{{1,12}}?(?:(?:new\W+)?default\W{{1,8}}?)?({_NUMBER})", re.IGNORECASE
    )
    found = []
    lines = path.read_text("utf-8", "replace").splitlines() if path.stat().st_size < _MAX_BYTES else []
    for number, line in enumerate(lines, 1):
        for match in given.finditer(line) if len(line) < _LONGEST_LINE else ():
            presets = ["normal", *re.findall(r"\b(easy|normal|hard)\b", line[: match.start()].casefold())]
            is_given = re.search(r"[:=,]", line[match.start() : match.start(1)])
            if is_given and presets[-1] == preset.casefold() and float(match[1].replace("_", "")) == value:
                found.append(SourceLine.matched(path, number, match))
    return found


def in_spec(reference: str, name: str, preset: str) -> list[SourceLine]:
    """Return the lines of a game's TOML file that set parameter `name` for a difficulty, such as Hard."""
    if not reference.lower().endswith(".toml"):
        return []
    path, table, found = Path(reference).expanduser(), "", []
    name, preset = re.escape(name), re.escape(preset)
    keys = [rf"presets\W+{preset}\W(.*\W)?{name}"]
    if preset == "Normal":
        keys += [rf"(args|options)\W(.*\W)?{name}", rf"params\W+{name}\W(.*\W)?default"]
    for number, line in enumerate(files.read_text(path, _MAX_BYTES).splitlines(), 1):
        table = heading[1] if (heading := _TABLE.match(line)) else table
        for value in re.finditer(rf"=\s*({_NUMBER})", line.partition("#")[0]):
            key = f"{table}.{line[: value.start()]}".strip(".\"' \t")
            if re.fullmatch("|".join(keys), key, re.IGNORECASE):
                found.append(SourceLine.matched(path, number, value))
    return found
