"""A user's game as sweeps know it. It holds no code of the game's, so it can travel anywhere."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from balance.envs.own.spec import Source
from balance.params import Values
from balance.schema import GameInfo
from balance.spaces import Spaces

DEFAULT_MAX_STEPS = 10_000
TERMS = ("reward", "score", "alive")


@dataclass(frozen=True)
class Binding:
    """Where a parameter's value goes: one of `spec.PLACES`, and the dotted name or reference there."""

    place: str
    target: str
    mirror: str = ""  # an attribute that holds the value as the game took it
    caveat: str = ""  # why setting it may not reach everything that depends on it


@dataclass(frozen=True, kw_only=True, eq=False)
class OwnGame(GameInfo):
    source: Source
    bindings: Mapping[str, Binding]
    arguments: bytes  # pickled, since they may hold objects that only the game's process can import
    takes_render_mode: bool
    always: Values  # Normal's values where they are not the game's own defaults
    spaces: Spaces
    score_key: str
    score_is_chosen: bool
    step_seconds: float  # NaN where unknown
    code_digest: str
    session: str  # each load imports the game anew, in a process of that name

    @property
    def folder(self) -> Path:
        """Where its recipes and training settings are."""
        hosting = self.source.hosting
        return self.source.root / hosting.folder if hosting and hosting.folder else Path(__file__).parent

    @property
    def flags(self) -> list[str]:
        return [
            "--game",
            self.source.given,
            *(["--score", self.source.score] if self.source.score else []),
        ]

    @property
    def normal(self) -> dict[str, Any]:
        """Attributes that were only discovered are left out: most are the game's state."""
        declared = {
            *self.source.spec.params,
            *self.always,
            *(key for row in self.presets.values() for key in row),
        }
        chosen = [p for p in self.params if p.name in declared or self.bindings[p.name].place == "argument"]
        return {param.name: param.default for param in chosen}

    @property
    def behaviour_digest(self) -> str:
        wording = {"title", "score_unit", "timeout", "presets", "win_score"}
        spec = self.source.spec.model_dump(exclude=wording, exclude_defaults=True)
        facts = json.dumps([self.code_digest, spec, self.always, self.score_key], default=str)
        return hashlib.sha256(facts.encode()).hexdigest()[:16]

    @property
    def identity(self) -> str:
        """What a training or a study must find the same, to be resumed."""
        return f"version {self.version} {self.score_key}" if self.source.hosting else self.behaviour_digest

    def with_normal(self, values: Values, spaces: Spaces) -> "OwnGame":
        params = tuple(replace(p, default=values[p.name]) if p.name in values else p for p in self.params)
        return replace(self, params=params, always={**self.always, **values}, spaces=spaces)
