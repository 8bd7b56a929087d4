"""The text of the spec that `balance init` writes: what was understood of a game, and what is still asked."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from balance.caveats import Caveat
from balance.caveats.wording import sentence
from balance.errors import shorten
from balance.files.toml_text import comment, commented, entry, value_text
from balance.hosts.spec import FORMAT_VERSION, Project
from balance.params import show
from balance.understanding.rules import Guesses, Shop
from balance.unedited import load, questions
from balance.unedited.game import UneditedGame

_MOST_PARAMS = 6
_MEANINGS = {
    "start": 'Presses that get past the title screen, such as "return", "click 300 200" or "wait 2".',
    "actions": "What a player can hold down, besides nothing.",
    "options": "What money buys, and the presses that buy it. A site is any free place to build. Chores are "
    'done between purchases, as "click on Coin" would be.',
    "score": """A variable, 'number("Score")' for a number on the screen, or "seconds" survived.""",
    "over": "When the game is over, or false if it never is.",
    "won": "When the game is won.",
    "stage": "The level or wave that the player has reached.",
}


def settled_values(guesses: Guesses) -> dict[str, Any]:
    """Return the spec's value for the start, actions, score, end, win and stage. None means it has none."""
    rules = guesses.rules
    values: dict[str, Any] = {"start": list(rules.start), "actions": list(rules.actions[1:]) or None}
    if rules.shop:
        values = {"start": values["start"], "options": [option.name for option in rules.shop.options]}
    values |= {"score": rules.score, "over": rules.over, "won": rules.won, "stage": rules.stage}
    values |= {question.key: None for question in guesses.questions}
    return {key: False if value == "False" else value for key, value in values.items()}


def bare(project: Project, folder: Path, recording: str | None = None) -> str:
    """Return the text of a spec, to be saved in `folder`, that names the game and leaves all else open."""
    script = project.spec.script
    if (named := project.spec_folder / Path(script).expanduser()).exists():
        script = _relative(named, folder)
    elif project.root == project.spec_folder.resolve() != folder:  # a module that is found only from there
        script = _relative(project.path, folder)
    entries = {"format_version": FORMAT_VERSION, "script": script, "recording": recording}
    return "".join(f"{entry(key, value)}\n" for key, value in entries.items() if value is not None)


def whole(game: UneditedGame, guesses: Guesses, folder: Path, picture: str) -> str:
    """Return the text of a TOML file that states every guess about a game. It is to be saved in `folder`."""
    project, first = (
        game.source,
        "These are guesses. Correct any line, or delete it to have it guessed again.",
    )
    if project.spec.recording:
        first = "The recording settles what is commented out below. To correct a line, take away its #."
    head = f"# {first}\n{bare(project, folder, project.spec.recording)}"
    if game.rules.folder != ".":
        head += entry("folder", _relative(project.path.parent / game.rules.folder, folder))
    parts = [head.rstrip(), *_entries(project, guesses, picture)]
    if params := [game.param(name) for name in game.likely]:
        name, value = value_text(params[0].name), show(params[0].default)
        lines = ["# Any number that `balance games` lists can be swept as it is. The likeliest:"]
        lines += [
            comment(f"  {p.name} = {show(p.default)} ({shorten(p.help)})") for p in params[:_MOST_PARAMS]
        ]
        lines += ["# [presets]", f"# easy = {{ {name} = {value} }}", f"# hard = {{ {name} = {value} }}"]
        parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


def _shop_values(shop: Shop) -> dict[str, Any]:
    values: dict[str, Any] = {"money": shop.money}
    for option in shop.options:
        table = "upgrades" if option.upgrades else "options"
        values[f"{table}.{value_text(option.upgrades or option.name)}"] = list(option.presses)
    return values | {"chores": list(shop.chores)} | ({"next_wave": shop.next_wave} if shop.next_wave else {})


def _relative(path: Path, folder: Path) -> str:
    is_same_drive = path.resolve().anchor == folder.anchor
    return Path(os.path.relpath(path.resolve(), folder) if is_same_drive else path).as_posix()


def _entries(project: Project, guesses: Guesses, picture: str) -> Iterator[str]:
    """Yield each key's paragraph of the spec.

    What follows an open question rests on its answer, and what a recording settled should follow edits to the
    game. Both are commented out, so that they are worked out again.
    """
    rules, asked = guesses.rules, {question["key"]: question for question in questions.listed(guesses)}
    is_fixed = not project.spec.recording

    def paragraph(about: str, key: str, value: Any, is_example: bool = False) -> str:
        line = entry(key, value)
        return f"{comment(about)}\n{line if is_fixed and not is_example else commented(line)}"

    for key, value in settled_values(guesses).items():
        about = _MEANINGS.get(key, "")
        if key in asked:
            is_fixed, answers = False, "\n".join(questions.answer_lines(asked[key]))
            about = f"QUESTION: {asked[key]['question']} Take the # from the right answer, or write your own."
            yield f"{comment(about)}\n{commented(answers)}"
        elif rules.shop and key == "options":
            lines = "\n".join(itertools.starmap(entry, _shop_values(rules.shop).items()))
            yield f"{comment(about)}\n{lines if is_fixed else commented(lines)}"
        elif value is not None:
            left_out = ", ".join(f"{key} ({sentence(Caveat(why))})" for key, why in guesses.left_out.items())
            yield paragraph(
                f"{about} Left out: {left_out}." if key == "actions" and left_out else about, key, value
            )
        else:
            if key == "over" and (end := load.guessed_parts(project, guesses).get("over")):
                about = f"Guessed: {sentence(end)}. If not, say when."
            yield paragraph(f"{about} For example:", key, questions.EXAMPLES[key], is_example=True)
    if rules.shop:
        return
    yield paragraph(
        "Frames that each of the agent's choices lasts.", "frames_per_step", rules.frames_per_step
    )
    if rules.pixels:
        yield paragraph('Agents see "pixels", or "things".', "observation", "pixels")
        return
    seen = [kind.name for at, kind in enumerate(rules.kinds) if kind.slots and at != rules.avatar]
    unseen = [kind.name for at, kind in enumerate(rules.kinds) if not kind.slots and at != rules.avatar]
    yield paragraph(
        "The player.", "avatar", "none" if rules.avatar is None else rules.kinds[rules.avatar].name
    )
    about = f"The agent also sees: {', '.join(seen) or 'nothing'} ({picture})."
    about += f" It does not see: {', '.join(unseen)}." if unseen else ""
    examples = f"{entry('ignore', seen[-1:])}\n{entry('see', unseen[:1])}"
    yield f"{comment(f'{about} To hide a thing from it, or show one:')}\n{commented(examples)}"
