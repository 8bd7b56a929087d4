"""The user's game and agents, packed to travel to machines that share no disk with this one."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from balance import usercode
from balance.errors import InputError, RunError
from balance.evaluation import general, provenance, store
from balance.evaluation.setup import Setup
from balance.game.protocol import OwnProcess, UserCode
from balance.usercode import reads
from balance.usercode.reads import Reads

MAX_BYTES, MAX_FILES = 200_000_000, 20_000


@dataclass(frozen=True)
class CodeBundle:
    """The user's files, by the sender's paths. A worker lays the same tree out in a folder of its own."""

    files: dict[str, bytes]
    places: dict[str, tuple[str, ...]]  # a sender's path to its parts, which any system can join
    cwd: str
    search_path: tuple[str, ...]
    code_digest: str
    separator: str  # of the sender's paths
    name: str


def pack(setups: Sequence[Setup]) -> CodeBundle:
    """Bundle what the game has read so far, and the folders of its code: other values may read more."""
    paths = {path for setup in setups for path in _files_used(setup) if Path(path).is_file()}
    size = sum(Path(path).stat().st_size for path in paths)
    for folder in sorted({Path(path).parent for path in paths if path.endswith(".py")}):
        for path in reads.project_files(folder):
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
    return CodeBundle(files, places, cwd, search_path, store.code_digest(), os.sep, name)


def _parts(path: str) -> tuple[str, ...]:
    whole = PurePath(path)
    return ("".join(filter(str.isalnum, whole.anchor)) or "root", *whole.parts[1:])


def _files_used(setup: Setup) -> Iterator[str]:
    if setup.process:
        list(general.stream(setup, lambda _: iter(())))  # loads the game and its agents, if nothing has yet
    if isinstance(setup.game, OwnProcess):
        yield from (os.path.normpath(path) for path in setup.game.files())
    for use in provenance.seen(setup).digests:
        yield use.path
        if use.how == "table":
            yield f"{use.path}-wal"
        elif use.how == "matches":
            yield from (str(Path(use.path, name)) for name in reads.matches(use))


_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}


def unpack(bundle: CodeBundle, setup: Setup) -> Setup:
    """Lay the bundle out on a worker, and return the setup as found there."""
    if store.code_digest() != bundle.code_digest:
        raise RunError(
            "A machine of the cluster has another version of balance. Install this one on all of them."
        )
    if not setup.process:
        return setup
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
    return replace(setup, game=game, agent=agent, opponent=next(iter(opponent), None))


def as_at_home(bundle: CodeBundle, seen: Reads) -> Reads:
    """What a worker read, by the sender's paths."""
    if bundle.name not in _unpacked:
        return seen
    home = Path(_unpacked[bundle.name].name).resolve()
    kind = PureWindowsPath if bundle.separator == "\\" else PurePosixPath
    anchors = {parts[0]: kind(path).anchor for path, parts in bundle.places.items()}

    def there(path: str) -> str:
        parts = Path(path).relative_to(home).parts if home in Path(path).parents else ("",)
        return str(kind(anchors[parts[0]], *parts[1:])) if parts[0] in anchors else path

    return seen.renamed(there)
