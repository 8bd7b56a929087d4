"""`balance init`: writing the guesses about a game as editable TOML, with a picture of the agent's view."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tomli_w

from balance import files
from balance.caveats import Caveat
from balance.caveats.wording import sentence, sentences, warn
from balance.errors import TRY_PLAINLY, InputError, shorten
from balance.hosts.protocol import Host
from balance.hosts.spec import FORMAT_VERSION
from balance.isolation import child
from balance.params import show
from balance.understanding.rules import Guesses
from balance.unedited import load
from balance.unedited.game import UneditedGame

_MOST_PARAMS = 6


def init(host: Host, out: Path | None) -> dict[str, Any]:
    """Write a TOML spec of what was guessed about a game, and a PNG of what an agent sees of it.

    Returns the paths, guesses and warnings for `balance init` to print. Existing files are never replaced.
    """
    project = host.project
    if project.reference.lower().endswith(".toml"):
        raise InputError(f"{project.reference} is a spec already. Give the game's own file, {project.entry}.")
    path = out or Path(f"{files.safe_name(project.name)}.toml")
    if path.suffix.lower() != ".toml":
        raise InputError(f"A spec is a TOML file, so '{path}' should end in .toml.")
    picture = path.with_name(f"{path.stem}-sees.png")
    for file in (path, picture):
        if file.exists():
            raise InputError(f"{file} exists already. Delete it, or choose another --out.")
        files.require_writable(file)
    game, guesses = load.examine(host)
    parts = load.guessed_parts(project, guesses)
    missing = load.missing_parts(project, guesses, str(path))
    try:
        files.write(picture, child.call(game.workspace, _picture_of, game))
    except child.Lost as lost:
        raise InputError(f"Playing {project.name} stopped: {lost}. {TRY_PLAINLY}") from None
    entries = _entries(guesses, parts.get("over"), picture.name)
    files.write(path, _spec_text(game, path.resolve().parent, entries))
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


def _relative(path: Path, folder: Path) -> str:
    is_same_drive = path.resolve().anchor == folder.anchor
    return Path(os.path.relpath(path, folder) if is_same_drive else path).as_posix()


def _picture_of(game: UneditedGame) -> bytes:
    from balance.unedited import view_picture

    with game.make({}, render=True) as env:
        return view_picture.png(env)


def _toml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def _spec_text(game: UneditedGame, folder: Path, entries: Iterable[tuple[str, str, Any]]) -> str:
    """Return the text of a game's TOML spec, to be saved in `folder`, from (comment, key, value) entries."""
    project, script = game.source, game.source.spec.script
    if Path(script).expanduser().exists() or project.root == Path.cwd().resolve():  # else it names a module
        script = _relative(project.path, folder)
    lines = ["# These are guesses. Correct any line, or delete it to have it guessed again."]
    lines += [f"format_version = {FORMAT_VERSION}", f"script = {_toml(script)}"]
    if game.rules.folder != ".":
        lines.append(f"folder = {_toml(_relative(project.path.parent / game.rules.folder, folder))}")
    for comment, key, value in entries:
        lines += ["", f"# {shorten(comment, 300)}", f"{key} = {_toml(value)}"]
    if params := [game.param(name) for name in game.likely]:
        name, value = _toml(params[0].name), show(params[0].default)
        lines += ["", "# Any number that `balance games` lists can be swept as it is. The likeliest:"]
        for param in params[:_MOST_PARAMS]:
            lines.append(f"#   {param.name} = {show(param.default)} ({shorten(param.help)})")
        lines += ["# [presets]", f"# easy = {{ {name} = {value} }}", f"# hard = {{ {name} = {value} }}"]
    return "\n".join(lines) + "\n"


def _entries(guesses: Guesses, over: Caveat | None, picture: str) -> Iterator[tuple[str, str, Any]]:
    """Yield (comment, key, value) for each guessed setting to write in a game's TOML spec.

    A key that starts with # becomes a commented-out example.
    """
    rules = guesses.rules
    presses = '"return", "click 300 200" or "wait 2"'
    yield f"Presses that get past the title screen, such as {presses}.", "start", rules.start
    if rules.actions[1:]:
        left_out = ", ".join(f"{key} ({sentence(Caveat(why))})" for key, why in guesses.left_out.items())
        also = f" Left out: {left_out}." if left_out else ""
        yield f"What a player can hold down, besides nothing.{also}", "actions", rules.actions[1:]
    else:
        yield "NOT FOUND: the controls. Say what a player can hold down:", "# actions", ["left", "space"]
    scores = """A variable, 'number("Score")' for a number on the screen, or "seconds" survived."""
    yield scores, "score", rules.score
    end = f"Guessed: {sentence(over)}. If not, say when:"
    no_end = "NOT FOUND: the end. Say when it is over, or false if never:"
    yield end if over else no_end, "# over", 'lives == 0 or text("You crashed")'
    yield "Frames that each of the agent's choices lasts.", "frames_per_step", rules.frames_per_step
    if rules.pixels:
        yield 'Agents see "pixels", or "things".', "observation", "pixels"
    else:
        things = ", ".join(kind.name for kind in rules.kinds if kind.slots) or "nothing"
        avatar = "none" if rules.avatar is None else rules.kinds[rules.avatar].name
        yield f"The player. The agent also sees: {things} ({picture}).", "avatar", avatar
