"""Finding the installed libraries that draw with pygame, such as those for menus.

They are imported afresh for each playthrough, as the game's own files are, so that they keep nothing from the
last one. Their files that draw are rewritten too, so that their texts and sprites are in the frames.
"""

import re
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from balance.kinds.pygame.runtime import rewrite
from balance.kinds.pygame.runtime.source import Source
from balance.workspace.watching import unwatched

_IMPORTS_PYGAME = re.compile(rb"^(import|from) pygame\b", re.MULTILINE)
_DRAWS = re.compile(rb"blits?\(|\.render(_to)?\(|pygame\.draw\.|(image|surface)\w*\.(copy|fill)\(")
_NO_BLOCKS = rewrite.Hooks(marked=frozenset())
_packages: dict[str, bool] = {}  # whether each top-level module that has been imported is such a library


def draws_with_pygame(found: ModuleSpec) -> bool:
    """Return whether an installed module is part of a library of pure Python that is built on pygame."""
    package = found.name.partition(".")[0]
    if package == found.name and package not in _packages:
        is_excepted = package in sys.stdlib_module_names or package in ("pygame", "balance")
        _packages[package] = not is_excepted and bool(found.origin) and _is_built_on_pygame(found)
    return _packages.get(package, False)


def _is_built_on_pygame(found: ModuleSpec) -> bool:
    file = Path(found.origin or "")
    with unwatched:
        if not found.submodule_search_locations:
            return bool(_IMPORTS_PYGAME.search(file.read_bytes()))
        if not any(_IMPORTS_PYGAME.search(path.read_bytes()) for path in file.parent.glob("*.py")):
            return False
        # A compiled part cannot be imported twice.
        return not any(path.name.endswith(tuple(EXTENSION_SUFFIXES)) for path in file.parent.rglob("*"))


@cache
def code_of(name: str, file: str, is_rewritten: bool) -> CodeType:
    """Return the code of a library's module; if `is_rewritten`, with calls that record what it draws."""
    if is_rewritten and _DRAWS.search(Path(file).read_bytes()):
        return rewrite.compiled(Source(Path(file), f"{name.replace('.', '/')}.py"), _NO_BLOCKS)
    code = SourceFileLoader(name, file).get_code(name)
    assert code is not None
    return code


class Loader(SourceFileLoader):
    """A `SourceFileLoader` that executes a module by calling `run`, and still finds a package's data."""

    def __init__(self, name: str, path: str, run: Callable[[ModuleType], None]) -> None:
        super().__init__(name, path)
        self._run = run

    def exec_module(self, module: ModuleType) -> None:
        self._run(module)
