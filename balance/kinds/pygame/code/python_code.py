"""Answering questions about a pygame script from its syntax trees, such as which keys it handles."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

from balance.hosts.code import BlockFacts, Code, Coverage, Handler, Number
from balance.hosts.expressions import UNREADABLE
from balance.kinds.pygame.code.ranking import ranked_numbers
from balance.kinds.pygame.code.settings import numbers_in_files
from balance.kinds.pygame.runtime.source import Block, Function, Source, assignments, zeroed
from balance.kinds.pygame.spec import Script
from balance.kinds.pygame.variables import PATH
from balance.stand_ins.pygame_input import KEY_CODES
from balance.workspace import current

# Code that knows keys by their text, and not as K_ constants.
_READS_KEYS_AS_TEXT = re.compile(r"\.unicode|key\.name|key_code|\bord\(|TEXTINPUT")
_NAMED_KEYS = ("left", "right", "up", "down", "space", "return")  # that such code may spell out
_READS_MOUSE = re.compile(r"MOUSEBUTTON|MOUSEMOTION|mouse\.get_(pos|pressed|rel|just)")
_READS_BUTTONS = re.compile(r"BUTTON|mouse\.get_pressed")
_READS_POINTER = re.compile(r"get_pos\(|\b(e|ev|evt|event)\.pos\b|collidepoint")
_FIRST_NAME_OF = {code: name for name, code in reversed(KEY_CODES.items())}


class PythonCode(Code):
    """The Python files that a script has imported, and the data files that it has opened."""

    def __init__(self, script: Script) -> None:
        super().__init__()
        self._script = script
        self._sources: dict[str, Source] = {}
        self._blocks: dict[str, Block] = {}
        self._facts: dict[str, BlockFacts] = {}
        self._opened: set[str] = set()
        self._constants: dict[str, object] = {}  # each module's numeric constants, by `file:NAME`

    def note(self, run: Any) -> None:
        loaded = run.script.modules.sources
        self._opened |= current.required().opened
        for label in sorted(loaded.keys() - self._sources.keys()):
            self.files.append(label)
            self._sources[label] = loaded[label]
            self._blocks |= loaded[label].blocks
            self._facts |= {name: _facts_of(block) for name, block in loaded[label].blocks.items()}

    def note_start(self, run: Any) -> None:
        modules = run.script.modules
        labels = {str(source.path): label for label, source in modules.sources.items()}
        for members in map(vars, modules.loaded.values()):
            label = labels.get(members.get("__file__", ""))
            for name, value in members.items():
                if name.isupper() and type(value) in (int, float):
                    self._constants[f"{label}:{name}"] = value

    def numbers(self, coverage: Coverage) -> list[Number]:
        """Return each named number in the source and settings files, likeliest to affect difficulty first."""
        in_files = numbers_in_files(self._opened, self._script.root)
        return ranked_numbers(list(self._sources.values()), in_files, coverage, self._constants)

    def block(self, name: str) -> BlockFacts:
        return self._facts[name]

    @property
    def text(self) -> str:
        return "\n".join(source.text for source in self._sources.values())

    def strings(self) -> Iterable[str]:
        nodes = (node for source in self._sources.values() for node in ast.walk(source.tree))
        return [node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) is str]

    def keys(self) -> set[str]:
        words = {word for source in self._sources.values() for word in _key_words(source)}
        return {_FIRST_NAME_OF[KEY_CODES[word]] for word in words if word in KEY_CODES}

    @property
    def reads_mouse(self) -> bool:
        return bool(_READS_MOUSE.search(self.text))

    @property
    def reads_buttons(self) -> bool:
        return bool(_READS_BUTTONS.search(self.text))

    def reads_pointer(self, blocks: Iterable[str]) -> bool:
        statements = (statement for name in blocks for statement in self._blocks[name].statements)
        code_run = (part.test if isinstance(part, ast.If) else part for part in statements)
        return any(_READS_POINTER.search(ast.unparse(node)) for node in code_run)

    def handler(self, key: str, blocks: Iterable[str], setup: Iterable[str]) -> Handler:
        names_key = re.compile(rf"\bK_{key}\b|['\"]{key}['\"]", re.IGNORECASE)
        lines, statements = [], []
        for name in blocks:
            block, source = self._blocks[name], self._sources[name.rsplit(":", 2)[0]]
            conditions = list(_conditions(block))
            if any(names_key.search(ast.unparse(condition)) for condition in conditions):
                lines += source.lines[conditions[0].lineno - 1 : block.statements[-1].lineno]
                statements += [s for s in block.statements if not isinstance(s, ast.If | ast.For | ast.While)]
        calls = {ast.dump(statement) for statement in statements if _callee(statement)}
        in_setup = (statement for name in setup for statement in self._blocks[name].statements)
        return Handler(
            text="\n".join(lines),
            names=tuple(name for statement in statements for name in _names_set_or_called(statement)),
            subtracts=any(isinstance(getattr(statement, "op", None), ast.Sub) for statement in statements),
            repeats_setup=bool(calls) and not calls.isdisjoint(map(ast.dump, in_setup)),
        )

    def zeroing_blocks(self, run: Any, variable: str) -> list[str]:
        holder, _, name = variable.rpartition(".")
        classes, found = _own_classes(run, holder), []
        for block in self._blocks.values():
            scope = [definition.name for definition in block.scope]
            for target in zeroed(block.statements[0]):
                prefix, _, word = ast.unparse(target).rpartition(".")
                if word != name or _is_clamp(block, name):
                    continue
                if classes:
                    is_variable = bool(prefix) and (prefix != "self" or not classes.isdisjoint(scope))
                else:
                    is_variable = not prefix and (_is_global(block, name) or scope[-1] == holder)
                if is_variable:
                    found.append(block.name)
        return found


def _facts_of(block: Block) -> BlockFacts:
    return BlockFacts(
        place=block.place,
        statements=len(block.statements),
        lines=(getattr(block.owner, "end_lineno", 0) or 0) - block.statements[0].lineno,
        parent=block.parent.name if block.parent else None,
        is_function_body=isinstance(block.owner, Function),
        assigns=any(isinstance(statement, ast.Assign | ast.AnnAssign) for statement in block.statements),
    )


def _key_words(source: Source) -> Iterator[str]:
    reads_text = _READS_KEYS_AS_TEXT.search(source.text)
    for node in ast.walk(source.tree):
        name = getattr(node, "id", None) or getattr(node, "attr", "")
        if name.startswith("K_"):
            yield name.removeprefix("K_").lower()
        elif reads_text and isinstance(node, ast.Constant) and isinstance(node.value, str):
            word = "space" if node.value == " " else node.value.lower()
            if len(word) == 1 or word in _NAMED_KEYS:
                yield word


def _conditions(block: Block) -> Iterator[ast.expr | ast.pattern]:
    """Yield the `if` test or `case` pattern that guards a code block, and then that of its parent block."""
    for guarded in filter(None, (block, block.parent)):
        if isinstance(guarded.owner, ast.match_case):
            yield guarded.owner.pattern
        elif isinstance(guarded.owner, ast.If) and guarded.statements[0] in guarded.owner.body:
            yield guarded.owner.test


def _names_set_or_called(statement: ast.stmt) -> list[str]:
    targets = [target for target, _ in assignments(statement)]
    if isinstance(statement, ast.AugAssign):
        targets = [statement.target]
    elif not targets and (callee := _callee(statement)):
        targets = [callee]
    return [re.findall(r"\w+", ast.unparse(target))[-1] for target in targets]


def _callee(statement: ast.stmt) -> ast.expr | None:
    value = getattr(statement, "value", None)
    return value.func if isinstance(value, ast.Call) else None


def _own_classes(run: Any, path: str) -> set[str]:
    """Return the names of the script's own classes that the object at `path` is an instance of.

    `path` is a dotted name such as `game.player`. If it names a class, that class and its bases are used.
    """
    try:
        value = run.variables[path] if PATH.fullmatch(path) else None
    except UNREADABLE:
        return set()
    classes = (value if isinstance(value, type) else type(value)).__mro__
    return {cls.__name__ for cls in classes if cls.__module__ in run.script.modules.loaded}


def _is_clamp(block: Block, name: str) -> bool:
    """Return whether a code block is guarded by a test that the variable `name` is `< 0` or `<= 0`."""
    condition = ast.unparse(block.owner.test) if isinstance(block.owner, ast.If) else ""
    return f"{name} < 0" in condition or f"{name} <= 0" in condition


def _is_global(block: Block, name: str) -> bool:
    if not block.scope:
        return True
    declarations = (node for node in ast.walk(block.scope[-1]) if isinstance(node, ast.Global | ast.Nonlocal))
    return any(name in declaration.names for declaration in declarations)
