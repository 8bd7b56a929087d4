"""Base classes for games loaded from a user's files, such as Gymnasium envs and external programs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from balance.agents import bots
from balance.agents.agent import Agent
from balance.caveats import Caveat
from balance.errors import pick
from balance.game.protocol import Game, UserCode
from balance.params import Value, Values
from balance.workspace import Workspace

_PRESETS = ("easy", "normal", "hard")


@dataclass(frozen=True, kw_only=True)
class UserSource:
    """Where a user's game comes from."""

    reference: str  # as given to --game
    score: str | None  # as given to --score
    root: Path  # the folder that the spec's paths start from
    spec: Any  # the settings of its TOML file


@dataclass(frozen=True, kw_only=True, eq=False)
class UserGame(Game, UserCode):
    """A game loaded from a user's files. This object only describes it; its code runs in a child process."""

    workspace: Workspace
    source: UserSource
    overrides: Values = field(default_factory=dict)  # Normal's values where they are not the game's defaults
    score_is_chosen: bool = True

    @property
    def arguments(self) -> dict[str, str | None]:
        return {"game": self.source.reference, "score": self.source.score or None}

    @property
    def root(self) -> Path:
        return self.source.root

    @property
    def timeout(self) -> float:
        return self.source.spec.timeout

    @property
    def has_scripted_player(self) -> bool:
        return bool(self.source.spec.scripted)

    def scripted_agent(self) -> Agent:
        if not self.has_scripted_player:
            return super().scripted_agent()
        return bots.scripted(self.source.spec.scripted, self.root, self.workspace)

    def with_normal(self, values: Values) -> Self:
        """Return a copy of this game with `values` as its parameters' defaults (Normal difficulty)."""
        params = tuple(replace(p, default=values[p.name]) if p.name in values else p for p in self.params)
        return replace(self, params=params, overrides={**self.overrides, **values})

    def with_presets(self, rows: Mapping[str, Any], defaults: Mapping[str, Any]) -> Self:
        """Return a copy of this game with difficulty presets: `rows` maps easy, normal or hard to values.

        The parameters' defaults are updated with `defaults`, and then with the values for normal.
        """
        presets: dict[str, Any] = {
            pick("preset", name, _PRESETS): self.checked(row) for name, row in rows.items()
        }
        game = self.with_normal(self.checked(defaults) | presets.get("normal", {}))
        if presets:
            presets["normal"] = {name: game.param(name).default for row in presets.values() for name in row}
        return replace(game, presets={name: presets[name] for name in _PRESETS if name in presets})

    def read_back(self, env: Any, name: str) -> Value | None:
        return None

    def caveats(self, names: Iterable[str]) -> list[Caveat]:
        return []
