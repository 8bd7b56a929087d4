"""Finding an external game program, building it if its TOML file has a build command, and starting it."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from balance.errors import InputError, shorten
from balance.isolation import child
from balance.isolation.linux import landlock
from balance.isolation.redirection import programs
from balance.kinds.program import init
from balance.kinds.program.spec import Source
from balance.workspace import current, inside, mentions, paths, project, storage
from balance.workspace.storage import Entry
from balance.workspace.uses import Use
from balance.workspace.watching import unwatched

BUILD_FOLDER = "{build}"  # in a word of a command
_BUILD_SECONDS = 600
_prepared: set[str] = set()


def prepare(source: Source) -> None:
    """Undo earlier writes to the private copy of the game's files, and build the program there if needed."""
    copy = current.required()
    copy.restart()
    if source.digest not in _prepared:
        copy.edit(dict(_edits(source)))
        if source.spec.build:
            _build_once(source)
        _prepared.add(source.digest)


def _edits(source: Source) -> Iterator[tuple[str, bytes]]:
    """Yield (path, new content) for each source file to patch in the private copy of the game's files.

    A buggy version of balance's helper library is replaced, and absolute paths are pointed into the copy.
    """
    copy = current.required()
    workspace = copy.workspace

    def in_copy(folder: str) -> str | None:
        if not mentions.may_be_users_folder(folder) or not workspace.is_private(folder):
            return None
        return copy.locate(folder) if workspace.entry(workspace.resolve(folder)).kind == "folder" else None

    for path in workspace.log.project or ():
        is_own_code = path.endswith(mentions.CODE) and project.PACKAGES not in path
        if is_own_code and workspace.entry(path).kind == "file":
            content = workspace.content(path)
            if init.is_library(path):
                edited = init.newer_library(workspace.text(path)) or content
            else:  # what is built is shared among the copies, so it cannot name any one of them
                edited = content if source.spec.build else mentions.with_whole_paths_moved(content, in_copy)
            if edited != content:
                yield copy.mirror(path), edited


def start(source: Source, variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Start the program in its folder, with piped streams and with `variables` added to its environment."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return _opened(source, source.spec.command, env=os.environ | {"BALANCE": "1", **variables}, **pipes)


def _opened(source: Source, words: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    copy, root = current.required(), inside(source.root)
    first, *rest = (word.replace(BUILD_FOLDER, copy.build) for word in words)
    with unwatched:
        # A program that is elsewhere may be an interpreter, which needs what is installed around it.
        if paths.is_within(os.path.normpath(first), str(source.root)):
            first = current.for_game(first)
        elif first in source.digests and Path(first).is_absolute():
            copy.workspace.log.add(in_place=[copy.workspace.resolve(first)])
        rest = [current.for_game(word) for word in rest]
        is_path = Path(first).name != first
        program = shutil.which(str(root / first) if is_path else first) or shutil.which(str(root / first))
        if program is None:
            fix = "Install it, or give its path"
            if (root / first).is_file():
                fix = "Make it executable, or name its interpreter first"
            raise InputError(
                f"{source.reference} runs '{shorten(words[0])}', which is no program here. {fix}."
            )
        try:
            start: Any = partial(subprocess.Popen, [program, *rest], cwd=root, **options)
            return programs.started(start, program, is_build=words is source.spec.build)
        except OSError as error:
            name = copy.in_users_terms(program)
            raise InputError(
                f"{source.reference} cannot start {name}: {error.strerror}. Correct it."
            ) from None


def _build_once(source: Source) -> None:
    """Build the program if needed, and put the built files in the private copy of the game's folder."""
    copy = current.required()
    path = copy.workspace.storage.build
    version = [source.digest, copy.workspace.answer(Use("project", copy.workspace.root))]
    with child.allowing(_BUILD_SECONDS), unwatched, storage.lock_at(f"{path}.lock"):
        last = storage.read_json(path)
        made = {name: Entry(*entry) for name, entry in last.get("files", {}).items()}
        if last.get("version") != version:
            earlier = copy.adopt(made if last.get("command") == source.spec.build else {}, overwrites=False)
            landlock.unconfined(lambda: _build(source))
            made = earlier | copy.settle()
            storage.write_json(path, {"version": version, "command": source.spec.build, "files": made})
        copy.adopt(made, overwrites=True)


def _build(source: Source) -> None:
    """Run the game's build command with the user's real home folder, where tools keep their packages."""
    variables = os.environ | current.required().workspace.origin.own_folders
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with _opened(source, source.spec.build, env=variables, **streams) as build:
        output = current.in_users_terms(build.communicate()[0].decode(errors="replace"))
    if build.returncode:
        raise InputError(
            f"Building {source.name} failed with exit code {build.returncode}. Fix what it said: "
            + shorten(output[-600:], 600)
        )
