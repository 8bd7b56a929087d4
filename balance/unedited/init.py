"""Writing an unedited game's spec, with a line for each guess, and a picture of what an agent sees."""

import os
from pathlib import Path
from typing import Any

from balance import files
from balance.caveats.wording import sentences, warn
from balance.errors import TRY_PLAINLY, InputError
from balance.hosts.protocol import Host
from balance.hosts.spec import FORMAT_VERSION, Project
from balance.isolation import child
from balance.unedited import load, spec_text
from balance.unedited.game import UneditedGame


def init(host: Host, out: Path | None) -> dict[str, Any]:
    """Write a game's spec and its picture, and return an `InitResult`. No file is replaced."""
    project = host.project
    if project.reference.lower().endswith(".toml"):
        raise InputError(f"{project.reference} is a spec already. Give the project, as in game.py.")
    path = out or Path(f"{files.safe_name(project.name)}.toml")
    if path.suffix.lower() != ".toml":
        raise InputError(f"A spec is a TOML file, so '{path}' should end in .toml.")
    picture = path.with_name(f"{path.stem}-sees.png")
    for file in (path, picture):
        if file.exists():
            raise InputError(f"{file} exists already. Delete it, or choose another --out.")
        files.require_writable(file)
    game, guesses = load.examine(host)
    rules, parts = guesses.rules, load.guessed_parts(project, guesses)
    missing = load.missing_parts(project, guesses, str(path))
    facts = spec_text.Facts(
        version=FORMAT_VERSION,
        script=_from(path.resolve().parent, project),
        picture=picture.name,
        folder=""
        if rules.folder == "."
        else _relative(project.path.parent / rules.folder, path.resolve().parent),
        start=rules.start,
        actions=rules.actions[1:],
        left_out=guesses.left_out,
        score=rules.score,
        end=parts.get("over"),
        frames_per_step=rules.frames_per_step,
        avatar=None if rules.pixels else "none" if rules.avatar is None else rules.kinds[rules.avatar].name,
        things=[kind.name for kind in rules.kinds if kind.slots],
        params=[game.param(name) for name in game.likely],
    )
    try:
        files.write(picture, child.call(game.workspace, _picture_of, game))
    except child.Lost as lost:
        raise InputError(f"Playing {project.name} stopped: {lost}. {TRY_PLAINLY}") from None
    files.write(path, spec_text.text(facts))
    doubts = [*missing, *(note for note in game.notes if note.kind != "guessed")]
    warn(*doubts)
    guessed = dict(zip(parts, sentences(parts.values()), strict=True))
    return {
        "spec": path,
        "picture": picture,
        "files": [],
        "guesses": guessed,
        "params": list(game.likely),
        "warnings": sentences(doubts),
    }


def _from(folder: Path, project: Project) -> str:
    is_module = not Path(project.spec.script).expanduser().exists()
    return (
        project.spec.script
        if is_module and project.root != Path.cwd().resolve()
        else _relative(project.path, folder)
    )


def _relative(path: Path, folder: Path) -> str:
    is_same_drive = path.resolve().anchor == folder.anchor
    return Path(os.path.relpath(path, folder) if is_same_drive else path).as_posix()


def _picture_of(game: UneditedGame) -> bytes:
    from balance.unedited import view_picture

    with game.make({}, render=True) as env:
        return view_picture.png(env)
