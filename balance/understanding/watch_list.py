"""Choosing which of a game's variables have their values recorded in every frame of a test game."""

import re

from balance.understanding import words
from balance.understanding.outline import Outline
from balance.understanding.words import last_name

_MOST_WATCHED = 60


def variables_to_watch(variables: dict[str, object], outline: Outline) -> list[str]:
    """Return the variables that may hold the score, level, lives or a game-over flag, the likeliest first."""
    counted = {change.name for block in outline.facts.values() for change in block.changes if change.sign}

    def rank(path: str) -> int:
        """Return how much a variable is worth watching, from 0 (not at all) to 4."""
        name, is_member = last_name(path), bool(re.search(r"\[\d+\]\.", path))
        is_constant = name.isupper() and len(outline.changes_of(name)) < 2 and not path.startswith("len(")
        if is_constant or (is_member and not words.OWN_SIDE(path)):
            return 0
        if isinstance(variables[path], bool):
            return 3 if is_end_flag(path) else 0
        if words.SCORE(name) or words.STAGE(name) or words.LIVES(name):
            return 2 if words.NOT_THE_COUNT(name) else 4
        if path.startswith("len("):
            return 2 if words.GROWING(name) else 0
        if words.MOTION(name) or (outline.facts and name not in counted):
            return 0
        return 3 if words.ACHIEVEMENT(name) or outline.is_displayed(name) else 1

    ranks = {path: rank(path) for path in variables}
    return sorted((path for path in ranks if ranks[path]), key=lambda path: -ranks[path])[:_MOST_WATCHED]


def is_end_flag(path: str) -> bool:
    """Return whether a variable is named as a flag of the game's end, such as `game_over` or `is_dead`."""
    name = last_name(path)
    says_end = words.OVER(name) or words.WIN_NAME(name) or words.LOSS_NAME(name)
    return says_end and words.END_FLAG.are_all_of(name) and not words.OTHER_SIDE(path)
