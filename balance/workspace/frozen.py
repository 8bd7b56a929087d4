"""One version of the user's files: each is copied to the cache on first use, and never read again."""

import bisect
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from balance.errors import InputError
from balance.workspace import disk, paths
from balance.workspace.disk import LIMIT, Names, Size, TooLarge
from balance.workspace.log import Log
from balance.workspace.storage import FOLDER, NOTHING, Entry, Storage, digest_of
from balance.workspace.uses import Edited
from balance.workspace.watching import unwatched

_LARGEST_CODE, _SLOW_TO_HASH = 2_000_000, 5_000_000  # bytes
_ERRORS = {"edited": Edited, "input": InputError}


class Program(NamedTuple):
    """The absolute paths that an external game program's TOML file refers to."""

    spec: str = ""
    named: tuple[str, ...] = ()  # in its commands
    listed: tuple[str, ...] = ()  # in its `files`; if there are none, its whole folder is the game
    built: tuple[str, ...] = ()  # the folders that its build creates; none if it has no build


class Origin(NamedTuple):
    """The details that another process needs in order to open the same snapshot of the user's files."""

    name: str
    root: str  # the game's folder; empty if it has none
    cwd: str
    own_folders: dict[str, str]  # the user's home and config folders, by their environment variables
    personal_folders: frozenset[str]
    search_path: tuple[str, ...]  # the user's own folders in `sys.path`
    began_ns: int
    program: Program | None = None
    is_sealed: bool = False  # on a machine without the user's files, where nothing more can be taken


class FrozenFiles:
    """A snapshot of the user's files, each as it was when any of a command's processes first asked for it.

    To *take* a path is to record what is there, and to copy a file's content to the cache. Paths given to
    `entry` and `names` must have no symlinks before their last component; `resolve` removes those.
    """

    def __init__(self, origin: Origin) -> None:
        self.origin, self.root = origin, origin.root
        with unwatched:
            self.storage = Storage(digest_of(os.fsencode(origin.root or origin.cwd))[:10])
        self.log = Log(self.storage.log_path(origin.name))
        self._listed_spellings: dict[str, paths.Spellings] = {}  # by folder, from the log's listings
        self._disk_spellings: dict[str, paths.Spellings] = {}  # by folder, from the user's disk

    def is_private(self, path: str) -> bool:
        """Return whether the user's code gets a copy of a path, rather than the original."""
        if (path + os.sep).startswith((self.storage.folder + os.sep, *self.log.shared)):
            return False
        return (bool(self.root) and paths.is_within(path, self.root)) or not paths.is_installed(path)

    def _known(self, path: str) -> Entry | None:
        """Return what is already recorded about a path, such as file or absent; None if nothing is."""
        if entry := self.log.entries.get(path):
            return entry
        folder, name = os.path.split(path)
        if not name:
            return FOLDER
        if (names := self.log.listings.get(folder)) is None:
            is_empty = (parent := self._known(folder)) is not None and parent.kind in ("absent", "file")
            return NOTHING if is_empty else None
        if name in names:
            return None
        if folder not in self._listed_spellings:
            self._listed_spellings[folder] = paths.Spellings(names)
        return Entry.of_spelling(self._listed_spellings[folder].find(name))

    def entry(self, path: str) -> Entry:
        """Return whether a path held a file, a folder, a link or nothing when it was first asked for."""
        if entry := self._known(path):
            return entry
        with self.log.locked():
            if not (self._known(path) or self.origin.is_sealed):
                self._take(path)
            return self._known(path) or NOTHING

    def names(self, folder: str) -> Names:
        """Return {name: type, such as "file" or "link"} for a folder, as it was when first listed."""
        if folder not in self.log.listings and self.entry(folder).kind == "folder":
            with self.log.locked(), suppress(FileNotFoundError):
                if not (folder in self.log.listings or self.origin.is_sealed):
                    self.log.add(listings={folder: disk.names_in(folder)})
        return self.log.listings.get(folder, {})

    def _take(self, path: str) -> None:
        if (spelling := self._spelling_on_disk(path)) != os.path.basename(path):
            self.log.add(entries={path: Entry.of_spelling(spelling)})
            return
        logs = [path + ending for ending in paths.SQLITE_LOGS if os.path.isfile(path + ending)]
        if self.log.size.bytes + os.lstat(path).st_size > LIMIT.bytes or self.log.size.files > LIMIT.files:
            self.refuse(f"With {path}, the game asks for over {LIMIT}, the limit. Have it read less.")
        self._keep([path, *logs], {})

    def _spelling_on_disk(self, path: str) -> str | None:
        """Return the path's last part in the letter case that the disk has; None if there is no such file."""
        folder, name = os.path.split(path)
        exists = os.path.lexists(path)
        if exists and not os.path.lexists(os.path.join(folder, name.swapcase())):
            return name
        if folder not in self._disk_spellings:
            self._disk_spellings[folder] = paths.Spellings.in_folder(folder)
        found = self._disk_spellings[folder].find(name)
        if found and os.path.lexists(os.path.join(folder, found)):  # it may have gone since the listing
            return found
        return name if exists else None

    def _keep(self, others: Iterable[str], folders: dict[str, Names], shared: Iterable[str] = ()) -> None:
        entries = dict.fromkeys(folders, FOLDER) | dict.fromkeys(shared, Entry("shared"))
        files = sorted(path for path in others if path not in self.log.entries)
        entries |= zip(files, self.storage.entries(files), strict=True)
        new = {path: entry for path, entry in entries.items() if path not in self.log.entries}
        self.log.add(entries=new, listings={at: folders[at] for at in folders if at not in self.log.listings})
        if folders or any(entry.size > _SLOW_TO_HASH for entry in new.values()):
            self.storage.remember(self.log.entries)

    def resolve(self, path: str) -> str:
        """Return a path with its links followed, and in the letter case that the disk has."""

        def step(part: str) -> tuple[str, str | None]:
            entry = self.entry(part) if self.is_private(part) else FOLDER
            if entry.kind == "alias":
                return step(os.path.join(os.path.dirname(part), entry.value))
            return part, entry.value if entry.kind == "link" else None

        with unwatched:
            return paths.resolve(path, step)

    def take_tree(self, top: str, limit: Size, left_out: frozenset[str] = frozenset()) -> list[str] | None:
        """Cache a file or a whole folder, and return the paths; None, caching nothing, if over `limit`."""
        with self.log.locked():
            if self.origin.is_sealed:
                return [path for path in self.log.entries if paths.is_within(path, top)]
            try:
                if not self.is_private(top := self.resolve(top)):
                    return []
                tree = disk.tree_at(top, limit, left_out)
            except TooLarge:
                return None
            shared = [path for path, kind in tree.others.items() if kind == "shared"]
            self._keep(tree.others.keys() - shared, tree.folders, shared)
            for link in (path for path, kind in tree.others.items() if kind == "link"):
                self.resolve(link)  # takes the folders and links on the way to its target
            return [path for path in tree.others if self.log.entries[path].kind in ("file", "link")]

    def is_in_project(self, path: str) -> bool:
        """Return whether a file counts towards the hash of the game's whole folder."""
        files = self.log.project or []
        at = bisect.bisect_left(files, path)
        return files[at : at + 1] == [path]

    def may_take_whole(self, path: str) -> bool:
        """Return whether a file or folder that the game's source mentions may be copied in full.

        Installed software and general folders such as Downloads may not. Nor may a folder that contains the
        game or the working directory.
        """
        is_around = any(paths.is_within(folder, path) for folder in (self.root, self.origin.cwd) if folder)
        return self.is_private(path) and not is_around and path not in self.origin.personal_folders

    def content(self, path: str) -> bytes:
        """Return the bytes of a source file; empty if it is missing, or too large to be source."""
        entry = self.entry(self.resolve(path))
        if entry.kind != "file" or entry.size > _LARGEST_CODE:
            return b""
        with unwatched:
            return Path(self.storage.content(entry.value)).read_bytes()

    def text(self, path: str) -> str:
        """Return the text of a source file; empty if it is missing, or too large to be source."""
        return self.content(path).decode(errors="replace").replace("\r\n", "\n")

    def edited(self, taken: Iterable[str]) -> list[str]:
        """Return those of the given files that have changed on the user's disk since they were cached."""
        files = sorted({path for path in list(taken) if self.log.entries.get(path, NOTHING).kind == "file"})
        with unwatched:
            now = dict(zip(files, self.storage.entries(files), strict=True))
        return [path for path in files if now[path].value != self.log.entries[path].value]

    def refuse(self, message: str, error: str = "input") -> NoReturn:
        """Raise an error, and also log it so that it can be raised again if the game catches it."""
        self.log.add(problems=[(error, message)])
        raise _ERRORS[error](message)

    def raise_refusals(self) -> None:
        """Raise again the first file error, such as a size limit, that any process logged, if any did."""
        self.log.refresh()
        for error, message in self.log.problems:
            raise _ERRORS[error](message)
