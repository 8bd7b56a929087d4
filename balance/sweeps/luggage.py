"""The user's game and agents, packed to travel to machines that share no disk with this one."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from balance import usercode
from balance.builtin.definition import Definition
from balance.errors import InputError, RunError
from balance.evaluation import footprint, general
from balance.evaluation.general import Setup
from balance.sweeps import store

MAX_BYTES, MAX_FILES = 200_000_000, 20_000
_LEFT_BEHIND = ("runs", "__pycache__", "node_modules")


@dataclass(frozen=True)
class Luggage:
    """Paths are the sender's own; the receiver lays the same tree out under a folder of its own."""

    files: dict[str, bytes]
    places: dict[str, tuple[str, ...]]  # a sender's path to its parts, which any system can join
    cwd: str
    search_path: tuple[str, ...]
    code_digest: str
    name: str


def pack(setups: Sequence[Setup]) -> Luggage:
    """What the game has read so far, and the folders of its code, since other values may read other files."""
    read = {
        path
        for setup in setups
        if setup.session
        for found in general.stream(setup, _files_read)
        for path in found
    }
    paths = {path for path in read if Path(path).is_file()}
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
    cwd, search_path = (
        str(Path.cwd()),
        tuple(filter(usercode.is_users, (str(Path(entry).resolve()) for entry in sys.path))),
    )
    roots = [
        str(holder.root)
        for setup in setups
        for holder in (getattr(setup.game, "source", None), *(agent.code for agent in setup.agents))
        if holder
    ]
    places = {path: _parts(path) for path in (*files, cwd, *search_path, *roots)}
    name = hashlib.sha256(
        repr([(path, hashlib.sha256(content).digest()) for path, content in files.items()]).encode()
    ).hexdigest()[:16]
    return Luggage(files, places, cwd, search_path, store.code_digest(), name)


def _parts(path: str) -> tuple[str, ...]:
    whole = PurePath(path)
    return ("".join(filter(str.isalnum, whole.anchor)) or "root", *whole.parts[1:])


def _files_read(*_: object) -> Iterator[list[str]]:
    yield list(footprint.files)


def _walk(folder: Path) -> Iterator[Path]:
    for here, folders, names in os.walk(folder):
        kept = (name for name in folders if not name.startswith(".") and name not in _LEFT_BEHIND)
        folders[:] = [name for name in kept if not Path(here, name, "pyvenv.cfg").exists()]
        paths = (Path(here, name) for name in names if not name.startswith(".") and not name.endswith(".nc"))
        yield from filter(Path.is_file, paths)


_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}


def unpack(luggage: Luggage, setup: Setup) -> tuple[Setup, dict[str, str]]:
    """On a worker: `setup` as it is found here, and the sender's path of each file here."""
    if store.code_digest() != luggage.code_digest:
        raise RunError(
            "A machine of the cluster has another version of balance. Install this one on all of them."
        )
    if not setup.session:
        return setup, {}
    is_new = luggage.name not in _unpacked
    if is_new:
        _unpacked[luggage.name] = tempfile.TemporaryDirectory(prefix="balance-", ignore_cleanup_errors=True)
    home = Path(_unpacked[luggage.name].name).resolve()

    def here(path: object) -> Path:
        return home.joinpath(*luggage.places[str(path)])

    if is_new:
        for path, content in luggage.files.items():
            here(path).parent.mkdir(parents=True, exist_ok=True)
            here(path).write_bytes(content)
        here(luggage.cwd).mkdir(parents=True, exist_ok=True)
        sys.path.extend(str(here(entry)) for entry in luggage.search_path)
    os.chdir(here(luggage.cwd))
    game = setup.game
    if not isinstance(game, Definition) and not game.source.hosting:
        game = replace(game, source=replace(game.source, root=here(game.source.root)))
    agent, *opponent = (
        replace(one, code=replace(one.code, root=here(one.code.root))) if one.code else one
        for one in setup.agents
    )
    moved = replace(setup, game=game, agent=agent, opponent=next(iter(opponent), None))
    return moved, {str(here(path)): path for path in luggage.files}
