"""One agent to train, checked and ready. Making one does not import torch."""

import hashlib
import inspect
import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from balance import files
from balance.agents import folder
from balance.agents.agent import ALGORITHMS, Agent
from balance.agents.network import Network
from balance.envs import recipes
from balance.envs.recipes import Recipe, Term
from balance.errors import InputError, pick
from balance.evaluation import games
from balance.evaluation.games import AnyGame
from balance.params import Values, fingerprinted, set_flags
from balance.players.player import PERFECT, Player
from balance.seeds import MAX_SEED
from balance.training import encoding
from balance.training import settings as settings_files
from balance.training.settings import Settings

AGENTS = files.RUNS / "agents"
CHECKPOINT, LOCK = "checkpoint.safetensors", ".lock"
CHECKS = "checkpoints"
STOP = "stop"  # a file by which a study prunes a training that runs in another process


@dataclass(frozen=True)
class Job:
    game: AnyGame
    algorithm: str
    seed: int
    settings: Settings
    recipe: Recipe
    changes: Values
    command: str
    folder: Path = AGENTS
    player: Player = PERFECT  # under whose limits it learns
    start: Network | None = None  # weights to go on from
    keeps_checks: bool = False  # each becomes an agent of its own, under CHECKS
    stages: tuple[Values, ...] = ()  # further changes, each for an equal share of the steps

    @property
    def cell(self) -> Values:
        return {**self.changes, **self.player.limits}

    @property
    def name(self) -> str:
        player = f"-{files.safe_name(self.player.name)}" if self.player.limits else ""
        return f"{files.safe_name(self.game.name)}-{self.algorithm}{player}-seed{self.seed}"

    @property
    def recipe_table(self) -> dict[str, Any]:
        return {"name": self.recipe.name, "terms": dict(self.recipe.weights), "clip": self.recipe.clip}

    @property
    def digest(self) -> str:
        """The same for two jobs only if one may resume or stand in for the other."""
        own_terms = {name: _source(term) for name, term in self.recipe.own_terms.items()}
        # What is left at its default does not count, so that a later release's new setting changes nothing.
        settings = self.settings.model_dump(exclude={"recipe"}, exclude_defaults=True)
        parts: list[Any] = [self.name, self.game.identity, fingerprinted(self.cell), own_terms]
        parts += [settings, self.recipe_table, self.start and self.start.digest]
        parts += [self.keeps_checks, list(map(fingerprinted, self.stages))]
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]

    @property
    def is_done(self) -> bool:
        return (self.folder / folder.MANIFEST).is_file()


def _source(term: Term) -> str:
    """All the code that a term could depend on, as far as it can be seen."""
    if isinstance(term, recipes.FileTerm):
        return term.path.read_bytes().hex()
    try:
        return inspect.getsource(inspect.getmodule(term) or term) + repr(
            inspect.getclosurevars(term).nonlocals
        )
    except (OSError, TypeError):
        code = getattr(term, "__code__", None)
        return repr((code.co_code, code.co_consts, code.co_names) if code else term)


def plan(
    game: AnyGame,
    algorithm: str = "ppo",
    seed: int = 0,
    *,
    steps: int | None = None,
    checkpoints: int | None = None,
    settings: files.PathLike = "tuned",
    recipe: files.PathLike | None = None,
    terms: files.PathLike | Mapping[str, Term] | None = None,
    changes: Mapping[str, Any] | None = None,
    player: Player = PERFECT,
    parent: Path = AGENTS,
) -> Job:
    algorithm = pick("algorithm", algorithm, ALGORITHMS)
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED:,}, not {seed}.")
    values = game.checked(changes or {})
    game.complete(values)
    game = games.settled(game, values)
    if player.limits:
        games.require_real_time(game)
    encoding.require_trainable(game.name, game.spaces, algorithm)
    chosen = settings_files.load(game, algorithm, settings)
    asked = {name: value for name, value in (("steps", steps), ("checks", checkpoints)) if value is not None}
    chosen = files.validate(Settings, chosen.model_dump() | asked, "Training")
    if game.players == 2 and chosen.normalise_observations:
        raise InputError("Past selves play on plain observations. Set normalise_observations = false.")
    words = ["balance", "train", *game.flags, "--algo", algorithm, "--seed", str(seed)]
    flags = {"steps": steps, "settings": None if settings == "tuned" else settings, "recipe": recipe}
    flags["checkpoints"] = checkpoints
    flags["player"] = player.source if player.limits else None
    for flag, value in (flags | {"terms": None if isinstance(terms, Mapping) else terms}).items():
        words += [] if value is None else [f"--{flag}", str(value)]
    words += set_flags(values)
    loaded = recipes.load(game, recipe or chosen.recipe, terms)
    job = Job(
        game,
        algorithm,
        seed,
        chosen,
        loaded,
        values,
        shlex.join(words),
        player=player,
        keeps_checks=bool(checkpoints),
    )
    return replace(job, folder=parent / f"{job.name}-{job.digest[:6]}")


def going_on(game: AnyGame, manifest: folder.Manifest, agent: Agent, changes: Values, parent: Path) -> Job:
    """Training that goes on from an agent's weights, as it was trained before, but at other values."""
    settings = files.validate(
        Settings, manifest.settings | {"recipe": manifest.recipe["name"]}, folder.MANIFEST
    )
    recipe = Recipe(manifest.recipe["name"], manifest.recipe["terms"], manifest.recipe["clip"])
    command = shlex.join(["balance", "review", *game.flags, "--agent", agent.source, "--fine-tune"])
    job = Job(
        game, manifest.algorithm, manifest.seed, settings, recipe, changes, command, start=agent.network
    )
    return replace(job, folder=parent / f"{job.name}-{job.digest[:6]}")


def require_free(job: Job) -> None:
    """Refuse a folder that cannot be written, or that holds an agent which this job would replace."""
    if job.is_done and folder.read_manifest(job.folder).job_digest != job.digest:
        raise InputError(f"{job.folder} already holds another agent. Choose another --out, or delete it.")
    if not job.is_done:
        files.require_writable(job.folder / folder.MANIFEST)
        if (job.folder / folder.LOG).exists() and not (job.folder / CHECKPOINT).exists():
            raise InputError(f"{job.folder} already holds a {folder.LOG}. Choose another --out.")
