"""The page that `init` writes, on what was understood of a game. It has no charts, so that it is quick."""

import base64
import shlex
from typing import Any, NamedTuple

from balance.caveats.wording import sentences
from balance.errors import shorten
from balance.params import show
from balance.reports.templating import environment
from balance.studies.init import Understood
from balance.unedited import questions
from balance.unedited.clip import Pictures

_TOPICS = {"start": "Start", "actions": "Controls", "options": "Shop", "score": "Score", "over": "End"}
_TOPICS |= {"won": "Win", "stage": "Stage"}
_MOST_PRESSES, _MOST_PARAMS = 24, 10


class _Row(NamedTuple):
    """What was understood for one key of the spec."""

    topic: str
    key: str
    code: list[str]  # presses, or an expression
    words: str
    evidence: str


def html(found: Understood) -> str:
    """Return the page, which needs no other file and no network."""
    command = shlex.join(["balance", "init", str(found.spec)])
    return (
        environment()
        .get_template("understood.html")
        .render(
            found=found,
            command=command,
            list_command=shlex.join(["balance", "games", str(found.spec)]),
            warnings=sentences(found.caveats),
            questions=[(each["question"], questions.answer_lines(each)) for each in found.questions],
            rows=[_row(found, key) for key in _TOPICS if key in found.values],
            stills=_stills(found.pictures),
            params=[(param.name, show(param.default), param.help) for param in found.params[:_MOST_PARAMS]],
            uri=_uri,
        )
    )


def _uri(image: bytes, kind: str = "webp") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _row(found: Understood, key: str) -> _Row:
    value: Any = found.values[key]
    code, words = list[str](), ""
    if any(question["key"] == key for question in found.questions):
        return _Row(_TOPICS[key], key, [], "Not settled: see the question above.", "")
    if isinstance(value, list):
        code, more = value[:_MOST_PRESSES], len(value) - _MOST_PRESSES
        words = "Play begins at once." if not value else f"and {more:,} more" if more > 0 else ""
    elif value:
        code = [value]
    elif value is False:
        words = "Never."
    elif guess := found.guesses.get(key):
        words = f"{guess[0].upper()}{guess[1:]}."
    elif key not in found.evidence:
        words = "It can be won." if key == "won" and found.can_be_won else "None was found."
    evidence = f"As {found.spec.name} says." if key in found.given else found.evidence.get(key, "")
    return _Row(_TOPICS[key], key, code, words, shorten(evidence, 1000))


def _stills(pictures: Pictures) -> list[tuple[bytes, str, str]]:
    """Return each single frame to show, with its title and a line on it."""
    stills = []
    if pictures.opening:
        stills.append((pictures.opening, "The first screen", "No episode could be played."))
    if first := pictures.first:
        stills.append((first.image, "The first frame", "It should show play, and no title or menu."))
    if last := pictures.last:
        when = f"after {last.seconds:.1f} s of random play, with a score of {last.score:g}."
        if pictures.ending:
            stills.append(
                (last.image, "The last frame", f"{'Won' if pictures.ending == 'won' else 'Over'} {when}")
            )
        else:
            stills.append((last.image, "The last frame played", f"Still going {when}"))
    return stills
