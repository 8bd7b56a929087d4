"""Copying a game's whole folder up front, for external programs, whose files cannot be copied on demand."""

import os
import re

from balance.workspace import mentions, paths
from balance.workspace.disk import AT_ONCE, LIMIT
from balance.workspace.frozen import FrozenFiles, Program

PACKAGES = "node_modules"
_DOCUMENT = re.compile(r".*\.(md|html|log|nc|pdf|ipynb)|(readme|licen[cs]e|changelog)(\.(txt|rst))?", re.I)
_OUTPUTS = (".csv", ".json", ".toml", ".txt", ".xml", ".png", ".svg", ".gif")  # balance's, or a shell's `>`
_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".csproj")


def is_document(path: str) -> bool:
    """Return whether a file is a dotfile or a document such as a README, so presumably not game data."""
    name = os.path.basename(path)
    return name.startswith(".") or bool(_DOCUMENT.fullmatch(name))


def take(workspace: FrozenFiles) -> list[str] | None:
    """Cache the game's whole folder, and return the files that go into its hash; None if it is too large."""
    log, root, program = workspace.log, workspace.root, workspace.origin.program or Program()
    with log.locked():
        if log.project is not None or workspace.origin.is_sealed or not root:
            return log.project or []
        limit = AT_ONCE if root in workspace.origin.personal_folders or program.listed else LIMIT
        whole = workspace.take_tree(root, limit, frozenset(program.built))
        if whole is None and not program.listed:
            return None
        named = [file for path in (*program.named, *program.listed) for file in _required(workspace, path)]
        own = [] if program.listed else [path for path in whole or () if path != program.spec]
        named += _packages(workspace, [*named, *own])
        mentioned, suffixes = _mentioned(workspace, [*named, *own], set(whole or ()))
        # A build may embed any file, and a binary does not show which files it names.
        counts_outputs = program.built or not any(path.endswith(mentions.CODE) for path in own)
        outputs = () if counts_outputs else tuple(set(_OUTPUTS) - suffixes)
        own = [path for path in own if os.path.dirname(path) != root or not path.lower().endswith(outputs)]
        own = [path for path in own if PACKAGES in path or "/." not in f"/{paths.relative(path, root)}"]
        log.add(project=sorted({*named, *(path for path in (*own, *mentioned) if not is_document(path))}))
        return log.project


def _required(workspace: FrozenFiles, path: str) -> list[str]:
    if (files := workspace.take_tree(path, LIMIT)) is None:
        workspace.refuse(f"The game needs {path}, which has over {LIMIT}, the limit. Move what it can spare.")
    return files if not os.path.isdir(path) else [file for file in files if not is_document(file)]


def _packages(workspace: FrozenFiles, files: list[str]) -> list[str]:
    """Cache and return the files of node_modules and package.json, in and above the game's folder."""
    folders, found = {workspace.root} if any(path.endswith("js") for path in files) else set(), []
    while folders:
        folder = folders.pop()
        for path in (os.path.join(folder, name) for name in (PACKAGES, "package.json")):
            if os.path.exists(path) and not any(file.startswith(path) for file in files):
                limit = AT_ONCE if folder in workspace.origin.personal_folders else LIMIT
                found += workspace.take_tree(path, limit) or []
        folders |= {os.path.dirname(folder)} - {folder}
    return found


def _mentioned(workspace: FrozenFiles, files: list[str], taken: set[str]) -> tuple[list[str], set[str]]:
    """Cache the files named in the string literals of `files`, recursively.

    Returns their paths, and the file suffixes that appear in those strings.
    """
    waiting, seen, found, suffixes = list(files), set(files), [], set[str]()
    while waiting:
        code = waiting.pop()
        is_script = not os.path.splitext(code)[1] and workspace.entry(code).is_executable
        if PACKAGES in code or not (is_script or code.endswith((*mentions.CODE, *_SETTINGS))):
            continue
        text = workspace.text(code)
        suffixes |= mentions.suffixes_in(text) if not code.endswith(_SETTINGS) else set()
        absolute = mentions.absolute_paths_in(text)
        named = mentions.paths_in(text, [os.path.dirname(code), workspace.root])
        for path, is_sure in (named | dict.fromkeys(absolute, False)).items():
            is_in_root = path in taken or (taken and paths.is_within(path, workspace.root))
            is_covered = is_in_root and path not in absolute and _needs_no_taking(workspace, path)
            if path in seen or is_covered or not workspace.may_take_whole(path):
                continue
            more = _required(workspace, path) if is_sure else workspace.take_tree(path, AT_ONCE) or []
            is_redirected = workspace.origin.program and not workspace.origin.program.built
            if path in absolute and not (is_redirected and code.endswith(mentions.CODE)):
                workspace.log.add(in_place=[file for file in more if not is_document(file)])
            found += more
            waiting += set(more) - seen
            seen |= {path, *more}
    return found, suffixes


def _needs_no_taking(workspace: FrozenFiles, path: str) -> bool:
    """Return whether a path in the game's folder can be skipped: already cached, build output or a report."""
    program = workspace.origin.program or Program()
    is_built = any(paths.is_within(path, folder) for folder in program.built)
    return is_built or path in workspace.log.entries or path.endswith((".nc", ".html"))
