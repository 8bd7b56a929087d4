"""Importing the user's code again, when its state cannot be put back."""

import sys
from pathlib import Path
from types import ModuleType

from balance import usercode
from balance.seeds import seed_globals
from balance.usercode import scopes


def import_anew(game_modules: list[ModuleType]) -> None:
    """Forget the user's modules and those of the game's packages, and import each again in its scope."""
    users = usercode.users_modules()
    modules = filter(None, [*usercode.package_modules(game_modules), *users])
    of_game = [module.__name__ for module in modules if sys.modules.get(module.__name__) is module]
    forgotten = {
        scope: _forget(scope, of_game if scope is scopes.GAME else list(scope.names))
        for scope in scopes.all_scopes()
    }
    usercode.forget_found()
    for scope, paths in forgotten.items():
        seed_globals(0)  # for each, so that what a bot draws on import does not depend on the others
        with scopes.within(scope):
            for name, path in paths.items():
                if name in sys.modules:
                    continue
                is_single_file = "." not in name and path.stem != "__init__" and usercode.is_users(str(path))
                if is_single_file:  # it may have been loaded by its path, under any name
                    usercode.run_file(path, name, scope)
                else:
                    scopes.import_in(scope, name)


def _forget(scope: scopes.Scope, names: list[str]) -> dict[str, Path]:
    with scopes.within(scope):
        files = {name: getattr(sys.modules.get(name), "__file__", None) or "" for name in names}
        paths = {name: Path(file) for name, file in files.items() if file.endswith(".py")}
        for name in paths:
            del sys.modules[name]
    return paths
