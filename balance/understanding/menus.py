"""What a player might press on a menu, in the order in which they would try it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from balance.hosts import keys
from balance.hosts.frame import Box, Frame, Position, Text
from balance.understanding import words

_KEY_WORDS = {
    "enter": "return",
    "spacebar": "space",
    "espacio": "space",
    "espace": "space",
    "пробел": "space",
}
_NAMED_KEY = re.compile(r"\b(?:[A-Za-z]{2,8}|[B-Z]|A(?= to| for)|F\d+|\d)\b|(?<=[ '\"\[(])[b-z](?=[ '\"\])])")
_CLAUSE_END = re.compile(r"[,;|\n]| or (?=(?:\w+ ){1,2}to )| {3}")
_MOST_CLICKS = 24
_SMALLEST_BUTTON = 10  # pixels


def click_on(box: Box) -> str:
    """Return the action that clicks the middle of a box, such as `click 120 80`."""
    x, y, width, height = box
    return f"click {max(x + width / 2, 0):.0f} {max(y + height / 2, 0):.0f}"


def middle(box: Box) -> Position:
    """Return the pixel nearest to the middle of a box."""
    return round(box[0] + box[2] / 2), round(box[1] + box[3] / 2)


def contains(box: Box, other: Box) -> bool:
    """Return whether the middle of `other` lies in `box`."""
    x, y, width, height = box
    return x <= other[0] + other[2] / 2 <= x + width and y <= other[1] + other[3] / 2 <= y + height


def _offers(texts: Iterable[Text]) -> list[Text]:
    """Return the texts that offer to go on, such as "Play" or "Next level", the likeliest first."""
    wanted = [text for text in texts if words.without_numbers(text[0]) and not words.NOT_PLAY(text[0])]
    return list(dict.fromkeys(text for group in words.GO for text in wanted if group(text[0])))


def _named_keys(texts: Iterable[Text]) -> Iterator[str]:
    """Yield the keys that texts such as "Press S to start" or "1: easy" name."""
    for text in texts:
        for word in (*_NAMED_KEY.findall(text[0]), *words.spaced(text[0]).split()):
            if (key := _KEY_WORDS.get(word.casefold(), word.casefold())) in keys.COMMON:
                is_a_word = len(key) == 1 and word not in _NAMED_KEY.findall(text[0])
                if not is_a_word and key not in ("escape", "click", *keys.DIRECTIONS):
                    yield key


def ways_on(texts: Sequence[Text]) -> list[str]:
    """Return presses that may get past a menu: keys that its texts name, then clicks on texts like `Play`."""
    offers = [text for text in _offers(texts) if not words.AGAIN(text[0])]
    clauses = [
        (part, *text[1:]) for text in texts if words.PRESS(text[0]) for part in _CLAUSE_END.split(text[0])
    ]
    asking = [clause for clause in clauses if not words.NOT_PLAY(clause[0]) and not words.AGAIN(clause[0])]
    return list(dict.fromkeys([*_named_keys([*offers, *asking]), *(click_on(text[1:]) for text in offers)]))


def clicks(frame: Frame) -> list[str]:
    """Return a click action for each thing that may be a button, except buttons like `Quit` or `Options`."""
    width, height = frame.size
    pictures = [thing for thing in dict.fromkeys(frame.things) if thing.colour]
    sites = {thing.site for thing in pictures}
    leaving = {site for site in sites if words.NOT_PLAY(_subject(site))}
    going = {site for site in sites if any(group(_subject(site)) for group in words.GO)}
    taken = [text[1:] for text in frame.texts if words.NOT_PLAY(text[0])]
    taken += [thing.box for thing in pictures if thing.site in leaving and _is_small(thing.box, frame)]
    named = [thing.box for thing in pictures if thing.site in going]
    boxes = [*named, *frame.buttons, *(text[1:] for text in frame.texts), *(thing.box for thing in pictures)]
    found = []
    for box in boxes:
        is_inside = contains((0, 0, width - 1, height - 1), box)
        if is_inside and _is_small(box, frame) and not any(_is_same_button(box, other) for other in taken):
            taken.append(box)
            found.append(click_on(box))
            if len(found) == _MOST_CLICKS:
                break
    return found


def _subject(site: str) -> str:
    """Return the `what` part of a drawing call's identifier, which is `file|function|what|occurrence`."""
    return site.split("|")[2] if site.count("|") == 3 else site


def _is_small(box: Box, frame: Frame) -> bool:
    return min(box[2:]) >= _SMALLEST_BUTTON and box[2] * box[3] < frame.size[0] * frame.size[1] / 4


def _is_same_button(one: Box, other: Box) -> bool:
    return contains(one, other) and contains(other, one)
