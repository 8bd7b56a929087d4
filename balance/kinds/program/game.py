"""A program as a Game. It holds nothing that is running, so it can travel anywhere."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any

from balance.agents import bots
from balance.agents.agent import Agent
from balance.caveats import Caveat
from balance.errors import InputError
from balance.game import source_lines
from balance.game.episode import Episode
from balance.game.options import BAN, BanningEnv, BanParam
from balance.game.protocol import Game, OwnProcess, Restorable, UserCode
from balance.game.seats import SEAT, SeatedEnv
from balance.game.source_lines import SourceLine
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.kinds.program import conformance, init, search, session, walks
from balance.kinds.program.description import Description
from balance.kinds.program.envs import ProgramEnv, ProgramEpisode, ProgramMatch, SeatedProgramEpisode
from balance.kinds.program.session import Session
from balance.kinds.program.spec import Source
from balance.params import Value, Values
from balance.seeds import seed_globals
from balance.usercode import scopes
from balance.workspace import Workspace, mentions

_chance: dict[str, bool] = {}


@dataclass(frozen=True, kw_only=True, eq=False)
class ProgramGame(Game, UserCode, OwnProcess, Restorable):
    """Its programs are started by the child process, which also runs any bots."""

    workspace: Workspace
    source: Source
    described: Description
    asked_score: str | None  # as given to --score
    score_is_chosen: bool = True

    @property
    def arguments(self) -> dict[str, str | None]:
        return {"game": self.source.reference, "score": self.asked_score}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the game's files, its commands and Normal."""
        facts = self.source.digest, self.normal, self.score_key
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @cached_property
    def _spaces(self) -> tuple[Any, Any]:
        return self.described.spaces()

    def session(self, values: Values) -> AbstractContextManager[Session]:
        """A session at these values, of which the program is sent those that are its own."""
        own = {name: values[name] for name in self.described.params}
        return session.opened(self.source, self.described, own)

    @contextmanager
    def make(self, values: Values, render: bool = False) -> Iterator[Any]:
        values, banned = self.normal | dict(values), frozenset[int]()
        if BAN in values and isinstance(ban := self.param(BAN), BanParam):
            banned = ban.banned(values[BAN])
        spaces = self._spaces[0], copy.copy(self._spaces[1])  # each has a generator of its own, once seeded
        with self.session(values) as opened:
            if self.has_seats:
                seat = 1 if SEAT.name in self.described.params else int(values[SEAT.name])
                yield SeatedEnv(ProgramMatch(opened, spaces), seat, banned, self.actions)
            else:
                yield BanningEnv(ProgramEnv(opened, spaces), banned) if banned else ProgramEnv(opened, spaces)

    def begin(self, env: Any, seed: int, max_steps: int) -> Episode:
        return (SeatedProgramEpisode if self.has_seats else ProgramEpisode)(self, env, seed, max_steps)

    def restore(self, seed: int) -> bool:
        """Undo what bots have left, and what was written. The program's memory is for its `reset` to undo."""
        scopes.return_to_game()
        has_written = SNAPSHOT.has_written
        SNAPSHOT.restore(files=False)
        seed_globals(seed)
        return has_written

    def score_field(self, score: str | None) -> str:
        return "score"  # `--score` chose the `score_key` when the game was loaded

    def source_lines(self, name: str, preset: str) -> list[SourceLine]:
        value = self.presets.get(preset.casefold(), {}).get(name, self.param(name).default)
        code = [
            path
            for path in map(self.root.joinpath, self.source.digests)
            if path.name.endswith(mentions.CODE) and not init.is_library(path.name)
        ]
        in_code = [line for path in code for line in source_lines.in_any_language(path, name, preset, value)]
        return source_lines.in_spec(self.source.reference, name, preset) or in_code

    def scripted_agent(self) -> Agent:
        """The bot that the spec names."""
        if not self.source.spec.scripted:
            return super().scripted_agent()
        return bots.scripted(self.source.spec.scripted, self.root, self.workspace)

    def with_normal(self, values: Values) -> "ProgramGame":
        """This game with `values` as part of Normal."""
        params = (replace(each, default=values.get(each.name, each.default)) for each in self.params)
        return replace(self, params=tuple(params))

    @property
    def root(self) -> Path:
        return self.source.root

    def read_back(self, env: Any, name: str) -> Value | None:
        return None

    def caveats(self, names: Iterable[str]) -> list[Caveat]:
        return []

    def check(self) -> list[str]:
        return self._call(conformance.check, self)

    def _call(self, function: Any, *arguments: Any) -> Any:
        try:
            return child.call(self.workspace, function, *arguments)
        except child.Lost as lost:
            raise InputError(f"Playing {self.name} stopped: {lost}. Fix the program.") from None

    @property
    def why_replayed(self) -> str:
        return "" if "save" in self.described.features else "it has no save and restore"

    @contextmanager
    def saver(self, values: Values, random: Random) -> Iterator[Callable[[Any], search.Saved]]:
        with self.session(self.normal | dict(values)) as spare:
            if (key := repr((self.fingerprint, values))) not in _chance:
                _chance[key] = walks.follows_seed(spare)
            # Search proves wins only if nothing is drawn from `random`.
            yield partial(search.Saved, spare, random if _chance[key] else None)

    def shows_all(self, saved: Sequence[Any]) -> bool:
        return not self.why_replayed and search.shows_all(saved)
