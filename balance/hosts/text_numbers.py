"""Reading numbers, and their labels, from the texts that a game shows."""

import re
from functools import cache, lru_cache

# Words for a score from another game than this one.
NOT_THE_SCORE = r"hi(?![a-z])|high|(?<![a-z])(?:top|last|old)|best|record|max|prev"
_NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?"


def number_in(texts: list[str], label: str) -> float | None:
    """The first number that follows a label such as `Score`. With no label, the number must start a text."""
    for text in texts:
        for word_before, number in _number_after(label).findall(text):
            if not (word_before and re.fullmatch(NOT_THE_SCORE, word_before, re.IGNORECASE)):
                return float(number.replace(",", ""))
    return None


@cache
def _number_after(label: str) -> re.Pattern[str]:
    """Return a pattern for a labelled number. Its groups are the word before the label, and the number."""
    words = r"\s+".join(map(re.escape, label.strip(" :=").split()))
    pattern = rf"(\w*)\W*?{words}[\s:=$x×]*({_NUMBER})" if words else rf"^()\W*?({_NUMBER})"
    return re.compile(pattern, re.IGNORECASE)


@lru_cache(maxsize=5000)
def numbers_in(text: str) -> tuple[float, ...]:
    """Return all the numbers in a text."""
    return tuple(float(number.replace(",", "")) for number in re.findall(_NUMBER, text))


def labels_in(text: str) -> list[str]:
    """Return the label of each number in a text: up to two words before it, as in `High score: 12`."""
    return [label.strip() for label in re.findall(rf"((?:[^\W\d]+ ?){{0,2}})[\s:=$]*{_NUMBER}", text)]
