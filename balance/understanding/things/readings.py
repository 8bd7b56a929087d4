"""Finding the numbers on the screen that a player keeps an eye on, such as health, gold and the level."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from balance.hosts.frame import Frame, Text
from balance.hosts.text_numbers import numbers_in
from balance.understanding import words
from balance.understanding.rules import Board, Reading

_MOST_READINGS = 8
_USUAL_SHARE = 0.8  # of frames, in which a reading is on the screen
_WATCHED = words.Words(r"ammo|fuel|energy|mana|shields?|bombs?|stamina")
_OF_THE_MACHINE = words.Words(r"fps")


def shown_numbers(texts: Sequence[Text], board: Board | None) -> dict[tuple[str, int], float]:
    """Return each number shown outside the board, keyed by its text's words and its order among such."""
    counts: Counter[str] = Counter()
    shown = {}
    for text, x, y, width, height in texts:
        if (numbers := numbers_in(text)) and not (board and board.cell_of(x, y, width, height, 0.5) >= 0):
            wording = words.without_numbers(text)
            for number in numbers:
                shown[wording, counts[wording]] = number
                counts[wording] += 1
    return shown


def find_readings(games: list[list[Frame]], board: Board | None) -> tuple[Reading, ...]:
    """Return the numbers that play can lower, or that are labelled as lives, money or the like.

    A score or a clock is left out: an agent would learn to act by it, and then fail at other values.
    """
    series: dict[tuple[str, int], list[list[float]]] = defaultdict(lambda: [[] for _ in games])
    for at, game in enumerate(games):
        by_texts = {texts: shown_numbers(texts, board) for texts in {frame.texts for frame in game}}
        for frame in game[:-1]:
            for key, number in by_texts[frame.texts].items():
                series[key][at].append(number)
    readings = []
    for (wording, order), values in sorted(series.items()):
        every = np.concatenate(values)
        is_named = any(kind(wording) for kind in (words.LIVES, words.MONEY, words.STAGE, _WATCHED))
        falls = any((np.diff(each) < 0).any() for each in values)
        is_other = _OF_THE_MACHINE(wording) or words.SCORE(wording)
        if len(every) > _USUAL_SHARE * sum(map(len, games)) and (is_named or (falls and not is_other)):
            readings.append(
                Reading(wording=wording, order=order, usual=max(float(np.median(abs(every))), 1.0))
            )
    return tuple(readings[:_MOST_READINGS])
