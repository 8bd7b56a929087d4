"""One agent to train, checked and ready. Making one does not import torch."""

import hashlib
import inspect
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import filelock
import safetensors

from balance import files
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, Agent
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
from balance.training import encoding, inputs
from balance.training import settings as settings_files
from balance.training.race import candidates
from balance.training.settings import Settings
from balance.workspace import listing
from balance.workspace.listing import Entry

AGENTS = files.RUNS / "agents"
CHECKPOINT, LOCK = "checkpoint.safetensors", ".lock"
CHECKS, PANEL = "checkpoints", "panel"
DEFAULT_MINUTES, MOST_MINUTES = 5.0, 10_000
STOP = "stop"  # a file by which a study prunes a training that runs in another process
_REPLACE = "Choose another --out, or replace it with `train --fresh`."


@dataclass(frozen=True)
class TrainRequest:
    """The arguments of `train` for one agent."""

    algo: str | None = None  # ppo; but by time, a user's game gets a race of several methods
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
        """The command that trains the same agent. Terms that were given as functions cannot be in it."""
        arguments = vars(self) | {
            "settings": None if self.settings == "tuned" else self.settings,
            "player": self.player.source if self.player.limits else None,
            "terms": None if isinstance(self.terms, Mapping) else self.terms,
        }
        return command_line("train", **game.arguments, **arguments)


@dataclass(frozen=True)
class Job:
    """All that decides one training, and the folder that its agent goes to."""

    game: Game
    algorithm: str
    seed: int
    settings: Settings
    recipe: Recipe
    changes: Values
    command: str
    folder: Path = AGENTS
    player: Player = PERFECT  # under whose limits it learns
    start: Network | None = None  # weights to go on from
    start_method: str = ""  # in a race, the candidate that they are of
    keeps_checks: bool = False  # each becomes an agent of its own, under CHECKS
    stages: tuple[Values, ...] = ()  # further changes, each for an equal share of the steps
    seconds: float = math.inf  # that it may take
    ignores_steps: bool = False  # those of its settings, so that only the time ends it
    methods: tuple[str, ...] = ()  # that race; with none, stable-baselines3 trains the algorithm
    keeps_recipe: bool = False  # the user chose it, so no candidate may learn from another reward

    @property
    def cell(self) -> Values:
        """The values and limits that it trains at."""
        return {**self.changes, **self.player.limits}

    @property
    def is_masked(self) -> bool:
        """Whether some actions may be illegal or banned."""
        return self.game.is_masked or self.changes.get(BAN, NO_BAN) != NO_BAN

    @property
    def is_timed(self) -> bool:
        """Whether it has a limit on its time."""
        return math.isfinite(self.seconds)

    @property
    def name(self) -> str:
        """A name from its game, algorithm, player and seed."""
        player = f"-{files.safe_name(self.player.name)}" if self.player.limits else ""
        return f"{files.safe_name(self.game.name)}-{self.algorithm}{player}-seed{self.seed}"

    @property
    def recipe_table(self) -> dict[str, Any]:
        """The recipe as the manifest stores it."""
        return {"name": self.recipe.name, "terms": dict(self.recipe.weights), "clip": self.recipe.clip}

    @property
    def digest(self) -> str:
        """A digest that is the same for two jobs only if one may resume or stand in for the other."""
        user_terms = {name: _source(term) for name, term in self.recipe.user_terms.items()}
        # What is left at its default does not count, so that a later release's new setting changes nothing.
        settings = self.settings.model_dump(exclude={"recipe"}, exclude_defaults=True)
        parts: list[Any] = [self.name, self.game.identity, fingerprinted(self.cell), user_terms]
        parts += [settings, self.recipe_table, self.start and self.start.digest]
        parts += [self.keeps_checks, list(map(fingerprinted, self.stages))]
        parts += [self.seconds, self.ignores_steps, self.methods, self.keeps_recipe] * self.is_timed
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]

    @property
    def is_done(self) -> bool:
        """Whether its folder holds a finished agent."""
        return (self.folder / folder.MANIFEST).is_file()

    @property
    def is_begun(self) -> bool:
        """Whether its folder holds an agent, or a training to resume."""
        return self.is_done or (self.folder / CHECKPOINT).exists()

    def outdated(self) -> list[Entry]:
        """The user's files that have changed since the training in its folder read them."""
        listed = inputs.read(self.folder) if self.is_begun else None
        return inputs.outdated(listed or {}, inputs.readers(self.game, self.recipe.user_terms))

    def learnt_other_rules(self) -> bool:
        """Whether its folder has an agent with no list of files, whose recorded games now play otherwise."""
        if not (self.is_done and isinstance(self.game, UserCode)) or inputs.is_listed(self.folder):
            return False
        try:
            return (
                trace.still_holds(self.game, self.changes, folder.read_tensors(self.folder, folder.TRACE))
                is False
            )
        except KeyError:
            raise folder.damaged(self.folder, f"{folder.TRACE} is incomplete") from None

    def under(self, parent: Path) -> "Job":
        """This job, writing to a folder in `parent` that is named after it.

        What a training reads is known only afterwards. So if the folder holds one that read other data, the
        name goes on to take today's data in, and each version of the data finds its own agent again.
        """
        digest = self.digest
        while True:
            job = replace(self, folder=parent / f"{self.name}-{digest[:6]}")
            if not ((edits := job.outdated()) or job.learnt_other_rules()):
                return job
            digest = hashlib.sha256(f"{digest} {listing.digest(edits)}".encode()).hexdigest()


def _source(term: Term) -> str:
    """All the code that a term could depend on, as far as it can be seen."""
    if isinstance(term, recipes.FileTerm):
        return term.path.read_bytes().hex()
    try:
        closure = inspect.getclosurevars(term).nonlocals
        return inspect.getsource(inspect.getmodule(term) or term) + repr(closure)
    except (OSError, TypeError):
        code = getattr(term, "__code__", None)
        return repr((code.co_code, code.co_consts, code.co_names) if code else term)


def plan(game: Game, request: TrainRequest, parent: Path = AGENTS) -> Job:
    """The job that a request asks for. Raises InputError for whatever is wrong with it."""
    algorithm, seed, player = (
        pick("algorithm", request.algo or "ppo", ALGORITHMS),
        request.seed,
        request.player,
    )
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED:,}, not {seed}.")
    require_minutes(request.minutes)
    values = game.checked(request.set)
    game.complete(values)
    game = game.settled(values)
    if player.limits:
        game.require_timed()
    encoding.require_trainable(game.name, game.spaces, algorithm)
    table = settings_files.load(game, algorithm, request.settings).model_dump()
    table |= files.without_none({"steps": request.steps, "checks": request.checkpoints})
    settings = files.validate(Settings, table, "Training")
    if not game.seats_are_alike:
        raise InputError(
            f"The seats of {game.name} see or act differently, so one network cannot learn them all. "
            "Give all the same spaces, or use --agent search."
        )
    if game.players > 1 and not game.has_seats and settings.normalise_observations:
        raise InputError("Past selves play on plain observations. Set normalise_observations = false.")
    recipe = recipes.load(game, request.recipe or settings.recipe, request.terms)
    job = Job(game, algorithm, seed, settings, recipe, values, "", player=player)
    job = replace(
        job if request.minutes is None else _timed(job, request), keeps_checks=bool(request.checkpoints)
    )
    named = algorithm if request.algo or not job.methods else None
    return replace(job, command=replace(request, algo=named, set=values).command_line(game)).under(parent)


def require_minutes(minutes: float | None) -> None:
    """Raise InputError unless that is a time to train for, or None."""
    if minutes is not None and not (isinstance(minutes, int | float) and 0 < minutes <= MOST_MINUTES):
        raise InputError(
            f"minutes must be above 0 and at most {MOST_MINUTES:,}, not {shorten(repr(minutes))}."
        )


def _timed(job: Job, request: TrainRequest) -> Job:
    assert request.minutes is not None
    job = replace(job, seconds=60.0 * request.minutes, ignores_steps=not _names_steps(request))
    is_open = job.ignores_steps and not request.checkpoints and job.algorithm == "ppo" and not job.is_masked
    if not (
        is_open and job.game.workspace and job.game.players == 1 and candidates.can_race(job.game.spaces)
    ):
        return job
    keeps_recipe = request.recipe is not None
    methods = ("ppo",) if request.algo else candidates.REWARDED if keeps_recipe else candidates.METHODS
    settings = job.settings.model_copy(update={"max_steps": min(job.settings.max_steps, job.game.max_steps)})
    return replace(job, settings=settings, methods=methods, keeps_recipe=keeps_recipe)


def _names_steps(request: TrainRequest) -> bool:
    return request.steps is not None or str(request.settings).strip().casefold() != "tuned"


def plan_by_default(
    game: Game, request: TrainRequest, placed: Callable[[Job], Job] | None = lambda job: job
) -> Job:
    """As `plan`, but a user's game trains by time unless steps are named.

    A training by steps that the same request began in an earlier release is gone on with, if it is in the
    folder that `placed` gives it.
    """
    job, is_open = plan(game, request), isinstance(game, UserCode) or game.has_seats
    if job.is_timed or _names_steps(request) or request.checkpoints or not is_open:
        return job
    if placed and _digest_in(placed(job).folder) == job.digest:
        return job
    return plan(game, replace(request, minutes=DEFAULT_MINUTES))


def _digest_in(path: Path) -> str | None:
    """That of the job which wrote the folder; None if that cannot be read."""
    with suppress(InputError, OSError, safetensors.SafetensorError, ValueError, KeyError, TypeError):
        if (path / folder.MANIFEST).is_file():
            return folder.read_manifest(path).job_digest
        with safetensors.safe_open(path / CHECKPOINT, "np") as stored:
            return str(json.loads(stored.metadata()["balance"])["job_digest"])
    return None


def going_on(job: Job, agent: Agent, manifest: folder.Manifest, parent: Path = AGENTS) -> Job:
    """The job, starting from an agent's weights if it trains a network of that kind."""
    settings = json.loads(job.settings.model_dump_json())
    is_alike = (
        manifest.is_raced
        if job.methods
        else (manifest.algorithm, manifest.settings) == (job.algorithm, settings)
    )
    if not (is_alike and agent.network) or agent.reads or any(each.image for each in agent.network.encoders):
        return job
    return replace(job, start=agent.network, start_method=manifest.method).under(parent)


def fine_tuning(game: Game, manifest: folder.Manifest, agent: Agent, changes: Values, parent: Path) -> Job:
    """The job that goes on from an agent's weights, with the settings that made it, but at other values."""
    if manifest.timed and manifest.is_raced:
        request = TrainRequest(seed=manifest.seed, set=changes, minutes=manifest.timed.minutes)
        return going_on(plan(game, request, parent), agent, manifest, parent)
    table = manifest.settings | {"recipe": manifest.recipe["name"]}
    settings = files.validate(Settings, table, folder.MANIFEST)
    recipe = Recipe(manifest.recipe["name"], manifest.recipe["terms"], manifest.recipe["clip"])
    command = command_line("review", **game.arguments, agent=agent.source, fine_tune=True)
    job = Job(game, manifest.algorithm, manifest.seed, settings, recipe, changes, command)
    return replace(job, start=agent.network).under(parent)


def require_free(job: Job) -> None:
    """Refuse a folder that cannot be written, or that holds an agent which this job would replace."""
    if job.is_done and folder.read_manifest(job.folder).job_digest != job.digest:
        raise InputError(f"{job.folder} already holds another agent. {_REPLACE}")
    if (edits := job.outdated()) or job.learnt_other_rules():
        what = shorten(", ".join(listing.labels(edits)), 200) or "the game"
        raise InputError(f"{job.folder} holds a training from before {what} changed. {_REPLACE}")
    if not job.is_done:
        files.require_writable(job.folder / folder.MANIFEST)
        for name in (folder.LOG, folder.WEIGHTS, folder.TRACE):
            if (job.folder / name).exists() and not (job.folder / CHECKPOINT).exists():
                raise InputError(f"{job.folder} already holds a {name}. Choose another --out.")


@contextmanager
def locked(job: Job) -> Iterator[None]:
    """Keep other trainings out of the job's folder for the block."""
    job.folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(job.folder / LOCK, timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(
            f"Another training is writing to {job.folder}. Wait, or choose another --out."
        ) from None
    (job.folder / LOCK).unlink(missing_ok=True)


def discard(job: Job) -> None:
    """Delete the agent or the unfinished training in the job's folder, and nothing else there."""
    names = (folder.MANIFEST, folder.WEIGHTS, folder.TRACE, folder.LOG, CHECKPOINT, inputs.FILE)
    checks = [*job.folder.glob(f"{CHECKS}/step-*"), *job.folder.glob(f"{PANEL}/[0-9]-*")]
    with locked(job):
        for path in (job.folder, *checks):
            for name in names:
                (path / name).unlink(missing_ok=True)
        for path in (*checks, job.folder / CHECKS, job.folder / PANEL):
            with suppress(OSError):  # there is none, or it holds files of the user's
                path.rmdir()
