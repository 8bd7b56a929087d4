"""From the names that a user gives to agents that are ready to play."""

import glob
import secrets
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from balance import files, progress, usercode
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, BASELINES, Agent, baseline
from balance.agents.network import Network
from balance.builtin.definition import Definition
from balance.errors import InputError, pick
from balance.evaluation import trace
from balance.evaluation.games import AnyGame
from balance.params import Values, show
from balance.players.player import PERFECT, Player
from balance.spaces import Leaf
from balance.training import external_agents, job, launch

MAX_AGENTS = 100


def resolve(
    game: AnyGame,
    names: Sequence[files.PathLike],
    sampled: bool = False,
    allow_pickle: bool = False,
    players: Sequence[Player] = (PERFECT,),
    held: Values | None = None,
    session: str | None = None,
) -> list[Agent]:
    """An algorithm's name means the user's latest such agent, else the shipped one, else a new one.

    An agent that learnt under limits is passed over, unless they are those of all the `players`;
    so is one that learnt at set values, unless those are `held`.
    A folder of agents stands for all of them.
    """
    names = [member for name in names for member in members(name)]
    if not 1 <= len(names) <= MAX_AGENTS:
        raise InputError(f"Give from 1 to {MAX_AGENTS} agents, not {len(names)}.")
    session = (session or secrets.token_hex(8)) if isinstance(game, Definition) else game.session
    found = [_find(game, name, allow_pickle, session, players, held or {}) for name in names]
    agents = [agent if isinstance(agent, Agent) else _train_now(agent) for agent in found]
    for agent in agents:
        if sampled and agent.network and not agent.can_sample:
            progress.listener().warn(
                f"The agent {agent.name} has no odds to sample from, so it plays deterministically."
            )
    return _named_apart([replace(agent, sampled=sampled and agent.can_sample) for agent in agents])


def opponent_of(
    game: AnyGame, name: files.PathLike | None, agents: Sequence[Agent], *options: Any
) -> Agent | None:
    """In a game for two, the one named, or else the first of `agents`. `options` are `resolve`'s."""
    require_opposable(game, name)
    if game.players == 1 or name is None:
        return agents[0] if game.players == 2 else None
    session = next((agent.code.session for agent in agents if agent.code), None)
    opponent, *others = resolve(game, [name], *options, session=session)  # type: ignore[misc]
    if others:
        raise InputError(f"{name} holds several agents. Give one of them as the opponent.")
    return opponent


def require_opposable(game: AnyGame, name: files.PathLike | None) -> None:
    if name is not None and game.players == 1:
        raise InputError(f"{game.name} is for one player. Leave out --opponent.")


def members(given: files.PathLike) -> list[files.PathLike]:
    path = Path(given).expanduser()
    is_name = isinstance(given, str) and given.strip().casefold() in ("", *ALGORITHMS, *BASELINES)
    if is_name or (path / folder.MANIFEST).exists() or (path / folder.LOG).exists():
        return [given]
    return [found.parent for found in sorted(path.glob(f"*/{folder.MANIFEST}"))] or [given]


def shipped_folder(game: AnyGame, algorithm: str) -> Path:
    return game.folder / "agents" / algorithm


def _find(
    game: AnyGame,
    given: files.PathLike,
    allow_pickle: bool,
    session: str,
    players: Sequence[Player],
    held: Values,
) -> Agent | job.Job:
    """An agent, or the job that will train one."""
    text, path = str(given), Path(given).expanduser()
    if not (isinstance(given, str) and text.strip().casefold() in (*ALGORITHMS, *BASELINES)):
        path = path.parent if path.name == folder.MANIFEST else path
        if text.strip() and path.is_dir():
            return from_folder(game, path, path.resolve().name, f"from {path}", players, held)
        if path.suffix.lower() == ".zip":
            return replace(external_agents.from_zip(game, path, allow_pickle, session), source=text)
        if external_agents.names_function(text):
            return replace(external_agents.from_function(*usercode.anchored(text), session), source=text)
        if len(path.parts) > 1:
            raise InputError(f"There is no agent folder {path}. Check the path.")
    name = pick(
        "agent", text, (*ALGORITHMS, *BASELINES), ", an agent folder, an SB3 .zip, or bot.py:function"
    )
    if name == "scripted" and not isinstance(game, Definition):
        if not game.source.spec.scripted:
            raise InputError(f"{game.name} has no scripted player. Give yours as --agent bot.py:function.")
        bot = external_agents.from_function(game.source.spec.scripted, game.source.root, session)
        return replace(bot, name=name, algorithm=name, source=name)
    if name in BASELINES:
        return baseline(name)
    if latest := _latest(game, name, players, held):
        return from_folder(game, latest, name, f"your latest, {latest}", players, held)
    if shipped_folder(game, name).is_dir():
        return from_folder(game, shipped_folder(game, name), name, "shipped with balance")
    return job.plan(game, name, player=players[0] if len(players) == 1 else PERFECT)


def _latest(game: AnyGame, algorithm: str, players: Sequence[Player], held: Values) -> Path | None:
    manifests = job.AGENTS.glob(f"*/{folder.MANIFEST}")
    for path in sorted(manifests, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        try:
            manifest = folder.read_manifest(path.parent)
        except InputError as error:
            if path.parent.name.startswith(f"{files.safe_name(game.name)}-{algorithm}-"):
                raise  # falling back to another agent would answer a question that was not asked
            progress.listener().warn(f"Passing over an agent. {error}")
            continue
        is_same = (manifest.game, manifest.algorithm) == (game.name, algorithm)
        is_same = is_same and manifest.spaces in ("", str(game.spaces)) and _is_at_home(game, manifest, held)
        if is_same and _suits(manifest, players):
            return path.parent
    return None


def peers(game: AnyGame, agent: Agent) -> list[Agent]:
    """Other agents that learnt today's Normal, the user's and the shipped, one per algorithm and seed."""
    own = sorted(
        job.AGENTS.glob(f"{glob.escape(files.safe_name(game.name))}-*"),
        key=lambda path: -path.stat().st_mtime_ns,
    )
    found = {(agent.algorithm, agent.training_seed): agent}
    for path in [*own, *(shipped_folder(game, name) for name in ALGORITHMS)]:
        with suppress(InputError):
            manifest = folder.read_manifest(path)
            if manifest.game == game.name and (manifest.algorithm, manifest.seed) not in found:
                is_known = any(algorithm == manifest.algorithm for algorithm, _ in found)
                other = from_folder(game, path, manifest.algorithm + f" seed {manifest.seed}" * is_known, "")
                found |= {} if other.warnings else {(manifest.algorithm, manifest.seed): other}
    return list(found.values())[1:]


def _is_at_home(game: AnyGame, manifest: folder.Manifest, held: Values) -> bool:
    today = {param.name: param.default for param in game.params} | dict(held)
    return all(today.get(name) == value for name, value in manifest.changes.items())


def _suits(manifest: folder.Manifest, players: Sequence[Player]) -> bool:
    return not manifest.limits or all(player.limits == manifest.limits for player in players)


def _train_now(new: job.Job) -> Agent:
    progress.listener().say(
        f"There is no {new.algorithm} agent for {new.game.name} yet, so one is trained first."
    )
    launch.train_all([new], workers=1)
    return from_folder(new.game, new.folder, new.algorithm, f"trained just now, {new.folder}")


def from_folder(
    game: AnyGame,
    path: Path,
    name: str,
    origin: str,
    players: Sequence[Player] = (PERFECT,),
    held: Values | None = None,
) -> Agent:
    manifest = folder.read_manifest(path)
    if manifest.game != game.name and isinstance(game, Definition):
        raise InputError(f"The agent in {path} plays {manifest.game}, not {game.name}. Choose another.")
    network = folder.read_network(path, manifest)
    if not _fits(network, game) or manifest.spaces not in ("", str(game.spaces)):
        before = manifest.spaces or f"observes {network.inputs} values"
        raise InputError(
            f"The agent in {path} was trained on other rules: it {before}, where {game.name} {game.spaces}. "
            "Train it again."
        )
    held = held or {}
    home = {
        name: held[name] for name in manifest.changes if name in held and _is_at_home(game, manifest, held)
    }
    difference = _rules_difference(game, path, manifest, home)
    warning = (
        f"The agent {name} was trained on other rules ({difference}). Its scores may show that mismatch and "
        f"not the game's difficulty. To train one on today's Normal: balance train {shlex.join(game.flags)}"
    )
    habits = (
        f"The agent {name} learnt under the limits of {manifest.player}, and may lean on them. "
        "As another player it can do worse for that reason alone."
    )
    return Agent(
        name,
        "network",
        network,
        algorithm=manifest.algorithm,
        training_seed=manifest.seed,
        origin=f"{origin}; {manifest.algorithm}, {manifest.steps:,} steps, seed {manifest.seed}"
        + (f", under the limits of {manifest.player}" if manifest.limits else ""),
        source=manifest.algorithm if path == shipped_folder(game, manifest.algorithm) else str(path),
        recipe=tuple(manifest.recipe.get("terms", {}).items()),
        home=tuple(home.items()),
        warnings=(warning,) * bool(difference) + (habits,) * (not _suits(manifest, players)),
    )


def _fits(network: Network, game: AnyGame) -> bool:
    needed = [encoder.leaf for encoder in network.encoders] or [Leaf((), "box", (network.inputs,))]
    return set(needed) <= set(game.spaces.observation) and network.outputs == network.decoder.outputs_for(
        game.spaces.action[0]
    )


def _rules_difference(game: AnyGame, path: Path, manifest: folder.Manifest, home: Values) -> str | None:
    if manifest.rules_version != game.version:
        return f"version {manifest.rules_version}, where today's is {game.version}"
    today = {param.name: param.default for param in game.params} | dict(home)
    changed = [
        f"{name} was {show(value)}, Normal is {show(today[name])}"
        for name, value in manifest.parameters.items()
        if today.get(name, value) != value
    ]
    if changed:
        return "; ".join(changed)
    try:
        holds = trace.still_holds(game, home, folder.read_tensors(path, folder.TRACE))
    except KeyError:
        raise folder.damaged(path, f"{folder.TRACE} is incomplete") from None
    return None if holds else "the games recorded when it was trained now play out differently"


def _named_apart(agents: list[Agent]) -> list[Agent]:
    for source, count in Counter((agent.source, agent.name) for agent in agents).items():
        if count > 1:
            raise InputError(f"The agent {source[0]} is listed twice. List it once.")
    uses = Counter(agent.name for agent in agents)
    return [replace(agent, name=agent.source) if uses[agent.name] > 1 else agent for agent in agents]
