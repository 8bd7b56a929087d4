"""The `Game` class for a game in any language, which runs as an external program."""

import copy
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from random import Random
from typing import Any

from balance.errors import InputError
from balance.game import source_lines
from balance.game.episode import Episode
from balance.game.protocol import OwnProcess, Restorable
from balance.game.source_lines import SourceLine
from balance.game.user_game import UserGame
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.kinds.program import conformance, init, search, session, walks
from balance.kinds.program.description import Description
from balance.kinds.program.envs import ProgramEnv, ProgramEpisode, ProgramMatch, SeatedProgramEpisode
from balance.kinds.program.session import Session
from balance.kinds.program.spec import Source
from balance.params import Values
from balance.seeds import seed_globals
from balance.usercode import scopes
from balance.workspace import mentions

_has_chance: dict[str, bool] = {}  # by game and values


@dataclass(frozen=True, kw_only=True, eq=False)
class ProgramGame(UserGame, OwnProcess, Restorable):
    """A game in any language, which runs as an external program."""

    source: Source
    described: Description

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the game's files, run and build commands, default parameters and choice of score."""
        facts = self.source.digest, self.normal, self.score.key
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @cached_property
    def _spaces(self) -> tuple[Any, Any]:
        return self.described.spaces()

    def _session(self, changes: Values) -> AbstractContextManager[Session]:
        return session.opened(self.source, self.described, self._for_program(changes))

    def _for_program(self, changes: Values) -> Values:
        """Return the parameter values to send to the program: its defaults, overridden by `changes`."""
        values = self.normal | dict(changes)
        return {name: values[name] for name in self.described.params}

    @contextmanager
    def make(self, values: Values, render: bool = False) -> Iterator[Any]:
        spaces = self._spaces[0], copy.copy(self._spaces[1])  # each has a generator of its own, once seeded
        with self._session(values) as opened:
            yield self.agents_env((ProgramEnv if self.players == 1 else ProgramMatch)(opened, spaces), values)

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        return (ProgramEpisode if self.players == 1 else SeatedProgramEpisode)(self, env, seed, max_steps)

    def restore(self, seed: int) -> bool:
        """Before an episode, reset the state of Python bots' modules and seed the global generators.

        Returns whether an earlier episode wrote files. The program must clear its own memory on `reset`.
        """
        scopes.return_to_game()
        has_written = SNAPSHOT.has_written
        SNAPSHOT.restore(files=False)
        seed_globals(seed)
        return has_written

    def source_lines(self, name: str, preset: str) -> list[SourceLine]:
        value = self.presets.get(preset.casefold(), {}).get(name, self.param(name).default)
        paths = map(self.root.joinpath, self.source.digests)
        code = [at for at in paths if at.name.endswith(mentions.CODE) and not init.is_library(at.name)]
        in_code = [line for path in code for line in source_lines.in_any_language(path, name, preset, value)]
        return source_lines.in_spec(self.source.reference, name, preset) or in_code

    def check(self) -> list[str]:
        normal, presets = self._for_program({}), list(map(self._for_program, self.presets.values()))
        checks = conformance.Checks(self.source, self.described, self.max_steps, normal, presets or [normal])
        try:
            return child.call(self.workspace, checks.run)
        except child.Lost as lost:
            raise InputError(f"Playing {self.name} stopped: {lost}. Fix the program.") from None

    @property
    def why_replayed(self) -> str:
        return "" if "save" in self.described.features else "it has no save and restore"

    @contextmanager
    def saver(self, values: Values, random: Random) -> Iterator[Callable[[Any], search.Saved]]:
        with self._session(values) as spare:
            if (key := repr((self.fingerprint, values))) not in _has_chance:
                _has_chance[key] = walks.follows_seed(spare)
            # Search proves wins only if nothing is drawn from `random`.
            yield partial(search.Saved, spare, random if _has_chance[key] else None)

    def shows_all(self, saved: Sequence[Any]) -> bool:
        return not self.why_replayed and search.shows_all(saved)
