"""Answering questions about a pygame script from its syntax trees, such as which keys it handles."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

from balance.hosts.code import Code
from balance.hosts.expressions import UNREADABLE
from balance.hosts.numbers import Coverage, Number
from balance.kinds.pygame.code.facts import facts_of, key_names
from balance.kinds.pygame.code.ranking import ranked_numbers
from balance.kinds.pygame.code.settings import numbers_in_files
from balance.kinds.pygame.runtime.source import Block, Source, zeroed
from balance.kinds.pygame.runtime.zero import idioms
from balance.kinds.pygame.spec import Script
from balance.kinds.pygame.variables import PATH
from balance.workspace import current

# Code that knows keys by their text, and not as K_ constants.
_READS_KEYS_AS_TEXT = re.compile(r"\.unicode|key\.name|key_code|\bord\(|TEXTINPUT")
_NAMED_KEYS = ("left", "right", "up", "down", "space", "return")  # that such code may spell out
_READS_MOUSE = re.compile(
    r"MOUSEBUTTON|MOUSEMOTION|mouse\.get_(pos|pressed|rel|just)|on_mouse|pygame_(menu|gui|widgets)"
)
_READS_DRAGS = re.compile(r"MOUSEBUTTONUP|MOUSEMOTION|on_mouse_up|(?i:drag(?!on))")
_READS_BUTTONS = re.compile(r"BUTTON|mouse\.get_(pressed|just)|on_mouse_(down|up)|pygame_(menu|gui|widgets)")


class PythonCode(Code):
    """The Python files that a script has imported, and the data files that it has opened."""

    def __init__(self, script: Script) -> None:
        super().__init__()
        self._script = script
        self._sources: dict[str, Source] = {}
        self._blocks: dict[str, Block] = {}
        self._opened: set[str] = set()
        self._constants: dict[str, object] = {}  # each module's numeric constants, by `file:NAME`

    def note(self, run: Any) -> None:
        loaded = run.script.modules.sources
        self._opened |= current.required().opened
        for label in sorted(loaded.keys() - self._sources.keys()):
            self.files.append(label)
            self._sources[label] = loaded[label]
            self._blocks |= loaded[label].blocks
            self.blocks |= facts_of(loaded[label])

    def note_start(self, run: Any) -> None:
        modules = run.script.modules
        labels = {str(source.path): label for label, source in modules.sources.items()}
        for members in map(vars, modules.loaded.values()):
            label = labels.get(members.get("__file__", ""))
            for name, value in members.items():
                if name.isupper() and type(value) in (int, float):
                    self._constants[f"{label}:{name}"] = value

    def numbers(self, coverage: Coverage) -> list[Number]:
        """Return each number in the source and settings files, likeliest to affect difficulty first."""
        in_files = numbers_in_files(self._opened, self._script.root)
        return ranked_numbers(list(self._sources.values()), in_files, coverage, self._constants)

    def block_at(self, file: str, line: int) -> str | None:
        blocks = self._sources[file].blocks.values() if file in self._sources else ()
        around = (b for b in blocks if any(s.lineno <= line <= (s.end_lineno or 0) for s in b.statements))
        innermost = max(around, key=lambda block: block.statements[0].lineno, default=None)
        return innermost.name if innermost else None

    def strings(self) -> Iterable[str]:
        nodes = (node for source in self._sources.values() for node in ast.walk(source.tree))
        return [node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) is str]

    def keys(self) -> set[str]:
        words = {word for source in self._sources.values() for word in _key_words(source)}
        if any(idioms.imports_zero(source) or idioms.is_script(source) for source in self._sources.values()):
            words |= {word for source in self._sources.values() for word in idioms.key_words(source)}
        return key_names(words)

    @property
    def reads_mouse(self) -> bool:
        return any(_READS_MOUSE.search(source.text) for source in self._sources.values())

    @property
    def reads_buttons(self) -> bool:
        return any(_READS_BUTTONS.search(source.text) for source in self._sources.values())

    @property
    def reads_drags(self) -> bool:
        return any(_READS_DRAGS.search(source.text) for source in self._sources.values())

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
