"""The TOML file (spec) that says how to run an external game program, and the files of that game."""

import glob
import hashlib
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from balance import files
from balance.errors import InputError
from balance.files import ByName
from balance.game.protocol import DEFAULT_TIMEOUT
from balance.game.user_game import UserSource
from balance.workspace import Workspace, paths, project
from balance.workspace.disk import AT_ONCE, LIMIT
from balance.workspace.uses import GAME, Use
from balance.workspace.watching import unwatched

FORMAT_VERSION = 1
_MOST_NAMED = 1000  # files that a result lists one by one, so that `diff` can say which changed
_BUILT = ("bin", "obj", "build", "dist", "target")


class ProgramSpec(files.Spec):
    """The TOML file that says how to build and run an external game program. See docs/programs.md."""

    format_version: int = FORMAT_VERSION
    command: list[str] = Field(min_length=1, max_length=1000)
    build: list[str] = Field(default_factory=list, max_length=1000)
    title: str | None = None
    win_score: float | None = None
    max_steps: int | None = Field(None, ge=1)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0)
    scripted: str | None = None
    presets: dict[str, ByName] = Field(default_factory=dict)
    files: list[str] = Field(default_factory=list, max_length=1000)

    @field_validator("command", "build", mode="before")
    @classmethod
    def _has_no_shell(cls, words: Any) -> Any:
        if isinstance(words, str):
            raise InputError('No shell runs it, so write it as a list of words, such as ["node", "game.js"]')
        if isinstance(words, list) and any("\0" in str(word) for word in words):
            raise InputError("A word holds a null character. Remove it")
        return words


@dataclass(frozen=True, kw_only=True)
class Source(UserSource):
    """An external game program's folder and TOML settings, with hashes of its files as they were loaded."""

    spec: ProgramSpec
    digests: dict[str, str]  # of its own files, by path from the root, once they have been taken

    @property
    def name(self) -> str:
        """The game's name: that of its TOML file without the suffix, or of its folder for game.toml."""
        stem = Path(self.reference).stem
        return self.root.name if stem.casefold() == "game" else stem

    @cached_property
    def digest(self) -> str:
        """A hash of the program's run and build commands and its files, wherever the folder is."""
        facts = self.spec.command, self.spec.build, sorted(self.digests.items())
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def recognises(reference: str) -> bool:
    """Return whether `--game` names a program's spec, which is a TOML file with a `command`."""
    path = Path(reference.strip()).expanduser()
    is_spec = path.suffix.lower() == ".toml" and path.is_file()
    return is_spec and "command" in map(str.casefold, files.read_toml(path))


def read(reference: str, score: str | None) -> Source:
    """Read the TOML file that `--game` names, without running the program or reading its other files."""
    path = Path(reference.strip()).expanduser()
    spec, root = files.read_spec(ProgramSpec, path, FORMAT_VERSION), path.resolve().parent
    return Source(reference=reference, score=score, root=root, spec=spec, digests={})


def workspace_for(source: Source) -> Workspace:
    """Return a new `Workspace`, which makes the private copy of this program's files."""
    spec, root, own = source.spec, source.root, Path(source.reference.strip()).name
    listed = []
    for pattern in spec.files:
        if not (found := glob.glob(pattern, root_dir=root, recursive=True)):  # noqa: PTH207
            raise InputError(f"{own}: files has '{pattern}', which matches nothing. Correct it.")
        listed += found
    named, built = _named_files(source), _BUILT if spec.build else ()
    parts = (tuple(os.path.normpath(root / name) for name in names) for names in (named, listed, built))
    return Workspace.of(root, project.Program(str(root / own), *parts))


def _named_files(source: Source) -> list[str]:
    """Return the words of the run and build commands that are paths of the user's files, such as game.js."""
    words = (*source.spec.command, *source.spec.build)
    # Path.is_file would raise an error for a word that is too long to be a path.
    found = (word for word in words if os.path.isfile(source.root / word))  # noqa: PTH113
    return [word for word in found if not (Path(word).is_absolute() and paths.is_installed(word))]


def with_files(source: Source, workspace: Workspace) -> Source:
    """Return `source` with a hash of each game file. Raises InputError if the folder is too big to copy."""
    if (taken := workspace.log.project) is None:
        limit = AT_ONCE if workspace.root in workspace.origin.personal_folders else LIMIT
        raise InputError(
            f"{source.root} holds over {limit}, the limit for a game there. Give it a folder of its own, "
            f'or name its files in {Path(source.reference).name}, as in files = ["src/**/*.js", "levels"].'
        )
    own = [path for path in taken if project.PACKAGES not in path.removeprefix(workspace.root)]
    used = [Use("project", workspace.root), *(Use("content", path) for path in own[:_MOST_NAMED])]
    workspace.note((GAME, use) for use in used)
    with unwatched:
        named = {word: os.path.normpath(source.root / word) for word in _named_files(source)}
    named |= {paths.relative(path, workspace.root): path for path in own}

    def digest(path: str) -> str:
        entry = workspace.log.entries.get(path)  # most are plain files, which need no more than this
        return entry.value if entry and entry.kind == "file" else workspace.answer(Use("content", path))

    return replace(source, digests={name: digest(path) for name, path in named.items()})
