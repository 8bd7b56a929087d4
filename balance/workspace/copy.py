"""One process's private copy of the user's files.

The copy mirrors the user's paths from the root of the disk down, so that `../levels` leads where it should.
"""

import os
import shutil
import stat
import time
from itertools import islice

from balance.workspace import paths, project, storage
from balance.workspace.storage import FOLDER, NOTHING, Entry
from balance.workspace.tree import LONG_AGO, Tree
from balance.workspace.uses import GAME, Use
from balance.workspace.watching import unwatched
from balance.workspace.workspace import Workspace


class Stopped(PermissionError):
    """The error for a write to a user's real file, blocked since it could not go to the private copy."""

    def __init__(self, path: str) -> None:
        super().__init__(f"balance stopped a write to {path}, outside the game's copy. Use a relative path")


class Copy(Tree):
    """The private copy of the user's files in which one process runs their code.

    In its methods, `real` means the path of the user's original file.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.storage)
        self.workspace = workspace
        self._top, self.build = os.path.join(self.folder, "disk"), os.path.join(self.folder, "build")
        self.lasting = f"{self.folder}.lasting"  # a folder that resets leave alone, as for a socket
        # Real paths. All of these but `saves` are cleared by each reset.
        self.opened: set[str] = set()  # for reading, by the game's Python code
        self.written: set[str] = set()
        self.saves: set[str] = set()  # both read and written by some one episode
        self.shadowed: set[str] = set()  # installed files that the episode has written its own version of
        self.stopped: set[str] = set()  # files that the episode was kept from writing
        self.writes, self._has_forked = 0, False
        self._drives: dict[str, str] = {}
        self._placed = 0  # how many of the workspace's entries are laid out
        with unwatched, storage.writing():
            self._lay_out()

    def mirror(self, real: str) -> str:
        """Return the path in this private copy that corresponds to the user's absolute path `real`."""
        drive, rest = os.path.splitdrive(real)
        if not drive:
            return self._top + rest.rstrip(os.sep)
        self._drives[name := "".join(filter(str.isalnum, drive.upper()))] = drive
        return os.path.join(self._top, name) + rest.rstrip(os.sep)

    def real(self, path: str) -> str:
        """Return the user's original path for a path in this private copy; any other path unchanged."""
        if not path.startswith(self._top):
            return path
        rest = path[len(self._top) :] or os.sep
        name, _, tail = rest[1:].partition(os.sep)
        return f"{self._drives[name]}{os.sep}{tail}" if name in self._drives else rest

    def in_users_terms(self, text: str) -> str:
        """Return a message with each path in this private copy replaced by the user's original path."""
        for name, drive in self._drives.items():
            text = text.replace(os.path.join(self._top, name), drive)
        return text.replace(self._top + os.sep, os.sep).replace(self._top, os.sep)

    def locate(self, real: str, writes: bool = False, follows: bool = True) -> str:
        """Return the path to open in place of the user's absolute path `real`, ignoring letter case.

        The file is added to this private copy if need be. With `follows` off, a final symlink is not
        followed.
        """
        with unwatched, self._thread_lock:
            found = paths.resolve(real, self._step, follows)
            if not self.workspace.is_private(found):
                found = os.path.realpath(found) if writes or self.shadowed else found
                if not (writes or found in self.shadowed) or found.startswith(paths.DEVICES):
                    return found
                if (found + os.sep).startswith(self.workspace.log.shared):
                    raise self.stop(found)
                self.shadowed.add(found)
                self._place(found)
            if writes:
                self.note_write(self.mirror(found))
            return self.mirror(found)

    def _step(self, real: str) -> tuple[str, str | None]:
        if not self.workspace.is_private(real):
            return real, None
        entry = self._place(real)
        try:
            is_link = stat.S_ISLNK(os.lstat(self.mirror(real)).st_mode)
        except OSError:
            folder, name = os.path.split(real)
            spelling = entry.value if entry.kind == "alias" else None
            if not spelling and self.mirror(folder) in self._often_checked:  # the game may have written it
                spelling = paths.Spellings.in_folder(self.mirror(folder)).find(name)
            return (
                self._step(os.path.join(folder, spelling)) if spelling and spelling != name else (real, None)
            )
        return real, self.real(os.readlink(self.mirror(real))) if is_link and entry.kind != "shared" else None

    def names(self, folder: str) -> dict[str, str]:
        """Return {name: type, such as "file"} for a folder, including the user's files not yet copied."""
        with unwatched, self._thread_lock:
            with os.scandir(folder) as children:
                here = {each.name: _kind_of(each) for each in children}
            listed = self.workspace.names(self.real(folder)) if folder.startswith(self._top) else {}
            placed = self._children.get(folder, ())
            names = {name: kind for name, kind in listed.items() if name not in placed} | here
            return {name: kind for name, kind in names.items() if listed.get(name) != "hidden"}

    def _lay_out(self) -> None:
        workspace, origin = self.workspace, self.workspace.origin
        workspace.begin()
        shutil.rmtree(self.lasting, ignore_errors=True)
        os.makedirs(self.lasting, exist_ok=True)
        for path in (self.temporary, self.build, self._top):
            self._register(path, FOLDER, self._original)
        folders = [origin.cwd, *origin.own_folders.values()]
        for real in (*map(workspace.resolve, folders), *filter(None, [origin.root])):
            self._register(self.mirror(real), FOLDER, self._original)
        self._register_new()
        self._lay_out_originals()
        self._often_checked |= {self.mirror(workspace.resolve(at)) for at in (*folders, origin.root or "/")}
        self._sees_reads = self._access_times_work()

    def _register_new(self) -> list[str]:
        entries = self.workspace.log.entries
        new, self._placed = list(islice(entries.items(), self._placed, None)), len(entries)
        present = ((self.mirror(real), entry) for real, entry in new if entry.kind not in ("absent", "alias"))
        added = []
        for path, entry in sorted(present):
            # Anything below a link would be written through it.
            is_in_folder = self._original.get(os.path.dirname(path), FOLDER).kind == "folder"
            if is_in_folder and path not in self._original:
                self._register(path, entry, self._original)
                added.append(path)
        return added

    def catch_up(self) -> None:
        """Add to this private copy the user's files that have been cached since the last call."""
        if self._placed < len(self.workspace.log.entries):
            with unwatched, self._thread_lock, storage.writing():
                for path in self._register_new():
                    self._create_if_free(path)

    def _place(self, real: str) -> Entry:
        if (folder := os.path.dirname(real)) != real and self.mirror(folder) not in self._original:
            self._place(folder)
        entry = self.workspace.entry(real)
        self.catch_up()
        return entry

    def _link(self, path: str, entry: Entry) -> None:
        real = self.real(path)
        target = os.path.normpath(os.path.join(os.path.dirname(real), self.real(entry.value) or real))
        is_copied = entry.kind == "link" and self.workspace.is_private(target)
        text = os.path.relpath(self.mirror(target), os.path.dirname(path)) if is_copied else target
        try:
            os.symlink(text, path, os.path.isdir(target))
        except OSError:  # as on Windows, without the privilege
            if not os.path.isdir(target):
                shutil.copy(target, path)
            elif is_copied:
                shutil.copytree(target, path)
            else:
                os.mkdir(path)

    def _access_times_work(self) -> bool:
        probe = f"{self.folder}.probe"
        with open(probe, "wb") as file:
            file.write(b"x")
        os.utime(probe, ns=(LONG_AGO, time.time_ns()))
        with open(probe, "rb") as file:
            file.read()
        return os.stat(probe).st_atime_ns != LONG_AGO

    def note_write(self, path: str) -> None:
        """Record that the game wrote to `path`, so that it is always checked and undone between episodes."""
        with self._thread_lock:
            self.version += 1
            self.writes += 1
            self.written.add(self.real(path))
            if path in self._stamps:
                self._often_checked.add(path)
            while (path := os.path.dirname(path)) not in self._stamps and path.startswith(self.folder):
                pass
            self._often_checked.add(path)

    def note_fork(self) -> None:
        """Record that this process has forked, so that files added by the fork do not count as writes."""
        self._has_forked = True

    def stop(self, real: str) -> Stopped:
        """Record that a write to one of the user's files was stopped, and return the error to raise."""
        self.stopped.add(real)
        if real not in self.workspace.log.stopped:
            self.workspace.log.add(stopped=[real])
        return Stopped(real)

    def account_for(self, path: str) -> None:
        """Note that a read of `path` has been logged, so that it is not logged twice."""
        self._accounted.add(path)

    def _note_reads(self, read: list[str], has_seen_all: bool) -> None:
        if not self._sees_reads:
            read = list(self._stamps.keys() - self._accounted) if has_seen_all else []
        uses, workspace = [], self.workspace
        for path in read:
            self._accounted.add(path)
            kind, real = self._original.get(path, NOTHING).kind, self.real(path)
            is_covered = real.endswith(paths.SQLITE_LOGS) or workspace.is_in_project(real)
            if kind == "file" and not is_covered and (self._sees_reads or not project.is_document(real)):
                uses.append(Use("content", real))
        workspace.note((GAME, use) for use in uses)

    def reset(self, everything: bool = False) -> bool:
        with unwatched, self._thread_lock:
            if self._has_forked:  # what the other process has brought is no write
                self.workspace.log.refresh()
                self.catch_up()
            self.saves |= self.written & self.opened
            for table in (self.opened, self.written, self.shadowed, self.stopped):
                table.clear()
            if not super().reset(everything):
                return False
            try:
                os.getcwd()
            except FileNotFoundError:  # the game removed the folder that it was in
                os.chdir(self.mirror(self.workspace.origin.cwd))
            return True


def _kind_of(child: os.DirEntry[str]) -> str:
    return "link" if child.is_symlink() else "folder" if child.is_dir() else "file"
