"""Finding a panel: competent agents of different seeds and methods, who stand in for a player together."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from balance import files
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, PANEL, Agent, baseline
from balance.agents.folder import Manifest
from balance.analysis import competence
from balance.errors import InputError
from balance.evaluation import yardsticks
from balance.evaluation.setup import Setup
from balance.seeds import validation_seeds
from balance.training import edits, job
from balance.training.verdicts import is_shortfall

if TYPE_CHECKING:
    from balance.training.lookup import AgentFinder

_MOST, _MOST_IN_SLOW_GAME = 8, 4
_RANDOM_EPISODES = 8


def combined(members: Sequence[Agent]) -> Agent:
    """One agent whose members take the seeds in turn."""
    origin = f"{len(members)} agents who take turns: {', '.join(member.name for member in members)}"
    caveats = tuple(caveat for member in members for caveat in member.caveats)
    is_proven = all(member.is_proven for member in members)
    facts = {"algorithm": PANEL, "origin": origin, "source": PANEL, "trained_at": members[0].trained_at}
    return Agent(PANEL, "panel", members=tuple(members), caveats=caveats, is_proven=is_proven, **facts)  # type: ignore[arg-type]


def others(finder: "AgentFinder", agent: Agent) -> list[tuple[Agent, Manifest]]:
    """Other agents that learnt today's rules, the user's and the shipped: one for each method and seed."""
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


def members(finder: "AgentFinder", default: Agent) -> list[Agent]:
    """Those of the default agent and the others that come near the best of them. There may be only one."""
    game, own = finder.game, finder.folder_of(default)
    if own is None or game.players > 1:
        return [default]
    first = folder.read_manifest(own)
    # Scores under other limits, or at other values, cannot be compared.
    alike = [
        pair
        for pair in others(finder, default)
        if (pair[1].limits, pair[1].changes) == (first.limits, first.changes)
    ]
    if not alike:
        return [default]
    if first.timed and first.timed.assessment:
        floor = first.timed.assessment.rival_score
    else:
        random = Setup(game, baseline("random"), game.max_steps)
        scores = yardsticks.scores_of(
            yardsticks.trial(random, first.changes, validation_seeds(_RANDOM_EPISODES))
        )
        floor = float(scores.mean()) if len(scores) else first.validation_score
    pairs = [(default, first), *alike]
    best = max(manifest.validation_score for _, manifest in pairs)
    near = [agent for agent, each in pairs if competence.is_near_best(each.validation_score, best, floor)]
    kept = near[: _MOST if game.is_fast else _MOST_IN_SLOW_GAME] or [default]
    # If they fall short, the first says so for all, since they score alike.
    return [
        kept[0],
        *(replace(each, caveats=tuple(filterfalse(is_shortfall, each.caveats))) for each in kept[1:]),
    ]


def _folders(finder: "AgentFinder") -> Iterator[Path]:
    """The user's agents, the latest first; then the shipped; then the runners-up of races."""
    trained = job.AGENTS.glob(f"{glob.escape(files.safe_name(finder.game.name))}-*")
    latest_first = sorted(trained, key=lambda path: -path.stat().st_mtime_ns)
    yield from latest_first
    yield from (finder.game.folder / "agents" / name for name in ALGORITHMS)
    yield from (member for path in latest_first for member in sorted(path.glob(f"{job.PANEL}/*")))


def _kind(manifest: Manifest) -> tuple[str, int]:
    return manifest.method, manifest.seed


def _name(manifest: Manifest, taken: set[str]) -> str:
    seeded = f"{manifest.algorithm} seed {manifest.seed}"
    names = [manifest.algorithm, seeded, *(f"{seeded} ({number})" for number in range(2, len(taken) + 3))]
    return next(name for name in names if name not in taken)
