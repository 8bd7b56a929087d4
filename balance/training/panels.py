"""Choosing a panel: several good agents, of different seeds and methods, whose episodes are pooled."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Protocol

from balance import files
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, PANEL, Agent
from balance.agents.folder import Manifest
from balance.analysis import competence
from balance.errors import InputError
from balance.game.protocol import Game
from balance.training import edits, job
from balance.training.verdicts import is_shortfall

_MOST, _MOST_IN_SLOW_GAME = 8, 4


class Finder(Protocol):
    """The methods of `lookup.AgentFinder` that this module uses to locate and load stored agents."""

    @property
    def game(self) -> Game: ...
    def folder_of(self, agent: Agent) -> Path | None: ...
    def suits(self, manifest: Manifest) -> bool: ...
    def in_folder(self, path: Path, name: str, origin: str = "") -> Agent: ...


def combined(members: Sequence[Agent]) -> Agent:
    """Return one agent (a panel) that has each episode played by one of `members`, in rotation."""
    origin = f"{len(members)} agents who take turns: {', '.join(member.name for member in members)}"
    caveats = tuple(caveat for member in members for caveat in member.caveats)
    is_proven = all(member.is_proven for member in members)
    facts = {"algorithm": PANEL, "origin": origin, "source": PANEL, "trained_at": members[0].trained_at}
    return Agent(PANEL, "panel", members=tuple(members), caveats=caveats, is_proven=is_proven, **facts)  # type: ignore[arg-type]


def others(finder: Finder, agent: Agent) -> list[tuple[Agent, Manifest]]:
    """Return the stored agents besides `agent` that can play the game, one per method and training seed."""
    game, own = finder.game, finder.folder_of(agent)
    taken = {_kind(folder.read_manifest(own))} if own else set()
    found: list[tuple[Agent, Manifest]] = []
    for path in _folders(finder):
        with suppress(InputError):
            manifest = folder.read_manifest(path)
            if manifest.game == game.name and _kind(manifest) not in taken and finder.suits(manifest):
                names = {agent.name, *(other.name for other, _ in found)}
                other = finder.in_folder(path, _name(manifest, names), f"from {path}")
                if not {"other_rules", "trained_under_limits"} & {caveat.kind for caveat in other.caveats}:
                    found.append((edits.without_warning(other), manifest))
                    taken.add(_kind(manifest))
        if len(found) == 2 * _MOST:
            break
    return found


def members(finder: Finder, default: Agent) -> list[Agent]:
    """Return the agents whose episodes are to be pooled: those that score near the best.

    They are chosen from `default` and the game's other stored agents.
    """
    game, own = finder.game, finder.folder_of(default)
    if own is None or game.players > 1:
        return [default]
    first = folder.read_manifest(own)
    # Scores under other limits, or at other values, cannot be compared.
    trained_at = first.limits, first.changes
    found = others(finder, default)
    alike = [(agent, each) for agent, each in found if (each.limits, each.changes) == trained_at]
    if not alike:
        return [default]
    if (floor := edits.baseline_score(game, first, first.changes)) is None:
        floor = first.validation_score
    pairs = [(default, first), *alike]
    best = max(manifest.validation_score for _, manifest in pairs)
    near = [agent for agent, each in pairs if competence.is_near_best(each.validation_score, best, floor)]
    leader, *rest = near[: _MOST if game.is_fast else _MOST_IN_SLOW_GAME] or [default]
    # They score alike, so the first one's warning that it is weak speaks for all.
    return [leader, *(replace(each, caveats=tuple(filterfalse(is_shortfall, each.caveats))) for each in rest)]


def _folders(finder: Finder) -> Iterator[Path]:
    """Yield the folders in which the game's agents may be stored.

    The user's come first, newest first; then those shipped with balance; then each training's runners-up.
    """
    trained = job.AGENTS.glob(f"{glob.escape(files.safe_name(finder.game.name))}-*")
    latest_first = sorted(trained, key=lambda path: -path.stat().st_mtime_ns)
    yield from latest_first
    yield from (finder.game.folder / "agents" / name for name in ALGORITHMS)
    yield from (member for path in latest_first for member in sorted(path.glob(f"{job.PANEL}/*")))


def _kind(manifest: Manifest) -> tuple[str, int]:
    return manifest.candidate, manifest.seed


def _name(manifest: Manifest, taken: set[str]) -> str:
    seeded = f"{manifest.algorithm} seed {manifest.seed}"
    names = [manifest.algorithm, seeded, *(f"{seeded} ({number})" for number in range(2, len(taken) + 3))]
    return next(name for name in names if name not in taken)
