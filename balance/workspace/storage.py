"""A project's folder in the cache, which lets the next command copy only what has changed.

`contents/` holds each version of each file, and `known.json` the hashes, sizes and dates of the user's files.
`build.json` records what a program's last build made. `logs/` records the files that each command has cached.
Each numbered folder is a private copy of the files. A log or copy in use is locked by its `.lock` file.
"""

import hashlib
import itertools
import json
import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple

from balance import places
from balance.errors import RunError
from balance.workspace.watching import for_each

if TYPE_CHECKING:
    from filelock import BaseFileLock

_KEPT_PROJECTS = 8
_BLOCK_BYTES = 1 << 20
_SETTLED_SECONDS = 0.05  # even fine-grained file times come from a clock that moves in steps
_COARSEST_SECONDS = 2.0  # of a file's date, on any file system


class Entry(NamedTuple):
    """What was at a path when it was first examined: a file with its hash, a folder, a link or nothing.

    An `alias` is a name that exists only in another letter case.
    """

    kind: Literal["file", "folder", "link", "shared", "alias", "absent"]
    value: str = ""  # a file's digest, a link's target, or an alias's true name
    size: int = 0
    mtime_ns: int = 0
    is_executable: bool = False

    @classmethod
    def of_file(cls, digest: str, facts: os.stat_result) -> "Entry":
        """Return the entry for a file with this digest and this result of `os.stat`."""
        return cls("file", digest, facts.st_size, facts.st_mtime_ns, bool(facts.st_mode & stat.S_IXUSR))

    @classmethod
    def of_spelling(cls, spelling: str | None) -> "Entry":
        """Return the entry for a name that is not on disk.

        `spelling` is the same name in another letter case, if that exists. The entry then points to it.
        """
        return cls("alias", spelling) if spelling else NOTHING


FOLDER, NOTHING = Entry("folder"), Entry("absent")


def digest_of(content: bytes) -> str:
    """Return the digest under which a file with these bytes is stored."""
    return hashlib.sha256(content).hexdigest()[:16]


def lock_at(path: str | Path) -> "BaseFileLock":
    """Return a file lock that any thread may release, and that is released if its process is killed."""
    import filelock  # late, since built-in games need none

    return filelock.FileLock(path, thread_local=False)


def try_lock(path: str | Path) -> "BaseFileLock | None":
    """Acquire and return the file lock at a path; None if it is already held."""
    with suppress(TimeoutError):
        (lock := lock_at(path)).acquire(blocking=False)
        return lock
    return None


def read_json(path: str) -> dict[str, Any]:
    """Return the JSON object in a cache file; empty if the file is missing or damaged."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return dict(json.load(file))
    return {}


def write_json(path: str, table: dict[str, Any]) -> None:
    """Replace a cache file atomically with a JSON object."""
    temporary = f"{path}.{secrets.token_hex(4)}"
    Path(temporary).write_text(json.dumps(table))
    with suppress(PermissionError):  # on Windows, while another process reads it
        os.replace(temporary, path)


def all_projects() -> Path:
    """Return the folder of the cache that holds one folder for each project."""
    return places.cache_folder().resolve() / "workspaces"


@contextmanager
def writing() -> Iterator[None]:
    """Turn an OSError within the block into a RunError that says the cache cannot be written."""
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Could not copy the game's files into {all_projects()}: {error.strerror or error}. "
            "Make room there, or set BALANCE_CACHE to another folder."
        ) from error


class Storage:
    """One project's folder in the cache: file contents by hash, access logs, and private copies."""

    def __init__(self, key: str) -> None:
        self.folder = str(all_projects() / key)
        self.build = os.path.join(self.folder, "build.json")
        self._contents = os.path.join(self.folder, "contents")

    def log_path(self, name: str) -> str:
        """Return the path of the file-access log for the snapshot of the user's files called `name`."""
        return os.path.join(self.folder, "logs", name)

    def claim(self, name: str) -> "BaseFileLock":
        """Create the log file `name`, and return a held lock that keeps this cache folder from deletion."""
        with writing():
            all_projects().mkdir(mode=0o700, parents=True, exist_ok=True)
            with lock_at(all_projects() / ".lock"):
                for part in ("contents", "logs"):
                    Path(self.folder, part).mkdir(parents=True, exist_ok=True)
                if not _is_in_use(Path(self.folder)):
                    self._drop_old_contents()
                (lock := lock_at(self.log_path(name) + ".lock")).acquire()
                Path(self.log_path(name)).touch()
                os.utime(self.folder)
                _delete_unused(_KEPT_PROJECTS)
        return lock

    def _drop_old_contents(self) -> None:
        current = {digest for digest, *_ in read_json(os.path.join(self.folder, "known.json")).values()}
        current |= {entry[1] for entry in read_json(self.build).get("files", {}).values()}
        for name in set(os.listdir(self._contents)) - current:
            os.unlink(self.content(name))

    def claim_copy(self) -> tuple[str, "BaseFileLock"]:
        """Lock a free folder for this process's private copy of the user's files; return it and the lock."""
        folders = (os.path.join(self.folder, str(number)) for number in itertools.count())
        return next((folder, lock) for folder in folders if (lock := try_lock(f"{folder}.lock")))

    def content(self, digest: str) -> str:
        """Return the path of the stored file with that digest."""
        return os.path.join(self._contents, digest)

    @cached_property
    def _known(self) -> dict[str, list[Any]]:
        return read_json(os.path.join(self.folder, "known.json"))

    def entries(self, paths: list[str]) -> list[Entry]:
        """Return an `Entry` (type, hash, size) for each path, and cache each file that is new or changed."""
        known = (path for path in paths if path in self._known)
        unchanged = {path: entry for path in known if (entry := self._unchanged(path))}
        rest = [path for path in paths if path not in unchanged]
        found = unchanged | dict(zip(rest, for_each(self.take, rest), strict=True))
        return [found[path] for path in paths]

    def _unchanged(self, path: str) -> Entry | None:
        digest, *stamp = self._known[path]
        with suppress(OSError):
            if _stamp(facts := os.lstat(path)) == stamp and os.path.exists(self.content(digest)):
                return Entry.of_file(digest, facts)
        return None

    def take(self, path: str) -> Entry:
        """Return an `Entry` (type, hash, size) for a path as it is now, and cache a file's content."""
        try:
            facts = os.lstat(path)
            if stat.S_ISLNK(facts.st_mode):
                return Entry("link", os.readlink(path))
            if not stat.S_ISREG(facts.st_mode):
                return FOLDER if stat.S_ISDIR(facts.st_mode) else Entry("shared")
            with open(path, "rb", buffering=0) as file:
                digest, size, after = self.keep_stream(file), file.tell(), os.fstat(file.fileno())
        except FileNotFoundError:
            return NOTHING
        except OSError:  # it is unreadable, as the game will find too
            return Entry("shared")
        if (stamp := _stamp(facts)) and stamp == _stamp(after):
            self._known[path] = [digest, *stamp]
        return Entry.of_file(digest, facts)._replace(size=size)

    def keep_stream(self, source: IO[bytes]) -> str:
        """Store the content of an open file, and return its digest."""
        hashed, temporary = hashlib.sha256(), self.content(f"new-{secrets.token_hex(8)}")
        with writing():
            with open(temporary, "wb") as copy:
                while block := source.read(_BLOCK_BYTES):
                    hashed.update(block)
                    copy.write(block)
            if os.path.exists(kept := self.content(digest := hashed.hexdigest()[:16])):
                os.unlink(temporary)  # Windows could not replace it while another process reads it
            else:
                os.replace(temporary, kept)
        return digest

    def remember(self, taken: Iterable[str]) -> None:
        """Save the digests of exactly these files, so that the next command need not hash them again."""
        with writing():
            known = {path: self._known[path] for path in taken if path in self._known}
            write_json(os.path.join(self.folder, "known.json"), known)


def _stamp(facts: os.stat_result) -> list[int] | None:
    """Return numbers that change whenever the file does; None if its times cannot be trusted to show that."""
    age = time.time() - max(facts.st_mtime, facts.st_ctime)
    is_recent = abs(age) < (_COARSEST_SECONDS if facts.st_mtime_ns % 10**7 == 0 else _SETTLED_SECONDS)
    # On Windows an edit can reset every file time, so only large files are judged by their times there.
    if is_recent or (os.name == "nt" and facts.st_size < _BLOCK_BYTES):
        return None
    return [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino]


def _is_in_use(project: Path) -> bool:
    """Return whether a running command uses this cache folder, and delete the logs of finished commands."""
    is_in_use = False
    for path in project.glob("logs/*.lock"):
        if lock := try_lock(path):
            lock.release()
            for file in project.glob(f"logs/{path.stem}*"):
                file.unlink(missing_ok=True)
        is_in_use |= lock is None
    return is_in_use


def _delete_unused(kept: int) -> int:
    projects = sorted((path for path in all_projects().iterdir() if path.is_dir()), key=os.path.getmtime)
    freed = 0
    for project in projects[: max(len(projects) - kept, 0)]:
        if not _is_in_use(project):
            freed += sum(os.lstat(path).st_size for path in project.rglob("*") if path.is_file())
            shutil.rmtree(project, ignore_errors=True)
    return freed


def clear() -> int:
    """Delete the cached copies of users' projects that no command is using, and return the bytes freed."""
    if not all_projects().is_dir():
        return 0
    with lock_at(all_projects() / ".lock"):
        return _delete_unused(0)
