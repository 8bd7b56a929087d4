"""One file of a script: its text, and its blocks, which are the runs of statements that execute together."""

import ast
import importlib.util
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from balance.workspace.storage import digest_of

Function = ast.FunctionDef | ast.AsyncFunctionDef
_JUMPS = (ast.Return, ast.Break, ast.Continue, ast.While)


@dataclass(frozen=True)
class Block:
    """A run of statements that execute together, named by the file, line and column of the first."""

    name: str
    statements: list[ast.stmt]
    scope: tuple[Function | ast.ClassDef, ...]  # the definitions that it is within, outermost first
    parent: "Block | None"  # which must have run, in the same call, for this one to
    owner: ast.AST  # the statement whose body it is part of

    @property
    def place(self) -> str:
        """Where these statements start, such as `game.py, line 12`."""
        return f"{self.name.rsplit(':', 2)[0]}, line {self.statements[0].lineno}"

    @property
    def function(self) -> str:
        """The dotted name of the function that contains these statements; empty at a module's top level."""
        return ".".join(definition.name for definition in self.scope)


class Source:
    """A Python file's text and syntax tree, as they were when this process first read it."""

    def __init__(self, path: Path, label: str) -> None:
        self.path = Path(os.path.normpath(path))
        self.label = label  # its path from the script's root
        self.text = importlib.util.decode_source(path.read_bytes())
        self.lines = self.text.split("\n")
        self.tree = self.parse()

    def parse(self) -> ast.Module:
        """Return a new syntax tree of the file, which the caller may change."""
        return ast.parse(self.text, self.path)

    def name_at(self, statement: ast.stmt) -> str:
        """Return a statement's position as `file:line:column`."""
        return f"{self.label}:{statement.lineno}:{statement.col_offset}"

    @cached_property
    def blocks(self) -> dict[str, Block]:
        """Every run of statements that execute together in this file, keyed by its `file:line:column`."""
        return {block.name: block for block in self._blocks_in(self.tree, (), None)}

    def _blocks_in(self, owner: ast.AST, scope: tuple, parent: Block | None) -> Iterator[Block]:
        if isinstance(owner, Function | ast.ClassDef):
            scope, parent = (*scope, owner), None
        for body in bodies(owner):
            block = parent
            for statements in _split(body):
                block = Block(self.name_at(statements[0]), statements, scope, block, owner)
                yield block
                for statement in statements:
                    yield from self._blocks_in(statement, scope, block)
        for clause in (*getattr(owner, "handlers", ()), *getattr(owner, "cases", ())):
            yield from self._blocks_in(clause, scope, parent)


@cache
def source_of(path: Path, label: str) -> Source:
    """Return a Python file as a `Source`, read only once in this process."""
    return Source(path, label)


@cache
def digests(root: Path, labels: tuple[str, ...]) -> dict[str, str]:
    """A digest of each of these files, as this process first read it."""
    return {label: digest_of(source_of(root / label, label).text.encode()) for label in labels}


def bodies(node: ast.AST) -> list[list[ast.stmt]]:
    """The lists of statements directly within a statement."""
    found = (getattr(node, field, None) for field in ("body", "orelse", "finalbody"))
    return [body for body in found if body and isinstance(body, list)]


def _split(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Split a list of statements into groups that always execute together.

    A new group starts after a possible jump, such as `return`, and at a reset, such as `score = 0`.
    """
    statements: list[ast.stmt] = []
    for statement in body:
        if statements and (zeroed(statement) or _may_jump(statements[-1])):
            yield statements
            statements = []
        if statements or not _is_preamble(statement):
            statements.append(statement)
    if statements:
        yield statements


def _is_preamble(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__")


def _may_jump(statement: ast.stmt) -> bool:
    is_definition = isinstance(statement, Function | ast.ClassDef)
    return not is_definition and any(isinstance(node, _JUMPS) for node in ast.walk(statement))


def assignments(statement: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yield (target, value) for each target of an assignment, including `a = b = 1` and `a, b = 1, 2`."""
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        for target in targets:
            value = statement.value
            if isinstance(target, ast.Tuple | ast.List) and isinstance(value, ast.Tuple | ast.List):
                yield from zip(target.elts, value.elts, strict=False)
            else:
                yield target, value


def zeroed(statement: ast.stmt) -> list[ast.expr]:
    """Return the targets that a statement sets to 0."""
    return [
        target
        for target, value in assignments(statement)
        if isinstance(value, ast.Constant) and type(value.value) in (int, float) and value.value == 0
    ]
