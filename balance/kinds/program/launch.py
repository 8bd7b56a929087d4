"""Finding a program, building it if its spec says how, and starting it."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from balance.errors import InputError, shorten
from balance.isolation import child, files_read
from balance.kinds.program.spec import Source
from balance.places import cache_folder
from balance.usercode import reads

BUILD_FOLDER = "{build}"  # in a word of a command
CODE = (
    ".js",
    ".cjs",
    ".mjs",
    ".ts",
    ".lua",
    ".cs",
    ".gd",
    ".py",
    ".rb",
    ".c",
    ".cpp",
    ".h",
    ".rs",
    ".go",
    ".java",
)
_BUILD_SECONDS = 600


def start(source: Source, variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Start the program in its folder, with pipes, and these further environment variables."""
    # Only code is looked at again, since a game may write its own data, such as a high score.
    code = [name for name in source.digests if name.endswith(CODE) or name in source.spec.command]
    if edited := [
        name for name in code if files_read.digest(str(source.root / name)) != source.digests[name]
    ]:
        raise reads.Edited.of(edited)
    folder = _built(source) if source.spec.build else None
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return _opened(
        source, source.spec.command, folder, env=os.environ | {"BALANCE": "1", **variables}, **pipes
    )


def _opened(
    source: Source, words: Sequence[str], folder: Path | None, **options: Any
) -> "subprocess.Popen[bytes]":
    first, *rest = (word.replace(BUILD_FOLDER, str(folder)) if folder else word for word in words)
    is_path = Path(first).name != first
    program = shutil.which(str(source.root / first) if is_path else first) or shutil.which(
        str(source.root / first)
    )
    if program is None:
        there = (source.root / first).is_file()
        fix = "Make it executable, or name its interpreter first" if there else "Install it, or give its path"
        raise InputError(f"{source.reference} runs '{shorten(first)}', which is no program here. {fix}.")
    try:
        with files_read.unrecorded():  # or a whole interpreter would count among the game's files
            return subprocess.Popen([program, *rest], cwd=source.root, **options)
    except OSError as error:
        raise InputError(
            f"{source.reference} cannot start {program}: {error.strerror}. Correct it."
        ) from None


def _built(source: Source) -> Path:
    """The folder to build into. It is in the cache, so that the game's own stays as it was."""
    folder = cache_folder() / "builds" / reads.digest_of(bytes(source.root / Path(source.reference).name))
    folder.mkdir(parents=True, exist_ok=True)
    note = folder / ".built-from"
    with child.allowing(_BUILD_SECONDS), FileLock(folder / ".lock"):
        if not note.exists() or note.read_text() != source.digest:
            note.unlink(missing_ok=True)
            _build(source, folder)
            note.write_text(source.digest)
    return folder


def _build(source: Source, folder: Path) -> None:
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with _opened(source, source.spec.build, folder, **streams) as build:
        output = build.communicate()[0].decode(errors="replace")
    if build.returncode:
        raise InputError(
            f"Building {source.name} failed with exit code {build.returncode}. Fix what it said: "
            + shorten(output[-600:], 600)
        )
