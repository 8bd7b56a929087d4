"""Importing the user's code anew."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

from balance import usercode
from balance.seeds import seed_globals


def import_anew(game_modules: list[ModuleType]) -> None:
    """Forget the user's modules and those of the game's packages, and import them again."""
    modules = filter(None, [*usercode.package_modules(game_modules), *usercode.users_modules()])
    files = {module.__name__: vars(module).get("__file__") or "" for module in modules}
    paths = {name: Path(at) for name, at in files.items() if at.endswith(".py") and name in sys.modules}
    for name in paths:
        del sys.modules[name]
    usercode.find_once.cache_clear()
    seed_globals(0)
    for name, path in paths.items():
        if name not in sys.modules:
            is_renamed = path.stem not in (name.rpartition(".")[2], "__init__")
            if is_renamed:
                usercode.import_file(path, afresh=True)
            else:
                importlib.import_module(name)
