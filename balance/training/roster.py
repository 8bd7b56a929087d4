"""From the names that a user gives to agents that are ready to play."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from balance import files, progress
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, BASELINES, Agent, baseline
from balance.builtin.game import Game
from balance.errors import InputError, pick
from balance.evaluation import trace
from balance.params import show
from balance.training import job, launch

MAX_AGENTS = 100


def resolve(game: Game, names: Sequence[files.PathLike], sampled: bool = False) -> list[Agent]:
    """An algorithm's name means the user's latest such agent, else the shipped one, else a new one."""
    if not 1 <= len(names) <= MAX_AGENTS:
        raise InputError(f"Give from 1 to {MAX_AGENTS} agents, not {len(names)}.")
    found = [_find(game, name) for name in names]
    agents = [agent if isinstance(agent, Agent) else _train_now(game, agent) for agent in found]
    agents = [replace(agent, sampled=sampled and agent.kind == "network") for agent in agents]
    return _named_apart(agents)


def shipped_folder(game: Game, algorithm: str) -> Path:
    return game.folder / "agents" / algorithm


def _find(game: Game, given: files.PathLike) -> Agent | str:
    """An agent, or the algorithm to train one with."""
    text, path = str(given), Path(given).expanduser()
    is_name = isinstance(given, str) and text.strip().casefold() in (*ALGORITHMS, *BASELINES)
    if not is_name and path.name == folder.MANIFEST:
        path = path.parent
    if not is_name and text.strip() and path.is_dir():
        return from_folder(game, path, path.resolve().name, f"from {path}")
    if not is_name and len(path.parts) > 1:
        raise InputError(f"There is no agent folder {path}. Check the path.")
    name = pick("agent", text, (*ALGORITHMS, *BASELINES), ", or an agent folder")
    if name in BASELINES:
        return baseline(name)
    if latest := _latest(game, name):
        return from_folder(game, latest, name, f"your latest, {latest}")
    if shipped_folder(game, name).is_dir():
        return from_folder(game, shipped_folder(game, name), name, "shipped with balance")
    return name


def _latest(game: Game, algorithm: str) -> Path | None:
    manifests = job.AGENTS.glob(f"*/{folder.MANIFEST}")
    for path in sorted(manifests, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        try:
            manifest = folder.read_manifest(path.parent)
        except InputError as error:
            if path.parent.name.startswith(f"{game.name}-{algorithm}-"):
                raise  # falling back to another agent would answer a question that was not asked
            progress.listener().warn(f"Passing over an agent. {error}")
            continue
        if (manifest.game, manifest.algorithm) == (game.name, algorithm):
            return path.parent
    return None


def _train_now(game: Game, algorithm: str) -> Agent:
    progress.listener().say(f"There is no {algorithm} agent for {game.name} yet, so one is trained first.")
    new = job.plan(game, algorithm)
    launch.train_all([new], workers=1)
    return from_folder(game, new.folder, algorithm, f"trained just now, {new.folder}")


def from_folder(game: Game, path: Path, name: str, origin: str) -> Agent:
    manifest = folder.read_manifest(path)
    if manifest.game != game.name:
        raise InputError(f"The agent in {path} plays {manifest.game}, not {game.name}. Choose another.")
    network = folder.read_network(path, manifest)
    if (network.inputs, network.outputs) != (game.observation_size, len(game.actions)):
        raise InputError(
            f"The agent in {path} was trained on other rules: it sees {network.inputs} values and has "
            f"{network.outputs} actions, where {game.name} now has {game.observation_size} and "
            f"{len(game.actions)}. Train it again."
        )
    difference = _rules_difference(game, path, manifest)
    warning = (
        f"The agent {name} was trained on other rules ({difference}). Its scores may show that mismatch "
        f"and not the game's difficulty. To train one on today's Normal: balance train --game {game.name}"
    )
    return Agent(
        name,
        "network",
        network,
        algorithm=manifest.algorithm,
        training_seed=manifest.seed,
        origin=f"{origin}; {manifest.algorithm}, {manifest.steps:,} steps, seed {manifest.seed}",
        source=manifest.algorithm if path == shipped_folder(game, manifest.algorithm) else str(path),
        warnings=(warning,) if difference else (),
    )


def _rules_difference(game: Game, path: Path, manifest: folder.Manifest) -> str | None:
    if manifest.rules_version != game.version:
        return f"version {manifest.rules_version}, where today's is {game.version}"
    changed = [
        f"{name} was {show(value)}, "
        + (f"Normal is {show(game.normal[name])}" if name in game.normal else "now gone")
        for name, value in manifest.parameters.items()
        if game.normal.get(name) != value
    ]
    if changed:
        return "; ".join(changed)
    try:
        holds = trace.still_holds(game, {}, folder.read_tensors(path, folder.TRACE))
    except KeyError:
        raise folder.damaged(path, f"{folder.TRACE} is incomplete") from None
    return None if holds else "the games recorded when it was trained now play out differently"


def _named_apart(agents: list[Agent]) -> list[Agent]:
    for (source, _), count in Counter((agent.source, agent.name) for agent in agents).items():
        if count > 1:
            raise InputError(f"The agent {source} is listed twice. List it once.")
    uses = Counter(agent.name for agent in agents)
    return [
        replace(agent, name=agent.source) if uses[agent.name] > 1 and Path(agent.source).is_dir() else agent
        for agent in agents
    ]
