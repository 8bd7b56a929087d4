"""From the names that a user gives to agents that are ready to play."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from balance import files, progress, usercode
from balance.agents import bots, folder
from balance.agents.agent import ALGORITHMS, BASELINES, PANEL, SEARCH, SOLVER, Agent, baseline
from balance.agents.folder import Manifest
from balance.agents.network import Network
from balance.caveats import Caveat
from balance.caveats.wording import warn
from balance.command_line import command_line
from balance.errors import InputError, pick
from balance.evaluation.search import solver_trial, trial
from balance.game.protocol import Game, UserCode
from balance.params import Value, Values
from balance.players import limits
from balance.players.player import PERFECT, Player, as_at_first
from balance.spaces import Leaf
from balance.training import aim, edits, job, launch, panels, verdicts, zips
from balance.workspace import Workspace

_MAX_AGENTS, _MOST_TRIED = 100, 4
_NAMES = (*ALGORITHMS, *BASELINES, PANEL, SEARCH, SOLVER)


@dataclass(frozen=True)
class AgentFinder:
    """Finds agents for a game that is to be played by `players`, at the `fixed` values."""

    game: Game
    sampled: bool | None = None  # None: as each was measured to play better
    allow_pickle: bool = False
    players: Sequence[Player] = (PERFECT,)
    fixed: Values = field(default_factory=dict)
    minutes: float | None = None  # for any that must be trained
    workers: int | None = None
    is_limited: bool = False  # whether some limit is set or swept, beside the players' own
    axes: Mapping[str, Sequence[Value]] = field(default_factory=dict)  # the game's values that will be swept

    @cached_property
    def workspace(self) -> Workspace:
        """The one for agents' code."""
        return self.game.workspace or Workspace.of()

    def agents(self, names: Sequence[files.PathLike]) -> list[Agent]:
        """The agent of each name. A folder of agents stands for all of them.

        An algorithm's name means the user's latest such agent, else the shipped one, else a new one. One that
        learnt under other limits than the players', or at other values than the fixed ones, is passed over.
        """
        names = [member for name in names for member in members(name)]
        if not 1 <= len(names) <= _MAX_AGENTS:
            raise InputError(f"Give from 1 to {_MAX_AGENTS} agents, not {len(names)}.")
        # All are looked up first, so that a wrong name is refused before any training.
        agents_or_jobs = [self._find(name) for name in names]
        agents = [self._train(entry) if isinstance(entry, job.Job) else entry for entry in agents_or_jobs]
        if PANEL in (names := [str(name).strip().casefold() for name in names]):
            at = names.index(PANEL)
            agents[at : at + 1] = panels.members(self, agents[at])
        for agent in agents:
            if self.sampled and agent.kind in ("network", "pickled") and not agent.can_sample:
                warn(Caveat("cannot_sample", agent=agent.name))
        return _named_apart(list(map(self.as_asked, agents)))

    def as_asked(self, agent: Agent) -> Agent:
        """With the kind of actions that was asked for, and with its aim only if that has a part to play."""
        if self.sampled is not None:
            is_proven = agent.is_proven and agent.sampled == (self.sampled and agent.can_sample)
            agent = replace(agent, sampled=self.sampled and agent.can_sample, is_proven=is_proven)
        plain = replace(agent, practised=None)
        # A player that was fitted with an agent which did not aim has that agent's habits in its limits.
        fits = [player.calibration.agent_digest for player in self.players if player.calibration]
        is_limited = (
            self.is_limited or limits.is_limited(self.fixed) or any(player.limits for player in self.players)
        )
        return agent if is_limited and plain.digest not in fits else plain

    def with_aim(self, agent: Agent) -> Agent:
        """An agent that was found for the perfect player, as it plays under limits."""
        path = self.folder_of(agent) if self.game.aim else None
        return replace(agent, practised=self.in_folder(path, agent.name).practised) if path else agent

    def _train(self, new: job.Job) -> Agent:
        time = f" That takes up to {new.seconds / 60:g} minutes, which --minutes changes." * new.is_timed
        first = f"There is no {new.algorithm} agent for {new.game.name} yet, so one is trained first."
        progress.listener().say(("It is trained further, as a new agent." if new.start else first) + time)
        launch.train_all([new], self.workers if new.is_timed else 1)
        return self.in_folder(new.folder, new.algorithm, f"trained just now, {new.folder}")

    def folder_of(self, agent: Agent) -> Path | None:
        """Where an agent that `train` made is kept."""
        shipped = shipped_folder(self.game, agent.algorithm)
        path = shipped if agent.source == shipped.name else Path(agent.source)
        return path if agent.network and (path / folder.MANIFEST).is_file() else None

    def opponent(self, name: files.PathLike | None, default: Agent) -> Agent | None:
        """In a game for several, the agent of that name, or else `default`; otherwise None."""
        require_opposable(self.game, name)
        if name is None:
            return default if self.game.players > 1 else None
        if str(name).strip().casefold() == default.source == SEARCH:
            return default
        opponent, *others = self.agents([name])
        if others:
            raise InputError(f"{name} holds several agents. Give one of them as the opponent.")
        return opponent

    def _find(self, source: files.PathLike) -> Agent | job.Job:
        """An agent, or the job that will train one."""
        game, text, path = self.game, str(source), Path(source).expanduser()
        if not (isinstance(source, str) and text.strip().casefold() in _NAMES):
            path = path.parent if path.name == folder.MANIFEST else path
            if text.strip() and path.is_dir():
                return self.in_folder(path, path.resolve().name, f"from {path}")
            if path.suffix.lower() == ".zip":
                return replace(
                    zips.load(path, game, self.fixed, self.allow_pickle, self.workspace), source=text
                )
            if bots.is_reference(text):
                return replace(bots.load(*usercode.anchored(text), self.workspace), source=text)
            if len(path.parts) > 1:
                raise InputError(f"There is no agent folder {path}. Check the path.")
        also = ", an agent folder, an SB3 .zip, or bot.py:function"
        name = pick("agent", text, _NAMES, also).replace(PANEL, ALGORITHMS[0])
        if name == SEARCH:
            return trial.agent(game, limits.of_game(self.fixed), self.axes)
        if name == SOLVER:
            return solver_trial.agent(game, limits.of_game(self.fixed), self.axes)
        if name in BASELINES:
            return game.scripted_agent() if name == "scripted" else baseline(name)
        latest = self._latest(name)
        if latest and not edits.has_lost_skill(latest):
            return edits.without_warning(latest)
        if not latest and shipped_folder(game, name).is_dir():
            return _shipped_agent(game, name)
        player = (
            PERFECT if self.players[1:] or not limits.is_limited(self.players[0].limits) else self.players[0]
        )
        request = job.TrainRequest(
            None if name == ALGORITHMS[0] else name, player=player, minutes=self.minutes
        )
        new = job.plan_by_default(game, request)
        if not latest:
            return new
        progress.listener().say(f"The agent in {latest.source} has lost its skill on today's rules.")
        return job.going_on(new, latest, folder.read_manifest(Path(latest.source)))

    def _latest(self, algorithm: str) -> Agent | None:
        """The user's latest; but if that has lost its skill, any recent one that learnt today's rules."""
        last = None
        for path in islice(self._trained(algorithm), _MOST_TRIED):
            if (
                last is None
                or edits.since(self.game, path, *self._manifest_and_values(path)).differences == []
            ):
                agent = self.in_folder(path, algorithm, f"your latest, {path}")
                if not edits.has_lost_skill(last := agent):
                    break
        return last

    def _manifest_and_values(self, path: Path) -> tuple[Manifest, Values]:
        """With the fixed values that the agent learnt at."""
        manifest = folder.read_manifest(path)
        changes = manifest.changes if self._learnt_at_these_values(manifest) else {}
        return manifest, {key: self.fixed[key] for key in changes if key in self.fixed}

    def _trained(self, algorithm: str) -> Iterator[Path]:
        """The folders of the user's agents of that name which suit, the latest first."""
        game, manifests = self.game, job.AGENTS.glob(f"*/{folder.MANIFEST}")
        for path in sorted(manifests, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            try:
                manifest = folder.read_manifest(path.parent)
            except InputError as error:
                if path.parent.name.startswith(f"{files.safe_name(game.name)}-{algorithm}-"):
                    raise  # falling back to another agent would answer a question that was not asked
                warn(Caveat("agent_skipped", error=error))
                continue
            # The default name also stands for the winner of a race, whatever its method.
            is_named = manifest.algorithm == algorithm or (manifest.is_raced and algorithm == ALGORITHMS[0])
            if is_named and manifest.game == game.name and self.suits(manifest):
                yield path.parent

    def suits(self, manifest: Manifest) -> bool:
        """Whether that agent learnt with these spaces and values, and under no limits but the players'."""
        is_same = manifest.spaces in ("", str(self.game.spaces))
        return is_same and self._learnt_at_these_values(manifest) and self._suits_players(manifest)

    def _learnt_at_these_values(self, manifest: Manifest) -> bool:
        today = {param.name: param.default for param in self.game.params} | dict(self.fixed)
        return all(today.get(name) == value for name, value in manifest.changes.items())

    def _suits_players(self, manifest: Manifest) -> bool:
        return not manifest.limits or all(
            manifest.limits in (who.limits, as_at_first(who).limits) for who in self.players
        )

    def in_folder(self, path: Path, name: str, origin: str = "") -> Agent:
        """The agent that `train` wrote there, with a caveat if the rules have changed since."""
        game, (manifest, trained_at) = self.game, self._manifest_and_values(path)
        if manifest.game != game.name and not isinstance(game, UserCode):  # whose file may have been renamed
            raise InputError(f"The agent in {path} plays {manifest.game}, not {game.name}. Choose another.")
        network = folder.read_network(path, manifest)
        if not _fits(network, game) or manifest.spaces not in ("", str(game.spaces)):
            before = manifest.spaces or f"observes {network.inputs} values"
            raise InputError(
                f"The agent in {path} was trained on other rules: it {before}, where {game.name} "
                f"{game.spaces}. Train it again."
            )
        edit, caveats = edits.since(game, path, manifest, trained_at), []
        if not self._suits_players(manifest):
            caveats.append(Caveat("trained_under_limits", agent=name, player=manifest.player))
        method = manifest.method
        agent = Agent(
            name,
            "network",
            network,
            sampled=manifest.sampled,
            practised=aim.aimed(network, game, manifest.aim) if manifest.aim and game.aim else None,
            reads=edit.reads,
            is_proven=verdicts.is_proven(manifest)
            and edit.differences == []
            and not caveats
            and not manifest.limits
            and self._learnt_at_these_values(manifest),
            algorithm=manifest.algorithm,
            training_seed=manifest.seed,
            training=f"{manifest.job_digest} {method}",
            origin=f"{origin}; {method}, {manifest.steps:,} steps, seed {manifest.seed}"
            + (f", under the limits of {manifest.player}" if manifest.limits else ""),
            source=manifest.algorithm if path == shipped_folder(game, manifest.algorithm) else str(path),
            recipe=tuple(manifest.recipe.get("terms", {}).items()),
            trained_at=tuple(trained_at.items()),
            caveats=(*verdicts.shortfall(game, manifest, name), *caveats),
        )
        if edit.differences == []:
            return agent
        is_kept, scores = edits.has_kept_skill(game, agent, manifest, edit)
        facts = {"agent": name, "scores": scores, "before": manifest.validation_score}
        facts |= {"differences": edit.differences or [Caveat("no_trace")]}
        if not is_kept:
            tested = Caveat("other_rules", **facts, command=command_line("train", **game.arguments))
        else:
            tested = Caveat("skill_kept" if edit.differences else "rules_unchecked", **facts)
        return replace(agent, caveats=(tested, *agent.caveats))


def require_opposable(game: Game, opponent: files.PathLike | None) -> None:
    """Raise InputError if an opponent is named for a game that has none."""
    if opponent is not None and game.players == 1:
        raise InputError(f"{game.name} is for one player. Leave out --opponent.")


def members(source: files.PathLike) -> list[files.PathLike]:
    """The agent folders within a folder of them; for anything else, itself."""
    path = Path(source).expanduser()
    is_name = isinstance(source, str) and source.strip().casefold() in ("", *_NAMES)
    if is_name or (path / folder.MANIFEST).exists() or (path / folder.LOG).exists():
        return [source]
    return [manifest.parent for manifest in sorted(path.glob(f"*/{folder.MANIFEST}"))] or [source]


def shipped_folder(game: Game, algorithm: str) -> Path:
    """Where the game's shipped agent of that algorithm is, if it has one."""
    return game.folder / "agents" / algorithm


@cache  # checking it against the rules takes as long as a small sweep, and neither can change while we run
def _shipped_agent(game: Game, algorithm: str) -> Agent:
    return AgentFinder(game).in_folder(shipped_folder(game, algorithm), algorithm, "shipped with balance")


def _fits(network: Network, game: Game) -> bool:
    needed = {encoder.leaf for encoder in network.encoders} or {Leaf((), "box", (network.inputs,))}
    outputs = network.decoder.outputs_for(game.spaces.action[0])
    return needed <= set(game.spaces.observation) and network.outputs == outputs


def _named_apart(agents: list[Agent]) -> list[Agent]:
    for (source, _), count in Counter((agent.source, agent.name) for agent in agents).items():
        if count > 1:
            raise InputError(f"The agent {source} is listed twice. List it once.")
    uses = Counter(agent.name for agent in agents)
    return [replace(agent, name=agent.source) if uses[agent.name] > 1 else agent for agent in agents]
