"""The folder that stores an agent: agent.json, its weights, a few recorded games, and its training log."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel

from balance import files
from balance.agents.network import Activation, LayerKind, Network
from balance.agents.policy import Aim
from balance.errors import InputError, shorten
from balance.params import Value

FORMAT_VERSION = 2  # version 1 lacks only the fields that a race needs, which have defaults
MANIFEST, WEIGHTS, TRACE, LOG = "agent.json", "weights.safetensors", "trace.safetensors", "log.csv"
PRACTISED = "practised.safetensors"  # the weights that play under a player's limits, if they are others
FILES = (WEIGHTS, PRACTISED, TRACE, LOG, MANIFEST)  # in the order in which they are written
MAX_WEIGHT_BYTES = 500_000_000
_FIX = "Restore it from a copy, or train it again."
Stop = Literal["mastered", "no_gain", "time", "steps"]


class Assessment(BaseModel):
    """An agent's score after a time-limited training, beside that of the best random or constant policy."""

    episodes: int
    score: float
    rival: str  # that policy, in words
    rival_score: float
    bot_score: float | None = None  # of the game's scripted player
    short_of: Literal["trivial", "mark", "bot"] | None = None  # the benchmark that it missed


class Timed(BaseModel):
    """The outcome of a training that had a time limit."""

    minutes: float  # that were allowed
    stopped: Stop
    assessment: Assessment | None = None  # in a user's game
    is_proven: bool = False  # whether it clearly beat trivial play
    is_final: bool = False  # whether the game is too slow for later commands to test that again
    shows_skill: bool = True  # whether it was far beyond trivial play in score, in stages or in lasting
    is_one_path: bool = False  # whether a few late presses undo its skill, in a game with no chance
    losses_seen: tuple[int, int] = (0, 0)  # of some lost games, how many ended by what it saw, and how many
    method: str = ""  # in a race, the candidate that these weights are from
    candidates: dict[str, float] = {}  # each candidate's best validation score


class Manifest(BaseModel):
    """The contents of agent.json: how an agent was trained, and how its network is laid out."""

    format_version: int = FORMAT_VERSION
    game: str
    rules_version: int
    parameters: dict[str, Value | None]
    changes: dict[str, Value] = {}  # the parameters that --set gave
    player: str = "perfect"  # under whose limits it learnt
    limits: dict[str, float] = {}
    algorithm: str
    seed: int
    steps: int  # played in training
    seconds: float
    best_step: int  # when these weights were taken
    validation_score: float
    settings: dict[str, Any]
    recipe: dict[str, Any]
    architecture: list[tuple[LayerKind, Activation]]
    wiring: dict[str, Any] = {}
    spaces: str = ""  # what the game observes and takes as actions, in words
    sampled: bool = False  # whether it was measured to play better by sampling its actions
    aim: float = 0.0  # how much of the game's `aim` it takes under a player's limits
    offsets: Aim = Aim()  # the same for an unedited game
    timed: Timed | None = None
    weights_digest: str
    practised_digest: str = ""
    job_digest: str
    command: str
    created: str
    versions: dict[str, str]

    @property
    def candidate(self) -> str:
        """The name of the training method, if it was one of several tried; otherwise the algorithm's name."""
        return (self.timed and self.timed.method) or self.algorithm

    @property
    def is_raced(self) -> bool:
        """Whether the agent was picked from several training methods that shared one time limit."""
        return bool(self.timed and self.timed.method)


def save(folder: Path, manifest: Manifest, network: Network, trace: dict[str, np.ndarray]) -> None:
    """Write an agent to `folder`: its weights, its manifest, and the recorded games in `trace`."""
    files.write(folder / WEIGHTS, safetensors.numpy.save(network.tensors()))
    files.write(folder / TRACE, safetensors.numpy.save(trace))
    # Last, because the manifest is what makes the folder an agent.
    files.write(folder / MANIFEST, manifest.model_dump_json(indent=1) + "\n")


def save_practised(folder: Path, network: Network) -> None:
    """Write the weights that play under a player's limits. Call it before `save`."""
    files.write(folder / PRACTISED, safetensors.numpy.save(network.tensors()))


def read_manifest(folder: Path) -> Manifest:
    """Return the folder's validated manifest."""
    path = folder / MANIFEST
    if not path.is_file():
        fix = " Give a folder that `balance train` wrote."
        if (folder / LOG).exists():
            fix = " Its training did not finish: run the same `balance train` again to resume it."
        if saved := min(folder.glob("*.zip"), default=None):
            fix += f" For an agent from stable-baselines3, give its zip, such as {saved}."
        raise InputError(f"{folder} has no {MANIFEST}.{fix}")
    if (table := files.read_json(path, FORMAT_VERSION)) is None:
        raise damaged(folder, f"{MANIFEST} is not a JSON object")
    try:
        return files.validate(Manifest, table, MANIFEST)
    except InputError as error:
        raise damaged(folder, str(error).removesuffix(" Add it.")) from None


def read_network(folder: Path, manifest: Manifest) -> Network:
    """Load the agent's network from its folder, and check it against the hash in its manifest."""
    return _read(folder, manifest, WEIGHTS, manifest.weights_digest)


def read_practised(folder: Path, manifest: Manifest) -> Network | None:
    """Load the network that plays under a player's limits; None if the agent has no other for that."""
    return (
        _read(folder, manifest, PRACTISED, manifest.practised_digest) if manifest.practised_digest else None
    )


def _read(folder: Path, manifest: Manifest, name: str, digest: str) -> Network:
    tensors = read_tensors(folder, name)
    try:
        network = Network.from_tensors(manifest.architecture, manifest.wiring, tensors)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise damaged(folder, f"{name} does not hold its network: {error}") from None
    if network.digest != digest:
        raise damaged(folder, f"{name} is not the one that {MANIFEST} describes")
    return network


def read_tensors(folder: Path, name: str) -> dict[str, np.ndarray]:
    """Return the arrays in one of the folder's safetensors files."""
    try:
        if (folder / name).stat().st_size > MAX_WEIGHT_BYTES:
            raise damaged(folder, f"{name} is over the limit of {MAX_WEIGHT_BYTES:,} bytes")
        return safetensors.numpy.load((folder / name).read_bytes())
    except OSError as error:
        raise damaged(folder, f"{name}: {error.strerror}") from None
    except (safetensors.SafetensorError, KeyError):
        raise damaged(folder, f"{name} cannot be read") from None


def damaged(folder: Path, reason: str) -> InputError:
    """Return the error to raise for an agent folder that cannot be read."""
    return InputError(f"The agent in {folder} is damaged ({shorten(reason.rstrip('.'), 200)}). {_FIX}")
