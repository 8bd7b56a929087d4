"""Where the numbers that a designer would likeliest tune come in the list that `balance games` gives."""

import re
from collections.abc import Sequence

from balance.hosts.numbers import Number
from balance.kinds.pygame.runtime import settings_files


def labelled_ranks(numbers: Sequence[Number], labels: list[str]) -> list[int | None]:
    """Return each label's place among the listed numbers, from 1; None if it is not listed.

    A label is a file, a line and a value without its sign, such as `src/main.py:12 6`.
    """
    listed = [number for number in numbers if number.is_listed]
    return [next((at for at, each in enumerate(listed, 1) if _fits(each, label)), None) for label in labels]


def is_well_ranked(ranks: list[int | None]) -> bool:
    """Return whether all of a game's three labelled numbers are listed, and two are among the first ten."""
    return None not in ranks and sum(rank is not None and rank <= 10 for rank in ranks) >= 2


def _fits(number: Number, label: str) -> bool:
    file, line, value = re.fullmatch(r"(.+):(\d+) (\S+)", label).groups()  # type: ignore[union-attr]
    for place in number.places:
        path, keys = settings_files.parts_of(place)
        path, first, _, last, _ = (path, number.line, 0, number.line, 0) if keys else place.rsplit(":", 4)
        is_there = f"/{file}".endswith("/" + path.replace("../", "")) and int(first) <= int(line) <= int(last)
        if is_there and (abs(number.value) == float(value) or number.is_derived):
            return True
    return False
