"""Turning the values of `--agent` into agents, by finding, loading or training them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from balance import files, progress, usercode
from balance.agents import bots, folder
from balance.agents.agent import ALGORITHMS, AUTO, BASELINES, PANEL, SEARCH, SOLVER, Agent, baseline
from balance.agents.folder import Manifest
from balance.agents.network import Network
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.errors import InputError, pick
from balance.evaluation import search_trial
from balance.game.protocol import Game, UserCode
from balance.params import Value, Values
from balance.players import limits
from balance.players.player import PERFECT, Player
from balance.spaces import Leaf
from balance.training import aim, edits, job, launch, panels, verdicts, zips
from balance.workspace import Workspace

_MAX_AGENTS, _MOST_TRIED = 100, 4
_USUAL = "ppo"  # what `auto` means where there is no race
_NAMES = (AUTO, *ALGORITHMS, *BASELINES, PANEL, SEARCH, SOLVER)


class _Untrained(NamedTuple):
    training: job.Job
    name: str  # of the agent that it will make


@dataclass(frozen=True)
class AgentFinder:
    """Turns names and paths, such as `ppo` or `bot.py:act`, into agents for one game.

    It looks for agents that suit the simulated `players` and the parameter values in `fixed`.
    """

    game: Game
    sampled: bool | None = None  # None: each agent acts in the way that it was measured to play better
    allow_pickle: bool = False
    players: Sequence[Player] = (PERFECT,)
    fixed: Values = field(default_factory=dict)
    minutes: float | None = None  # the time limit for an agent that must be trained
    workers: int | None = None
    is_limited: bool = False  # whether some limit is set or swept, beside the players' own
    axes: Mapping[str, Sequence[Value]] = field(default_factory=dict)  # the game's values that will be swept

    @cached_property
    def workspace(self) -> Workspace:
        """The private copy of the user's files in which bots run: the game's own, or else a new one."""
        return self.game.workspace or Workspace.of()

    def agents(self, names: Sequence[files.PathLike]) -> list[Agent]:
        """Return the agent for each name or path. A folder of agents stands for all of them.

        `auto` or an algorithm means the user's latest such agent, else the one shipped with balance, else a
        newly trained one. Stored agents that were trained with other parameter values or other human limits
        than this run's are passed over.
        """
        names = [member for name in names for member in members(name)]
        if not 1 <= len(names) <= _MAX_AGENTS:
            raise InputError(f"Give from 1 to {_MAX_AGENTS} agents, not {len(names)}.")
        # All are looked up first, so that a wrong name is refused before any training.
        found = [self._find(name) for name in names]
        agents = [each if isinstance(each, Agent) else self._train(*each) for each in found]
        if PANEL in (names := [str(name).strip().casefold() for name in names]):
            at = names.index(PANEL)
            agents[at : at + 1] = panels.members(self, agents[at])
        for agent in agents:
            if self.sampled and agent.kind in ("network", "pickled") and not agent.can_sample:
                warn(Caveat("cannot_sample", agent=agent.name))
        return _named_apart(list(map(self.as_asked, agents)))

    def as_asked(self, agent: Agent) -> Agent:
        """Return the agent set to sample its actions, or to take the likeliest, as the user asked.

        An agent may have a second network for playing with human reflexes. That is dropped if no player needs
        it.
        """
        if self.sampled is not None:
            is_proven = agent.is_proven and agent.sampled == (self.sampled and agent.can_sample)
            agent = replace(agent, sampled=self.sampled and agent.can_sample, is_proven=is_proven)
        has_limits = limits.is_limited(self.fixed) or any(player.limits for player in self.players)
        return agent if self.is_limited or has_limits else replace(agent, practised=None)

    def with_aim(self, agent: Agent) -> Agent:
        """Return the agent with its second network, for play with human reflexes, reloaded from disk.

        That network sees shifted observations (its "aim"), so that it keeps further from hazards.
        """
        path = self.folder_of(agent) if aim.shifts(self.game) else None
        return replace(agent, practised=self.in_folder(path, agent.name).practised) if path else agent

    def _train(self, new: job.Job, name: str) -> Agent:
        message = f"There is no {name} agent for {new.game.name} yet, so one is trained first."
        if new.start:
            message = "It is trained further, as a new agent."
        if new.is_timed:
            message += f" That takes up to {new.seconds / 60:g} minutes, which --minutes changes."
        progress.listener().say(message)
        launch.train_all([new], self.workers if new.is_timed else 1)
        return self.in_folder(new.folder, name, f"trained just now, {new.folder}")

    def folder_of(self, agent: Agent) -> Path | None:
        """Return the folder that a trained agent is stored in, or None for any other agent."""
        shipped = shipped_folder(self.game, agent.algorithm)
        path = shipped if agent.source == shipped.name else Path(agent.source)
        return path if agent.network and (path / folder.MANIFEST).is_file() else None

    def opponent(self, name: files.PathLike | None, default: Agent) -> Agent | None:
        """Return the opponent of that name, or `default` if none is named; None in a one-player game."""
        require_opposable(self.game, name)
        if name is None:
            return default if self.game.players > 1 else None
        if str(name).strip().casefold() == default.source == SEARCH:
            return default
        opponent, *others = self.agents([name])
        if others:
            raise InputError(f"{name} holds several agents. Give one of them as the opponent.")
        return opponent

    def _find(self, source: files.PathLike) -> Agent | _Untrained:
        """Return the agent that a name or path stands for, or the job that will train it."""
        game, text, path = self.game, str(source), Path(source).expanduser()
        if not (isinstance(source, str) and text.strip().casefold() in _NAMES):
            path = path.parent if path.name == folder.MANIFEST else path
            if text.strip() and path.is_dir():
                return self.in_folder(path, path.resolve().name, f"from {path}")
            if path.suffix.lower() == ".zip":
                agent = zips.load(path, game, self.fixed, self.allow_pickle, self.workspace)
                return replace(agent, source=text)
            if bots.is_reference(text):
                return replace(bots.load(*usercode.anchored(text), self.workspace), source=text)
            if len(path.parts) > 1:
                raise InputError(f"There is no agent folder {path}. Check the path.")
        also = ", an agent folder, an SB3 .zip, or bot.py:function"
        name = pick("agent", text, _NAMES, also)
        if name == SEARCH:
            return search_trial.agent(game, limits.of_game(self.fixed), self.axes)
        if name == SOLVER:
            from balance.evaluation import solver_trial  # late, since it imports SciPy's graphs

            return solver_trial.agent(game, limits.of_game(self.fixed), self.axes)
        if name in BASELINES:
            return game.scripted_agent() if name == "scripted" else baseline(name)
        return self._trained_or_new(AUTO if name == PANEL else name)

    def _trained_or_new(self, name: str) -> Agent | _Untrained:
        """Return the user's latest agent if it still plays well, else a shipped one, else one to train."""
        latest, algorithm = self._latest(name), _USUAL if name == AUTO else name
        if latest and not edits.has_lost_skill(latest):
            return edits.without_warning(latest)
        if not latest and shipped_folder(self.game, algorithm).is_dir():
            return _shipped_agent(self.game, algorithm)
        has_one_limited_player = len(self.players) == 1 and limits.is_limited(self.players[0].limits)
        player = self.players[0] if has_one_limited_player else PERFECT
        options = job.JobOptions(AUTO if algorithm == _USUAL else name, player=player, minutes=self.minutes)
        new = job.plan_by_default(self.game, options)
        if latest:
            progress.listener().say(f"The agent in {latest.source} has lost its skill on today's rules.")
            new = job.going_on(new, latest, folder.read_manifest(Path(latest.source)))
        return _Untrained(new, name if new.methods else algorithm)

    def _latest(self, name: str) -> Agent | None:
        """Return the user's most recently trained agent of that name, or None.

        If it plays badly since the game was edited, a recent one trained on the current rules is preferred.
        """
        agent = None
        for path, manifest in islice(self._stored(name), _MOST_TRIED):
            if agent and edits.since(self.game, path, manifest, self._trained_at(manifest)).differences != []:
                continue
            own_name = name if manifest.is_raced else manifest.algorithm
            agent = self.in_folder(path, own_name, f"your latest, {path}")
            if not edits.has_lost_skill(agent):
                break
        return agent

    def _trained_at(self, manifest: Manifest) -> Values:
        """Return the parameter values that this run sets and that the agent was also trained with."""
        changes = manifest.changes if self._learnt_at_these_values(manifest) else {}
        return {key: self.fixed[key] for key in changes if key in self.fixed}

    def _stored(self, name: str) -> Iterator[tuple[Path, Manifest]]:
        """Yield the folder and manifest of each suitable `name` agent that the user trained, latest first."""
        is_default = name in (AUTO, _USUAL)  # either also finds a race's winner, whatever its method
        names = (AUTO, _USUAL) if is_default else (name,)
        prefixes = tuple(f"{files.safe_name(self.game.name)}-{each}-" for each in names)
        manifests = job.AGENTS.glob(f"*/{folder.MANIFEST}")
        for path in sorted(manifests, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            try:
                manifest = folder.read_manifest(path.parent)
            except InputError as error:
                if path.parent.name.startswith(prefixes):
                    raise  # falling back to another agent would answer a question that was not asked
                warn(Caveat("agent_skipped", error=error))
                continue
            is_named = manifest.algorithm in names or (is_default and manifest.is_raced)
            if is_named and manifest.game == self.game.name and self.suits(manifest):
                yield path.parent, manifest

    def suits(self, manifest: Manifest) -> bool:
        """Return whether a stored agent's spaces, parameter values and human limits match this run's."""
        is_same = manifest.spaces in ("", str(self.game.spaces))
        return is_same and self._learnt_at_these_values(manifest) and self._suits_players(manifest)

    def _learnt_at_these_values(self, manifest: Manifest) -> bool:
        today = {param.name: param.default for param in self.game.params} | dict(self.fixed)
        return all(today.get(name) == value for name, value in manifest.changes.items())

    def _suits_players(self, manifest: Manifest) -> bool:
        return not manifest.limits or all(manifest.limits == who.limits for who in self.players)

    def in_folder(self, path: Path, name: str, origin: str = "") -> Agent:
        """Load the agent in a folder as `name`, with a warning attached if the game has since changed."""
        game, manifest = self.game, folder.read_manifest(path)
        if manifest.game != game.name and not isinstance(game, UserCode):  # whose file may have been renamed
            raise InputError(f"The agent in {path} plays {manifest.game}, not {game.name}. Choose another.")
        network = folder.read_network(path, manifest)
        reads_first = _reads_first_inputs(network, game)
        if not reads_first and (not _fits(network, game) or manifest.spaces not in ("", str(game.spaces))):
            before = manifest.spaces or f"observes {network.inputs} values"
            raise InputError(
                f"The agent in {path} was trained on other rules: it {before}, where {game.name} "
                f"{game.spaces}. Train it again."
            )
        trained_at = self._trained_at(manifest)
        edit = edits.since(game, path, manifest, trained_at)
        caveats = verdicts.shortfall(game, manifest, name) + verdicts.audits(manifest, name)
        if not self._suits_players(manifest):
            caveats.append(Caveat("trained_under_limits", agent=name, player=manifest.player))
        origin += f"; {manifest.candidate}, {manifest.steps:,} steps, seed {manifest.seed}"
        if manifest.limits:
            origin += f", under the limits of {manifest.player}"
        is_as_trained = edit.differences == [] and self._learnt_at_these_values(manifest)
        agent = Agent(
            name,
            "network",
            network,
            sampled=manifest.sampled,
            practised=aim.aimed(network, game, manifest.aim)
            if manifest.aim and aim.shifts(game)
            else folder.read_practised(path, manifest),
            aim=manifest.offsets,
            reads=tuple(range(network.inputs)) if reads_first else edit.reads,
            is_proven=verdicts.is_proven(manifest) and is_as_trained and not manifest.limits,
            disproof=verdicts.disproof(manifest, name) if is_as_trained else None,
            algorithm=manifest.algorithm,
            training_seed=manifest.seed,
            training=f"{manifest.job_digest} {manifest.candidate}",
            origin=origin,
            source=manifest.algorithm if path == shipped_folder(game, manifest.algorithm) else str(path),
            recipe=tuple(manifest.recipe.get("terms", {}).items()),
            trained_at=tuple(trained_at.items()),
            caveats=tuple(caveats),
        )
        if edit.differences == []:
            return agent
        return replace(agent, caveats=(edits.skill_caveat(game, agent, manifest, edit), *caveats))


def require_opposable(game: Game, opponent: files.PathLike | None) -> None:
    """Raise InputError if an opponent is named for a game that has none."""
    if opponent is not None and game.players == 1:
        raise InputError(f"{game.name} is for one player. Leave out --opponent.")


def members(source: files.PathLike) -> list[files.PathLike]:
    """Return the agent folders inside `source` if it is a folder of agents, and otherwise `[source]`."""
    path = Path(source).expanduser()
    is_name = isinstance(source, str) and source.strip().casefold() in ("", *_NAMES)
    if is_name or (path / folder.MANIFEST).exists() or (path / folder.LOG).exists():
        return [source]
    return [manifest.parent for manifest in sorted(path.glob(f"*/{folder.MANIFEST}"))] or [source]


def shipped_folder(game: Game, algorithm: str) -> Path:
    """Return where balance's pretrained agent for this game and algorithm would be. It may not exist."""
    return game.folder / "agents" / algorithm


@cache  # checking it against the rules takes as long as a small sweep, and neither can change while we run
def _shipped_agent(game: Game, algorithm: str) -> Agent:
    return AgentFinder(game).in_folder(shipped_folder(game, algorithm), algorithm, "shipped with balance")


def _fits(network: Network, game: Game) -> bool:
    needed = {encoder.leaf for encoder in network.encoders} or {Leaf((), "box", (network.inputs,))}
    outputs = network.decoder.outputs_for(game.spaces.action[0])
    return needed <= set(game.spaces.observation) and network.outputs == outputs


def _reads_first_inputs(network: Network, game: Game) -> bool:
    """Return whether a network was stored before more numbers were added to the end of the observation."""
    outputs = network.decoder.outputs_for(game.spaces.action[0])
    return (network.inputs, network.outputs) == (game.first_inputs, outputs)


def _named_apart(agents: list[Agent]) -> list[Agent]:
    for (source, _), count in Counter((agent.source, agent.name) for agent in agents).items():
        if count > 1:
            raise InputError(f"The agent {source} is listed twice. List it once.")
    uses = Counter(agent.name for agent in agents)
    return [replace(agent, name=agent.source) if uses[agent.name] > 1 else agent for agent in agents]
