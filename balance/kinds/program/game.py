"""A program as a Game. It holds nothing that is running, so it can travel anywhere."""

import copy
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from balance.agents import bots
from balance.agents.agent import Agent
from balance.agents.policy import Policy
from balance.agents.search.policy import SearchPolicy
from balance.agents.search.records import Records
from balance.caveats import Caveat
from balance.errors import Failure, InputError
from balance.game import source_lines
from balance.game.episode import Episode
from balance.game.options import BAN, BanningEnv, BanParam
from balance.game.protocol import Game, OwnProcess, Searchable, UserCode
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
class ProgramGame(Game, UserCode, OwnProcess, Searchable):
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

    def search_policy(self, values: Values, records: Records, budget: int, horizon: int) -> Policy:
        if (key := repr((self.fingerprint, values))) not in _chance:
            with self.session(self.normal | dict(values)) as opened:
                _chance[key] = walks.follows_seed(opened)
        return SearchPolicy(partial(search.samplers, self, _chance[key]), records, budget, horizon)

    def search_method(self, values: Values) -> str:
        return ""

    def search_caveats(self, values: Values) -> list[Caveat]:
        replays = Caveat("search_replays", game=self.name, reason="it has no save and restore")
        sees = [Caveat("program_search_sees", game=self.name)] * self._call(self._search_sees, values)
        return sees + [replays] * ("save" not in self.described.features)

    def _search_sees(self, values: Values) -> bool:
        try:
            with self.session(self.normal | dict(values)) as opened:
                return walks.follows_seed(opened) and not walks.rolls_anew(opened)
        except Failure:  # which its episodes will show; but nothing has been ruled out
            return True
