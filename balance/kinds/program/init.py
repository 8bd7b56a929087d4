"""`balance init` for a game in another language: writes its TOML file and a small protocol library."""

import os
from pathlib import Path
from typing import NamedTuple

import tomli_w

from balance import files
from balance.errors import InputError
from balance.kinds import InitResult
from balance.kinds.program.spec import FORMAT_VERSION
from balance.workspace.storage import digest_of

LANGUAGES = Path(__file__).with_name("languages")


class _Language(NamedTuple):
    names: tuple[str, ...]  # the first is its folder's
    suffixes: tuple[str, ...]
    library: str
    starter: tuple[str, ...]  # the first is the game's main file
    command: tuple[str, ...]  # in which {entry} is that file, or the user's
    build: tuple[str, ...] = ()


_KNOWN = (
    _Language(
        ("javascript", "js", "node"),
        (".js", ".cjs", ".mjs"),
        "balance.cjs",
        ("game.js",),
        ("node", "{entry}"),
    ),
    _Language(("lua", "love", "löve"), (".lua",), "balance.lua", ("main.lua", "conf.lua"), ("love", ".")),
    _Language(
        ("csharp", "c#", "cs"),
        (".cs",),
        "Balance.cs",
        ("Game.cs",),
        ("mono", "{build}/game.exe"),
        ("mcs", "-optimize", "-out:{build}/game.exe", "*.cs"),
    ),
)


# Released libraries that give wrong results, by their digests. The game's copy gets today's in their place.
_SUPERSEDED = {"66b35e38689cf7bc": LANGUAGES / "lua" / "balance.lua"}


def is_library(name: str) -> bool:
    """Return whether a file has the name of one of our protocol libraries, such as balance.lua."""
    return any(Path(name).name == language.library for language in _KNOWN)


def newer_library(text: str) -> bytes | None:
    """Return the fixed version of a helper such as balance.lua if `text` is a known buggy one; else None."""
    path = _SUPERSEDED.get(digest_of(text.encode()))
    return path.read_bytes() if path else None


def language_of(reference: str) -> _Language | None:
    """Return the language that a word names, or that a file's suffix shows; None if it is unknown."""
    word = reference.strip().casefold()
    return next((each for each in _KNOWN if word in each.names or word.endswith(each.suffixes)), None)


def require_spec(reference: str) -> None:
    """Raise InputError if `--game` names a language or a source file rather than the game's TOML file."""
    if language_of(reference):
        raise InputError(
            f"A game in another language is named by its spec. `balance init {reference}` writes one."
        )


def init(reference: str, out: Path | None) -> InitResult:
    """Write the game's TOML file and a helper library, such as balance.lua, for a language or source file.

    A starter game is written too if the folder has no code in that language.
    """
    if (language := language_of(reference)) is None:
        raise InputError(f"{reference} is a spec already. Give a language, such as javascript.")
    entry = None if reference.strip().casefold() in language.names else Path(reference).expanduser()
    if entry and not entry.is_file():
        raise InputError(f"There is no file {entry}. Check the path.")
    path = out or (entry.parent if entry else Path()) / "game.toml"
    if path.suffix.lower() != ".toml":
        raise InputError(f"A spec is a TOML file, so '{path}' should end in .toml.")
    folder = entry.parent if entry else path.parent
    if folder.resolve() != path.parent.resolve():
        raise InputError(f"A program runs from its spec's folder. Choose an --out in {folder.resolve()}.")
    own = [each.name for each in sorted(folder.glob("*")) if each.suffix.lower() in language.suffixes]
    own = [name for name in own if name != language.library]
    main = entry.name if entry else own[0] if len(own) == 1 else language.starter[0]
    home = LANGUAGES / language.names[0]
    copied = [language.library] if own else [language.library, *language.starter]
    texts = {folder / name: files.read_text(home / name) for name in copied}
    command = [word.replace("{entry}", main) for word in language.command]
    table = {"format_version": FORMAT_VERSION, "command": command}
    texts = {path: tomli_w.dumps(table | ({"build": language.build} if language.build else {}))} | texts
    for file, text in texts.items():
        if os.path.lexists(file) and files.read_text(file) != text:
            raise InputError(f"{file} exists already. Delete it, or choose another --out.")
        files.require_writable(file)
    for file, text in texts.items():
        files.write(file, text)
    advice = f"Put your game in {main}."
    if own:
        advice = f"The top of {language.library} shows how to call it from {main}."
    return InitResult(
        spec=path, picture=None, files=list(texts)[1:], guesses={"command": advice}, params=[], warnings=[]
    )
