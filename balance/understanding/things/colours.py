"""Comparing and naming colours."""

import colorsys
import math

from balance.hosts.frame import Colour

BLACK = (0, 0, 0)  # which stands in for the colour of text
SAME_COLOUR = 45.0  # distance in RGB
# The degrees at which each hue ends.
_HUES = {15: "red", 45: "orange", 70: "yellow", 160: "green", 195: "cyan", 255: "blue"}
_HUES |= {300: "purple", 345: "pink", 360: "red"}


def is_same_colour(first: Colour | None, second: Colour | None) -> bool:
    """Return whether two colours are near enough to count as one."""
    return math.dist(first or BLACK, second or BLACK) < SAME_COLOUR


def nearest_colour(colour: Colour | None, choices: list[Colour]) -> Colour:
    """Return the choice that is most like a colour."""
    return min(choices, key=lambda choice: math.dist(choice, colour or BLACK))


def colour_name(colour: Colour) -> str:
    """Return the everyday word for a colour."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in colour))
    has_no_hue = saturation < 0.2 or value < 0.15
    if has_no_hue:
        return "black" if value < 0.25 else "grey" if value < 0.8 else "white"
    name = next(name for end, name in _HUES.items() if 360 * hue <= end)
    return "brown" if name == "orange" and value < 0.65 else name
