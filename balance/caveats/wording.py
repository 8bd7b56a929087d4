"""Putting a caveat into words, and warning the user with it."""

import pkgutil
import string
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from balance import progress
from balance.caveats import Caveat
from balance.caveats import sentences as topics
from balance.errors import shorten
from balance.params import show

SENTENCES: dict[str, str] = {
    kind: template
    for topic in pkgutil.iter_modules(topics.__path__)
    for kind, template in import_module(f"{topics.__name__}.{topic.name}").SENTENCES.items()
}
_FORMATS: dict[str, Any] = {
    "value": show,
    "values": lambda values: shorten(", ".join(map(show, values)), 100),
    "names": lambda names: shorten(", ".join(names), 200),
    "mean": lambda scores: f"{scores.mean():,.4g}" if len(scores) else "no score",
    "clauses": lambda caveats: "; ".join(map(sentence, caveats)),
    "alternatives": lambda caveats: " or ".join(map(sentence, caveats)),
    "aside": lambda text: f" ('{text}')" if text else "",
    "played_by": lambda bot: f", played by {bot}," if bot else "",
    "players_are": lambda names: (
        f"players {', '.join(names[:-1])} and {names[-1]} are" if names[1:] else f"player {names[0]} is"
    ),
}


class _Formatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in _FORMATS:
            return _FORMATS[format_spec](value)
        return sentence(value) if isinstance(value, Caveat) else format(value, format_spec)


def sentence(caveat: Caveat | None) -> str:
    """Return the caveat's sentence with its facts filled in, or an empty string for None."""
    return _Formatter().format(SENTENCES[caveat.kind], **caveat.facts) if caveat else ""


def sentences(caveats: Iterable[Caveat]) -> list[str]:
    """Return the sentence of each caveat."""
    return list(map(sentence, caveats))


def warn(*caveats: Caveat) -> None:
    """Warn the user of each caveat. Within one call of a public function, a repeat is dropped."""
    for caveat in caveats:
        progress.listener().warn(sentence(caveat))
