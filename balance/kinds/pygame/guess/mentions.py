"""The keys, and the use of the mouse, that a script's source mentions."""

import ast
import re
from collections.abc import Iterator

from balance.kinds.pygame import keys
from balance.kinds.pygame.guess.trials import Trials
from balance.kinds.pygame.host.source import Source

DIRECTIONS = ("left", "right", "up", "down")
_USUAL_KEYS = (*DIRECTIONS, "space", "return", "a", "d", "w", "s")
# Keys that work the window, the system or the settings.
_NEVER_PRESSED = re.compile(
    r"escape|f\d+|tab|backquote|print.*|pause|[lr](alt|meta|super|gui)|(kp_)?(plus|minus|equals)"
)
# Code that knows keys by their text, and not as K_ constants.
_READS_KEYS_AS_TEXT = re.compile(r"\.unicode|key\.name|key_code|\bord\(|TEXTINPUT")
# Code that reads the mouse's buttons or place.
_READS_MOUSE = re.compile(r"MOUSEBUTTON|MOUSEMOTION|mouse\.get_(pos|pressed|rel|just)")


def keys_in_source(trials: Trials) -> list[str]:
    """Return the keys that the script mentions, the usual ones first."""
    words = {word for source in trials.sources.values() for word in _key_words(source)}
    mentioned = {keys.name_of(keys.CODES[word]) for word in words if word in keys.CODES}
    names = {name for name in mentioned if name and not _NEVER_PRESSED.fullmatch(name)}
    if not names:  # it may read them from a file
        return list(_USUAL_KEYS)
    return [*(name for name in _USUAL_KEYS if name in names), *sorted(names - set(_USUAL_KEYS))]


def _key_words(source: Source) -> Iterator[str]:
    reads_text = _READS_KEYS_AS_TEXT.search(source.text)
    for node in ast.walk(source.tree):
        name = getattr(node, "id", None) or getattr(node, "attr", "")
        if name.startswith("K_"):
            yield name.removeprefix("K_").lower()
        elif reads_text and isinstance(node, ast.Constant) and isinstance(node.value, str):
            word = "space" if node.value == " " else node.value.lower()
            if len(word) == 1 or word in _USUAL_KEYS:
                yield word


def reads_mouse(trials: Trials) -> bool:
    """Return whether the script mentions the mouse's buttons or place."""
    return trials.source_matches(_READS_MOUSE)
