"""`Job`, the checked description of one training. Making one does not import torch."""

import hashlib
import inspect
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from balance import files, progress
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, AUTO, Agent
from balance.agents.network import Network
from balance.command_line import command_line
from balance.envs import recipes
from balance.envs.recipes import Recipe, Term
from balance.errors import InputError, pick, shorten
from balance.evaluation import trace
from balance.game.options import BAN, NO_BAN
from balance.game.protocol import Game, UserCode
from balance.params import Values, fingerprinted
from balance.players.player import PERFECT, Player
from balance.seeds import MAX_SEED
from balance.training import candidates, encoding, inputs
from balance.training import settings as settings_files
from balance.training.settings import Settings
from balance.workspace import listing
from balance.workspace.listing import Entry

AGENTS = files.RUNS / "agents"
CHECKPOINT = "checkpoint.safetensors"
CHECKS, PANEL = "checkpoints", "panel"  # subfolders, for agents saved along the way and for runners-up
DEFAULT_MINUTES, MOST_MINUTES = 5.0, 10_000
STOP = "stop"  # a study creates this file to prune a training that runs in another process
_CHECKPOINT_VERSION = 1
# Takes the steps done (or seconds, in a training by time), their total, and the best score so far.
Report = Callable[[int, int, float], None]


@dataclass(frozen=True)
class JobOptions:
    """The options of one training as the user gave them, before they are validated and made a `Job`."""

    algo: str | None = None  # None or "auto": a race where one is possible, and otherwise PPO
    seed: int = 0
    steps: int | None = None
    settings: files.PathLike = "tuned"
    recipe: files.PathLike | None = None
    checkpoints: int | None = None
    player: Player = PERFECT
    terms: files.PathLike | Mapping[str, Term] | None = None
    set: Mapping[str, Any] = field(default_factory=dict)
    minutes: float | None = None

    def command_line(self, game: Game) -> str:
        """Return the `balance train` command for these options, minus reward terms given as functions."""
        arguments = vars(self) | {
            "settings": None if self.settings == "tuned" else self.settings,
            "player": self.player.source if self.player.limits else None,
            "terms": None if isinstance(self.terms, Mapping) else self.terms,
        }
        return command_line("train", **game.arguments, **arguments)


@dataclass(frozen=True)
class Job:
    """Everything that decides one training, and the folder that its agent goes to."""

    game: Game
    algorithm: str
    seed: int
    settings: Settings
    recipe: Recipe
    changes: Values
    command: str
    folder: Path = AGENTS
    player: Player = PERFECT  # whose limits the agent learns under
    start: Network | None = None  # weights to continue from
    start_method: str = ""  # in a race, the name of the candidate that gets those weights
    keeps_checks: bool = False  # whether the agent at each check is saved too, under CHECKS
    stages: tuple[Values, ...] = ()  # a curriculum: further changes, each for an equal share of the steps
    seconds: float = math.inf  # the time limit
    ignores_steps: bool = False  # whether only the time limit ends it, and not `settings.steps`
    methods: tuple[str, ...] = ()  # the methods that race; with none, stable-baselines3 trains `algorithm`
    keeps_recipe: bool = False  # whether the user chose the recipe, so that all candidates must use it

    @property
    def cell(self) -> Values:
        """The game's parameter values, and any human limits such as reaction time, to train with."""
        return {**self.changes, **self.player.limits}

    @property
    def is_masked(self) -> bool:
        """Whether some actions may be illegal or banned."""
        return self.game.actions.is_masked or self.changes.get(BAN, NO_BAN) != NO_BAN

    @property
    def is_timed(self) -> bool:
        """Whether the training has a time limit."""
        return math.isfinite(self.seconds)

    @property
    def agent_name(self) -> str:
        """The agent's name: `auto` if several learning methods compete, and otherwise the algorithm."""
        return AUTO if len(self.methods) > 1 else self.algorithm

    @property
    def name(self) -> str:
        """A name for folders and progress bars, such as `flappy-ppo-seed0`."""
        return self._name_with(self.agent_name)

    def _name_with(self, agent: str) -> str:
        player = f"-{files.safe_name(self.player.name)}" if self.player.limits else ""
        return f"{files.safe_name(self.game.name)}-{agent}{player}-seed{self.seed}"

    @property
    def recipe_table(self) -> dict[str, Any]:
        """The reward function's name, term weights and clipping, as a dict for agent.json."""
        return {"name": self.recipe.name, "terms": dict(self.recipe.weights), "clip": self.recipe.clip}

    @property
    def digest(self) -> str:
        """A hash of the job. One job may resume or stand in for another only if their digests are equal."""
        user_terms = {name: _source(term) for name, term in self.recipe.user_terms.items()}
        # What is left at its default does not count, so that a later release's new setting changes nothing.
        settings = self.settings.model_dump(exclude={"recipe"}, exclude_defaults=True)
        parts: list[Any] = [self._name_with(self.algorithm), self.game.identity, fingerprinted(self.cell)]
        parts += [user_terms, settings, self.recipe_table, self.start and self.start.digest]
        parts += [self.keeps_checks, list(map(fingerprinted, self.stages))]
        if self.is_timed:
            parts += [self.seconds, self.ignores_steps, self.methods, self.keeps_recipe]
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]

    @property
    def is_done(self) -> bool:
        """Whether the job's folder holds a finished agent."""
        return (self.folder / folder.MANIFEST).is_file()

    @property
    def is_begun(self) -> bool:
        """Whether the job's folder holds a finished agent or a checkpoint."""
        return self.is_done or (self.folder / CHECKPOINT).exists()

    def outdated(self) -> list[Entry]:
        """Return the user's files that have changed since the training in the job's folder read them."""
        listed = inputs.read(self.folder) if self.is_begun else None
        return inputs.outdated(listed or {}, inputs.readers(self.game, self.recipe.user_terms))

    def learnt_other_rules(self) -> bool:
        """Return whether replaying the stored agent's recorded games shows that the rules have changed.

        This is a fallback for agents with no list of the files that their training read. For other agents it
        returns False: use `outdated`.
        """
        if not (self.is_done and isinstance(self.game, UserCode)) or inputs.is_listed(self.folder):
            return False
        try:
            recorded = folder.read_tensors(self.folder, folder.TRACE)
            return trace.still_holds(self.game, self.changes, recorded) is False
        except KeyError:
            raise folder.damaged(self.folder, f"{folder.TRACE} is incomplete") from None

    def under(self, parent: Path) -> "Job":
        """Return a copy of this job whose output folder is in `parent`, under a name that includes a hash.

        The name changes when the user's files are edited, so each version of the game keeps its own agent.
        """
        digest = self.digest
        while True:
            job = self.inside(parent, f"-{digest[:6]}")
            if not ((edits := job.outdated()) or job.learnt_other_rules()):
                return job
            digest = hashlib.sha256(f"{digest} {listing.digest(edits)}".encode()).hexdigest()

    def inside(self, parent: Path, suffix: str = "") -> "Job":
        """Return this job with its output folder set to the job's name plus `suffix`, in `parent`.

        Earlier releases wrote `ppo` in the name where this one writes `auto`. If a folder of the old name
        holds this same job, it is used instead.
        """
        stored = replace(self, folder=parent / f"{self._name_with(self.algorithm)}{suffix}")
        if self.agent_name == AUTO and stored._has_written_folder():
            return stored
        return replace(self, folder=parent / f"{self.name}{suffix}")

    def _has_written_folder(self) -> bool:
        try:
            if self.is_done:
                return folder.read_manifest(self.folder).job_digest == self.digest
            return self.read_checkpoint() is not None
        except InputError:
            return False

    def write_checkpoint(self, facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        """Write the checkpoint file: `facts` as JSON, and `arrays` as safetensors."""
        header = json.dumps({"format_version": _CHECKPOINT_VERSION, "job_digest": self.digest, **facts})
        tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        files.write(self.folder / CHECKPOINT, safetensors.numpy.save(tensors, {"balance": header}))

    def read_checkpoint(self) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
        """Return the checkpoint's facts and arrays, if any. Raises InputError if it cannot be resumed."""
        if not (path := self.folder / CHECKPOINT).exists():
            return None
        try:
            with safetensors.safe_open(path, "np") as stored:
                facts = json.loads(stored.metadata()["balance"])
            arrays = safetensors.numpy.load(path.read_bytes())
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
            raise InputError(f"The checkpoint {path} is damaged. Delete its folder to start again.") from None
        files.require_version(path, facts["format_version"], _CHECKPOINT_VERSION)
        if facts["job_digest"] != self.digest:
            raise InputError(
                f"{self.folder} holds an unfinished training with other settings or rules, or from an "
                "earlier release, so this one must start again. Choose another --out, which keeps that "
                "training, or replace it with `train --fresh`."
            )
        return facts, arrays


def _source(term: Term) -> str:
    """Return a reward function's source code, or failing that its bytecode or repr, for hashing."""
    if isinstance(term, recipes.FileTerm):
        return term.path.read_bytes().hex()
    try:
        closure = inspect.getclosurevars(term).nonlocals
        return inspect.getsource(inspect.getmodule(term) or term) + repr(closure)
    except (OSError, TypeError):
        code = getattr(term, "__code__", None)
        return repr((code.co_code, code.co_consts, code.co_names) if code else term)


def plan(game: Game, options: JobOptions, parent: Path = AGENTS) -> Job:
    """Check the options, and return the job that they describe. Raises InputError for any that is wrong."""
    asked = pick("algorithm", options.algo or AUTO, (*ALGORITHMS, AUTO))
    algorithm = "ppo" if asked == AUTO else asked
    if not 0 <= options.seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED:,}, not {options.seed}.")
    require_minutes(options.minutes)
    values = game.checked(options.set)
    game.complete(values)
    game = game.settled(values)
    if options.player.limits:
        game.require_timed()
    encoding.require_trainable(game.name, game.spaces, algorithm)
    table = settings_files.load(game, algorithm, options.settings).model_dump()
    table |= files.without_none({"steps": options.steps, "checks": options.checkpoints})
    settings = files.validate(Settings, table, "Training")
    if not game.seating.are_alike:
        raise InputError(
            f"The seats of {game.name} see or act differently, so one network cannot learn them all. "
            "Give all the same spaces, or use --agent search."
        )
    if game.players > 1 and not game.seating.is_chosen and settings.normalise_observations:
        raise InputError("Self-play needs plain observations. Set normalise_observations = false.")
    recipe = recipes.load(game, options.recipe or settings.recipe, options.terms)
    job = Job(game, algorithm, options.seed, settings, recipe, values, "", player=options.player)
    job = replace(job, keeps_checks=bool(options.checkpoints))
    if options.minutes is not None:
        job = replace(job, seconds=60.0 * options.minutes, ignores_steps=not _names_steps(options))
    if _can_race(job, searches_orders=game.actions.are_purchases and asked == AUTO and not options.recipe):
        job = _as_race(job, is_open=asked == AUTO, keeps_recipe=options.recipe is not None)
    repeated = replace(options, algo=None if job.agent_name == AUTO else algorithm, set=values)
    return replace(job, command=repeated.command_line(game)).under(parent)


def require_minutes(minutes: float | None) -> None:
    """Raise InputError unless `minutes` is a valid time limit for a training, or None."""
    if minutes is not None and not (isinstance(minutes, int | float) and 0 < minutes <= MOST_MINUTES):
        given = shorten(repr(minutes))
        raise InputError(f"minutes must be above 0 and at most {MOST_MINUTES:,}, not {given}.")


def _can_race(job: Job, searches_orders: bool) -> bool:
    if not job.ignores_steps or job.keeps_checks or job.algorithm != "ppo":
        return False
    if job.is_masked and not searches_orders:  # the race's own PPO and DQN know no masks
        return False
    return bool(job.game.workspace) and job.game.players == 1 and candidates.can_race(job.game.spaces)


def _as_race(job: Job, is_open: bool, keeps_recipe: bool) -> Job:
    """Return a copy of the job in which several training configurations compete for the training time.

    With `is_open` they may use any learning method, and otherwise only PPO. With `keeps_recipe`, all must
    learn from the user's chosen reward.
    """
    methods = candidates.REWARDED if keeps_recipe else candidates.METHODS
    settings = job.settings.model_copy(update={"max_steps": min(job.settings.max_steps, job.game.max_steps)})
    return replace(
        job, settings=settings, methods=methods if is_open else ("ppo",), keeps_recipe=keeps_recipe
    )


def _names_steps(options: JobOptions) -> bool:
    return options.steps is not None or str(options.settings).strip().casefold() != "tuned"


def plan_by_default(game: Game, options: JobOptions) -> Job:
    """Validate the options and return their job, with a default time limit where one is needed.

    A user's game gets that limit if the options give no steps, minutes, settings or checkpoints.
    """
    job, has_tuned_steps = plan(game, options), not (isinstance(game, UserCode) or game.seating.is_chosen)
    if job.is_timed or _names_steps(options) or options.checkpoints or has_tuned_steps:
        return job
    timed = plan(game, replace(options, minutes=DEFAULT_MINUTES))
    if job.is_begun and not job.is_done and not timed.is_begun:
        progress.listener().say(
            f"{job.folder} holds an unfinished training by steps, which a training by time cannot resume, so "
            f"it must start again. That folder is kept: `train --steps {job.settings.steps}` finishes it."
        )
    return timed


def going_on(job: Job, agent: Agent, manifest: folder.Manifest, parent: Path = AGENTS) -> Job:
    """Return the job changed to start from `agent`'s weights, if it trains the same kind of network."""
    settings = json.loads(job.settings.model_dump_json())
    has_same_settings = (manifest.algorithm, manifest.settings) == (job.algorithm, settings)
    is_alike = manifest.is_raced if job.methods else has_same_settings
    if not (is_alike and agent.network) or agent.reads or any(each.image for each in agent.network.encoders):
        return job
    return replace(job, start=agent.network, start_method=manifest.candidate).under(parent)


def fine_tuning(game: Game, manifest: folder.Manifest, agent: Agent, changes: Values, parent: Path) -> Job:
    """Return a job that trains `agent` further with its original settings, at the values in `changes`."""
    if manifest.timed and manifest.is_raced:
        options = JobOptions(seed=manifest.seed, set=changes, minutes=manifest.timed.minutes)
        return going_on(plan(game, options, parent), agent, manifest, parent)
    table = manifest.settings | {"recipe": manifest.recipe["name"]}
    settings = files.validate(Settings, table, folder.MANIFEST)
    recipe = Recipe(manifest.recipe["name"], manifest.recipe["terms"], manifest.recipe["clip"])
    command = command_line("review", **game.arguments, agent=agent.source, fine_tune=True)
    job = Job(game, manifest.algorithm, manifest.seed, settings, recipe, changes, command)
    return replace(job, start=agent.network).under(parent)
