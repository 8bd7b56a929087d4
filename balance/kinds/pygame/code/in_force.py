"""Finding the numbers in a script that have no effect, because another value shadows or overwrites them."""

import ast
from collections.abc import Iterator
from typing import Any

from balance.hosts.numbers import Coverage
from balance.kinds.pygame.code.flow import Flow
from balance.kinds.pygame.code.numbers import Found
from balance.kinds.pygame.code.program import GLOBAL, Variable
from balance.kinds.pygame.runtime.rewrite import last_name
from balance.kinds.pygame.runtime.source import Function, Source, assignments, bodies


class Overrides:
    """Finds the assignments whose value is overridden before it is used. Doubtful cases are not reported."""

    def __init__(self, flow: Flow, coverage: Coverage) -> None:
        self._flow, self._program, self._coverage = flow, flow.program, coverage
        self._values: dict[Variable | None, list[tuple[ast.expr, ast.expr]]] = {}  # (target, value)
        self._targets: dict[ast.AST, list[ast.expr]] = {}
        for target, value in (pair for node in flow.program.nodes for pair in assignments(node)):
            self._values.setdefault(flow.program.variable(target), []).append((target, value))
            self._targets.setdefault(value, []).append(target)

    def among(self, settings: list[Found]) -> dict[ast.expr, ast.expr]:
        """Map the AST node of each overridden number in `settings` to the expression that overrides it."""
        return {each.node: other for each in settings if (other := self._of(each.node))}

    def _of(self, node: ast.expr) -> ast.expr | None:
        if isinstance(self._program.parents[node], ast.arguments):
            return self._passed_by_every_caller(node)
        match self._targets.get(node):
            case [ast.Name() | ast.Attribute(ast.Name("self")) as target] if (
                variable := self._program.variable(target)
            ):
                others = [
                    value
                    for other, value in self._values[variable]
                    if value is not node and ast.unparse(other) == ast.unparse(target)
                ]
                if others:
                    return (
                        self._set_again(node, variable, others)
                        or self._shadowed(node, variable, others)
                        or self._set_in_every_frame(node, variable, others)
                    )
        return None

    def _set_again(self, node: ast.expr, variable: Variable, others: list[ast.expr]) -> ast.expr | None:
        """Return the value that overwrites `node` later in the same body, with no read between; else None."""
        program, first = self._program, self._program.statement_of(node)
        body = next(body for body in bodies(program.parents[first]) if first in body)
        later = {self._program.statement_of(value): value for value in others}
        for statement in body[body.index(first) + 1 :]:
            for part in _run_at_once(statement):
                is_read = last_name(part) == variable[1] and isinstance(getattr(part, "ctx", 0), ast.Load)
                is_stepped = isinstance(part, ast.AugAssign) and last_name(part.target) == variable[1]
                may_leave = isinstance(part, ast.Return | ast.Break | ast.Continue | ast.Yield | ast.Await)
                may_read = isinstance(part, ast.Call) and program.callees(part)
                if is_read or is_stepped or may_leave or may_read or self._imported(part):
                    return None
            if statement in later:
                return later[statement]
        return None

    def _imported(self, node: ast.AST) -> list[Source]:
        """Return the script's own files that a statement imports, or imports from."""
        names = [alias.name for alias in getattr(node, "names", ()) if isinstance(alias, ast.alias)]
        parts = {part for name in (*names, getattr(node, "module", None) or "") for part in name.split(".")}
        sources = self._program.sources
        return [
            source
            for source in sources
            if source.label.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2] in parts
        ]

    def _shadowed(self, node: ast.expr, variable: Variable, others: list[ast.expr]) -> ast.expr | None:
        """If no file can read the value `node` of a global, return which of `others` is read instead."""
        program, name = self._program, variable[1]
        reads = program.mentions[name]
        is_renamed = any(
            isinstance(each, ast.alias) and each.name == name and each.asname for each in program.nodes
        )
        if variable[0] != GLOBAL or program.block_of(node).scope or is_renamed:
            return None
        if not all(isinstance(read, ast.Name) for read in reads):  # as `settings.SPEED`
            return None
        if self._program.statement_of(node) not in program.source_of(node).tree.body:
            return None
        readers = dict.fromkeys(
            program.source_of(read) for read in reads if program.variable(read) == variable
        )
        seen = [value for reader in readers for value in self._readable(reader, name, [node, *others])]
        return None if node in seen else next(iter(seen), None)

    def _readable(self, source: Source, name: str, values: list[ast.expr]) -> list[ast.expr]:
        """Return those of `values`, all assigned to the global `name`, that code in `source` may read."""
        program = self._program
        given = {self._program.statement_of(value): value for value in values}
        held: list[ast.expr] = []
        seen: list[ast.expr] = []
        for statement in source.tree.body:
            for part in _run_at_once(statement):
                if isinstance(part, ast.ImportFrom) and {"*", name} & {alias.name for alias in part.names}:
                    files = self._imported(part)
                    theirs = [value for value in values if program.source_of(value) in files]
                    if theirs and part is statement and not any(map(self._imports_names, files)):
                        held = theirs
                    elif files:  # it may pass on another file's
                        held = values
                elif (isinstance(part, ast.Call) and program.callees(part)) or part in program.mentions[name]:
                    seen += held
            held = [given[statement]] if statement in given else held
        return [*held, *seen] or values

    def _imports_names(self, source: Source) -> bool:
        imports = (node for node in ast.walk(source.tree) if isinstance(node, ast.ImportFrom))
        return any(self._imported(node) for node in imports)

    def _set_in_every_frame(
        self, node: ast.expr, variable: Variable, others: list[ast.expr]
    ) -> ast.expr | None:
        """Return the one of `others` that overwrites the starting value `node` in every frame; else None.

        A variable whose new value depends on its old one does not count as overwritten.
        """
        program, coverage = self._program, self._coverage
        block = program.block_of(node)
        if block.name not in coverage.started or block.name in coverage.steady:
            return None
        if any(isinstance(outer, ast.If | ast.While | ast.For) for outer in program.ancestors(node)):
            return None
        if isinstance(variable[0], ast.ClassDef) and block.function.rpartition(".")[2] != "__init__":
            return None
        if variable[0] == GLOBAL and block.scope and block.name in coverage.played:
            return None
        readers = {program.block_of(read).name for read in self._flow.reads(variable)}
        if (
            not readers
            or (readers & coverage.started.keys()) - coverage.steady
            or self._feeds_itself(variable)
        ):
            return None
        for value in others:
            where = program.block_of(value)
            is_same = program.source_of(value) is program.source_of(node)
            if isinstance(variable[0], ast.ClassDef):  # it must be set for every object of the class
                is_same = program.class_of(value) is program.class_of(node) and where.parent is None
            if is_same and where.name in coverage.steady:
                return value
        return None

    def _feeds_itself(self, variable: Variable) -> bool:
        """Return whether a variable may be copied back into itself, as by `rect.x = x` and `x = rect.x`."""
        seen, pending = set(), [variable]
        for steps in range(3):  # further than that, every variable of a game depends on every other
            uses = [self._flow.uses.of(read) for each in pending for read in self._flow.reads(each)]
            if steps:
                uses = [use for use in uses if not use.is_control and not use.comparison]
            pending = [each for use in uses for each in use.into if each not in seen]
            seen.update(pending)
        return any(name == variable[1] for _, name in seen)

    def _passed_by_every_caller(self, default: ast.expr) -> ast.expr | None:
        """If every caller overrides a parameter's `default`, return one caller's argument; else None."""
        program = self._program
        function, into = program.parents[program.parents[default]], self._flow.uses.of(default).into
        cls = program.parents[function]
        if not isinstance(function, Function) or function.decorator_list:
            return None
        name = cls.name if isinstance(cls, ast.ClassDef) and function.name == "__init__" else function.name
        passed: list[Any] = []
        for mention in program.mentions[name]:
            call = program.parents[mention]
            if not (isinstance(call, ast.Call) and call.func is mention):
                return None
            given = [
                each for each in (*call.args, *call.keywords) if into[0] in program.parameters(call, each)
            ]
            if not given or any(isinstance(each, ast.Starred) for each in call.args):
                return None
            passed.append(given[0].value if isinstance(given[0], ast.keyword) else given[0])
        return passed[0] if passed and "cls" not in program.mentions else None


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a statement's nodes, but for the bodies of the functions that it defines."""
    yield node
    for child in [node.args] if isinstance(node, Function) else ast.iter_child_nodes(node):
        yield from _run_at_once(child)
