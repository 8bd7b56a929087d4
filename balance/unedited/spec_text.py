"""The text of the spec that `init` writes for an unedited game."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tomli_w

from balance.caveats import Caveat
from balance.caveats.wording import sentence
from balance.errors import shorten
from balance.params import Param, show

_MOST_PARAMS = 6


@dataclass(frozen=True)
class Facts:
    """The guesses about a game that its spec will show."""

    version: int
    script: str
    picture: str
    folder: str
    start: Sequence[str]
    actions: Sequence[str]
    left_out: Mapping[str, str]  # a key, and the kind of caveat that says why
    score: str
    end: Caveat | None
    frames_per_step: int
    avatar: str | None  # None if agents see pixels
    things: Sequence[str]
    params: Sequence[Param]


def _toml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def text(facts: Facts) -> str:
    """Return the spec as TOML. Each guess has a comment on what else its line can say."""
    lines = ["# These are guesses. Correct any line, or delete it to have it guessed again."]
    lines += [f"format_version = {facts.version}", f"script = {_toml(facts.script)}"]
    lines += [f"folder = {_toml(facts.folder)}"] if facts.folder else []
    for comment, key, value in _guesses(facts):
        lines += ["", f"# {shorten(comment, 300)}", f"{key} = {_toml(value)}"]
    if facts.params:
        name, value = _toml(facts.params[0].name), show(facts.params[0].default)
        lines += ["", "# Any number that `balance games` lists can be swept as it is. The likeliest:"]
        for param in facts.params[:_MOST_PARAMS]:
            lines.append(f"#   {param.name} = {show(param.default)} ({shorten(param.help)})")
        lines += ["# [presets]", f"# easy = {{ {name} = {value} }}", f"# hard = {{ {name} = {value} }}"]
    return "\n".join(lines) + "\n"


def _guesses(facts: Facts) -> Iterator[tuple[str, str, Any]]:
    """Yield each guess as a comment, a key and a value. A key that starts with # is an example."""
    presses = '"return", "click 300 200" or "wait 2"'
    yield f"Presses that get past the title screen, such as {presses}.", "start", facts.start
    if facts.actions:
        left_out = ", ".join(f"{key} ({sentence(Caveat(why))})" for key, why in facts.left_out.items())
        also = f" Left out: {left_out}." if left_out else ""
        yield f"What a player can hold down, besides nothing.{also}", "actions", facts.actions
    else:
        yield "NOT FOUND: the controls. Say what a player can hold down:", "# actions", ["left", "space"]
    scores = """A variable, 'number("Score")' for a number on the screen, or "seconds" survived."""
    yield scores, "score", facts.score
    end = f"Guessed: {sentence(facts.end)}. If not, say when:"
    no_end = "NOT FOUND: the end. Say when it is over, or false if never:"
    yield end if facts.end else no_end, "# over", 'lives == 0 or text("You crashed")'
    yield "Frames that each of the agent's choices lasts.", "frames_per_step", facts.frames_per_step
    if facts.avatar is None:
        yield 'Agents see "pixels", or "things".', "observation", "pixels"
    else:
        things = ", ".join(facts.things) or "nothing"
        yield f"The player. The agent also sees: {things} ({facts.picture}).", "avatar", facts.avatar
