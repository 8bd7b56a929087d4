"""Keeping what one episode leaves in the user's modules and files from reaching the next.

What has changed is put back. If that is impossible, or hidden state may have changed along with it, the
user's code is imported again.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from balance import usercode
from balance.isolation import child
from balance.isolation.leftovers import parts
from balance.isolation.leftovers.caches import caches
from balance.isolation.leftovers.state import Ownership, State, held_by
from balance.seeds import seed_globals
from balance.usercode import scopes
from balance.workspace import current

_LARGEST_PACKAGE = 300  # modules; a larger one is a framework that the game builds on


class ModuleSnapshot:
    """The state of the user's modules just after import, which `restore` brings back."""

    def __init__(self) -> None:
        self._state: State | None = None
        self._modules: list[ModuleType] = []
        self._modules_seen = self._caches_begun = self._resets = 0
        self.imports = 0  # how often the user's code has been imported again
        self._may_defer = self.was_late = False

    def restore(self, game_modules: Callable[[], list[ModuleType]] = list, files: bool = True) -> bool:
        """Undo any change to the user's and the game's modules, and return whether there was one.

        The first call only saves their state. Files that the game wrote are undone too, unless `files` is
        False.
        """
        if self._state is None:
            self._take(game_modules())
            return False
        if files:
            current.reset()
        has_written, self._resets = self.has_written, current.resets()
        changed = self._state.changed(self._may_defer)
        rebound = {name for part in changed if isinstance(part, parts.Namespace) for name in part.rebound()}
        stale = [cache for cache in caches if cache.is_stale(rebound if changed else None, self._may_defer)]
        self.was_late |= any(state.was_late for state in self._states())
        # An episode may have imported a module, and changed it before it could be seen.
        has_grown = len(sys.modules) != self._modules_seen
        is_known = not has_grown or set(_own_modules(game_modules())) == set(self._modules)
        self._modules_seen = len(sys.modules)
        can_put_back = is_known and (self._state.is_complete or not changed)
        if has_written and (self._state.holds_database or not self._state.is_complete):
            can_put_back = False  # an open file or database would go on with what was written
        if not (can_put_back and all(part.put_back() for part in changed) and all(c.clear() for c in stale)):
            with child.allowing(child.STARTING_SECONDS):
                homes = game_modules()
                caches.clear()
                if current.copy:
                    current.copy.restart()
                _import_anew(homes)
                self.imports += 1
                self._take(game_modules())
        del caches[self._caches_begun :]  # caches made within an episode die with it
        return bool(changed or stale or has_written)

    @property
    def has_written(self) -> bool:
        """Whether the game's files have been rolled back since the last call to `restore`."""
        return self._resets != current.resets()

    @contextmanager
    def deferring(self) -> Iterator[None]:
        """Within the block, save time by only occasionally checking large data that has never changed.

        Afterwards, `was_late` says whether a change was found too late, and may have affected other episodes.
        """
        for state in self._states():
            state.was_late = False
        self._may_defer, self.was_late = True, False
        try:
            yield
        finally:
            self._may_defer = False
        for state in self._states():
            if state.is_large:
                state.changed()
            self.was_late |= state.was_late

    @property
    def is_large(self) -> bool:
        """Whether checking the modules for changes is so slow that some checks may be postponed."""
        return any(state.is_large for state in self._states())

    def _states(self) -> list[State]:
        return list(filter(None, [self._state, *(cache.results for cache in caches)]))

    def watch_from_now(self) -> State:
        """Return the modules' present state, for comparing with later. Call `restore` once first."""
        assert self._state is not None
        state = State(self._state.ownership)
        state.watch_modules(self._modules)
        return state

    def _take(self, homes: list[ModuleType]) -> None:
        if current.copy:
            current.copy.settle()
        self._modules, self._resets = _own_modules(homes), current.resets()
        loaded = frozenset(module for module in list(sys.modules.values()) if type(module) is ModuleType)
        before = None
        if self._state:
            before = {part.pickled for part in self._state.parts if isinstance(part, parts.RandomState)}
        names = frozenset(module.__name__ for module in self._modules)
        self._state = state = State(Ownership(names, held_by(loaded - set(self._modules)), before))
        state.watch_modules(self._modules)
        state.watch_pygame("pygame.display")
        state.watch([result for cache in caches for result in cache.results_on_import])
        index = defaultdict(list)
        for namespace in (part for part in state.parts if isinstance(part, parts.Namespace)):
            for name, value in namespace.members.items():
                index[name].append(value)
        for cache in caches:
            cache.begin(state, index)
        self._modules_seen, self._caches_begun = len(sys.modules), len(caches)


def _own_modules(homes: list[ModuleType]) -> list[ModuleType]:
    package = [module for module in usercode.package_modules(homes) if module]
    package = [module for module in package if str(vars(module).get("__file__")).endswith(".py")]
    return list({*homes, *usercode.users_modules(), *(package if len(package) < _LARGEST_PACKAGE else ())})


def _import_anew(game_modules: list[ModuleType]) -> None:
    """Remove the user's modules and the game's packages from `sys.modules`, and import them again."""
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


SNAPSHOT = ModuleSnapshot()
