"""A program's TOML spec, and the files that make up its game."""

import glob
import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from balance import files, usercode
from balance.errors import InputError
from balance.game.protocol import DEFAULT_TIMEOUT
from balance.isolation import files_read
from balance.usercode import reads

FORMAT_VERSION = 1
MAX_FILES, MAX_BYTES = 20_000, 4_000_000_000
_NOT_RULES = (".html", ".log", ".md")
_BUILT = ("bin", "obj", "build", "dist", "target")


class ProgramSpec(files.Spec):
    """The file, which docs/programs.md describes."""

    format_version: int = FORMAT_VERSION
    command: list[str] = Field(min_length=1, max_length=1000)
    build: list[str] = Field(default_factory=list, max_length=1000)
    title: str | None = None
    win_score: float | None = None
    max_steps: int | None = Field(None, ge=1)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0)
    scripted: str | None = None
    presets: dict[str, files.ByName] = Field(default_factory=dict)
    files: list[str] = Field(default_factory=list, max_length=1000)

    @field_validator("command", "build", mode="before")
    @classmethod
    def _has_no_shell(cls, words: Any) -> Any:
        if isinstance(words, str):
            raise InputError('No shell runs it, so write it as a list of words, such as ["node", "game.js"]')
        if isinstance(words, list) and any("\0" in str(word) for word in words):
            raise InputError("A word holds a null character. Remove it")
        return words


@dataclass(frozen=True)
class Source:
    """Where a program is, and what its files held when it was loaded."""

    reference: str  # as given to --game
    spec: ProgramSpec
    root: Path  # the spec's folder
    digests: dict[str, str]  # by path from the root

    @property
    def name(self) -> str:
        """The spec's, or its folder's if it is just called game.toml."""
        stem = Path(self.reference).stem
        return self.root.name if stem.casefold() == "game" else stem

    @property
    def digest(self) -> str:
        """A digest of the commands and the files, which is the same wherever the folder is."""
        facts = self.spec.command, self.spec.build, sorted(self.digests.items())
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def recognises(reference: str) -> bool:
    """Whether `--game` names a program's spec. Nothing is run."""
    path = Path(reference.strip()).expanduser()
    is_spec = path.suffix.lower() == ".toml" and path.is_file()
    return is_spec and "command" in map(str.casefold, files.read_toml(path))


def read(reference: str) -> Source:
    """The source that `--game` names. Nothing is run."""
    path = Path(reference.strip()).expanduser()
    spec, root = files.read_spec(ProgramSpec, path, FORMAT_VERSION), path.resolve().parent
    names = list(itertools.islice(_names(spec, root, path.name), MAX_FILES + 1))
    if len(names) > MAX_FILES or sum((root / name).stat().st_size for name in names) > MAX_BYTES:
        raise InputError(
            f"The game in {root} has over {MAX_FILES:,} files or {MAX_BYTES:,} bytes, the limit. Name those "
            f'that hold its rules in {path.name}, as in files = ["src/**/*.js", "levels/*"].'
        )
    return Source(reference, spec, root, {name: files_read.digest(str(root / name)) for name in names})


def _names(spec: ProgramSpec, root: Path, own: str) -> Iterator[str]:
    programs = [word for word in (*spec.command[:1], *spec.build[:1]) if not Path(word).is_absolute()]
    yield from (word for word in (*programs, *spec.command[1:], *spec.build[1:]) if _is_file(root / word))
    for pattern in spec.files:
        found = [Path(name) for name in glob.iglob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
        if not found:
            raise InputError(f"{own}: files has '{pattern}', which matches nothing. Correct it.")
        for name in found:
            within = reads.project_files(root / name) if (root / name).is_dir() else [root / name]
            yield from ((name / path.relative_to(root / name)).as_posix() for path in within)
    for path in () if spec.files else reads.project_files(root, _BUILT if spec.build else ()):
        if path != root / own and path.suffix.lower() not in _NOT_RULES:
            yield path.relative_to(root).as_posix()
    if Path(first := spec.command[0]).is_absolute() and usercode.is_users(first) and _is_file(Path(first)):
        yield first


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # no path at all, as with too long a word
        return False
