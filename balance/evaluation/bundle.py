"""The user's game and agents, packed to travel to machines that share no disk with this one."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from balance import usercode
from balance.errors import InputError, RunError
from balance.evaluation import general, store
from balance.evaluation.setup import Setup
from balance.game.protocol import UserCode
from balance.isolation import files_read

MAX_BYTES, MAX_FILES = 200_000_000, 20_000
_NOT_SENT = ("runs", "__pycache__", "node_modules")


@dataclass(frozen=True)
class CodeBundle:
    """The user's files, by the sender's paths. A worker lays the same tree out in a folder of its own."""

    files: dict[str, bytes]
    places: dict[str, tuple[str, ...]]  # a sender's path to its parts, which any system can join
    cwd: str
    search_path: tuple[str, ...]
    code_digest: str
    name: str


def pack(setups: Sequence[Setup]) -> CodeBundle:
    """Bundle what the game has read so far, and the folders of its code: other values may read more."""
    streams = (general.stream(setup, _files_read) for setup in setups if setup.process)
    paths = {path for stream in streams for read in stream for path in read if Path(path).is_file()}
    size = sum(Path(path).stat().st_size for path in paths)
    for folder in sorted({Path(path).parent for path in paths if path.endswith(".py")}):
        for path in _walk(folder):
            size += 0 if str(path) in paths else path.stat().st_size
            paths.add(str(path))
            if size > MAX_BYTES or len(paths) > MAX_FILES:
                raise InputError(
                    f"The folder {folder} is too large to send to a cluster: the limit is {MAX_BYTES:,} "
                    f"bytes in {MAX_FILES:,} files. Give the game a folder of its own."
                )
    files = {path: Path(path).read_bytes() for path in sorted(paths)}
    cwd = str(Path.cwd())
    search_path = tuple(filter(usercode.is_users, (str(Path(entry).resolve()) for entry in sys.path)))
    roots = [str(setup.game.root) for setup in setups if isinstance(setup.game, UserCode)]
    roots += [str(agent.code.root) for setup in setups for agent in setup.agents if agent.code]
    places = {path: _parts(path) for path in (*files, cwd, *search_path, *roots)}
    digests = [(path, hashlib.sha256(content).digest()) for path, content in files.items()]
    name = hashlib.sha256(repr(digests).encode()).hexdigest()[:16]
    return CodeBundle(files, places, cwd, search_path, store.code_digest(), name)


def _parts(path: str) -> tuple[str, ...]:
    whole = PurePath(path)
    return ("".join(filter(str.isalnum, whole.anchor)) or "root", *whole.parts[1:])


def _files_read(*_: object) -> Iterator[list[str]]:
    yield list(files_read.digests)


def _walk(folder: Path) -> Iterator[Path]:
    for here, folders, names in os.walk(folder):
        kept = (name for name in folders if not name.startswith(".") and name not in _NOT_SENT)
        folders[:] = [name for name in kept if not Path(here, name, "pyvenv.cfg").exists()]
        paths = (Path(here, name) for name in names if not name.startswith(".") and not name.endswith(".nc"))
        yield from filter(Path.is_file, paths)


_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}


def unpack(bundle: CodeBundle, setup: Setup) -> tuple[Setup, dict[str, str]]:
    """Lay the bundle out on a worker. Returns the setup as found there, and each file's path at home."""
    if store.code_digest() != bundle.code_digest:
        raise RunError(
            "A machine of the cluster has another version of balance. Install this one on all of them."
        )
    if not setup.process:
        return setup, {}
    is_new = bundle.name not in _unpacked
    if is_new:
        _unpacked[bundle.name] = tempfile.TemporaryDirectory(prefix="balance-", ignore_cleanup_errors=True)
    home = Path(_unpacked[bundle.name].name).resolve()

    def here(path: object) -> Path:
        return home.joinpath(*bundle.places[str(path)])

    if is_new:
        for path, content in bundle.files.items():
            here(path).parent.mkdir(parents=True, exist_ok=True)
            here(path).write_bytes(content)
        here(bundle.cwd).mkdir(parents=True, exist_ok=True)
        sys.path.extend(str(here(entry)) for entry in bundle.search_path)
    os.chdir(here(bundle.cwd))
    game = setup.game
    if isinstance(game, UserCode):
        game = game.moved_to(here(game.root))
    agent, *opponent = (
        replace(agent, code=replace(agent.code, root=here(agent.code.root))) if agent.code else agent
        for agent in setup.agents
    )
    moved = replace(setup, game=game, agent=agent, opponent=next(iter(opponent), None))
    return moved, {str(here(path)): path for path in bundle.files}
