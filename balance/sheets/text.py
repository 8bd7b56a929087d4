"""Normalising typed text, so that different spellings of a name, heading or number compare equal."""

import math
import re
import unicodedata

MAX_NUMBER = 1e15


def folded(text: str) -> str:
    """Return the text in lower case and one Unicode form, without invisible characters."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    visible = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return visible.replace("’", "'").replace("−", "-")


def tester_key(name: str) -> str:
    """Return a key that is the same for a tester's name in any letter case, spacing or Unicode form."""
    return "".join(folded(name).split())


def words(text: str) -> list[str]:
    """Split a text into lower-case words without accents: `levelName_2` gives level, name and 2."""
    spaced = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    letters = "".join(char for char in spaced if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+|⌀", letters.casefold())


def column_name(heading: str) -> str:
    """Simplify a heading: `Pipe width (px)` becomes `pipe_width`."""
    return re.sub(r"[\s-]+", "_", re.split(r"[(\[]", heading)[0].removeprefix("# ").strip().casefold())


def number_or_nan(cell: str) -> float:
    """Return a cell's number, taking any comma as a decimal comma, or NaN if the cell holds none."""
    try:
        value = float("".join(cell.split()).replace("−", "-").replace(",", ".").removesuffix("%"))
    except ValueError:
        return math.nan
    return value if abs(value) <= MAX_NUMBER else math.nan


def is_number(cell: str) -> bool:
    """Return whether a cell holds a number or a percentage."""
    return not math.isnan(number_or_nan(cell))
