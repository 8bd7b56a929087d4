"""Naming kinds of thing with words from the game's own code."""

import re
from collections import Counter

from balance.hosts.frame import Call, Colour
from balance.understanding.rules import ThingKind, Unit
from balance.understanding.things.colours import colour_name
from balance.understanding.things.units import call_of, parse_site

_VAGUE_WORDS = re.compile(
    "images?|img|surf(ace)?|rect|sprite|self|pos|blit|center|colou?r|box|group", re.IGNORECASE
)
_WHOLE_GAME = re.compile("(Game|Scene|World|App|State|Screen)$")  # classes that draw all sorts of things


def name_of(members: tuple[Unit, ...], colours: dict[Call, list[Colour]], is_text: bool) -> str:
    """Return a name for a kind of thing: its class, else its variable, else the function that draws it."""
    unit, site = members[0], parse_site(members[0].site)
    shape, _, subject = site.what.partition(" ")
    words = [word for word in re.findall(r"[^\W\d]\w+", subject) if not _VAGUE_WORDS.fullmatch(word)]
    sites = [member.site for member in members]
    class_draws_others = any(owner == unit.owner and other not in sites for other, owner in colours)
    name = words[0] if words else ""
    is_own_class = unit.owner and not _WHOLE_GAME.search(unit.owner)
    if is_own_class and not (name and class_draws_others):
        name = unit.owner
    if name:
        has_every_colour = len(colours[call_of(unit)]) == sites.count(unit.site)
        return name if has_every_colour else f"{colour_name(unit.colour)} {name}"
    shape = "picture" if shape in ("blit", "blits", "sprite") else shape
    looks = "text" if is_text else f"{colour_name(unit.colour)} {shape}"
    return f"{looks} in {site.function.rpartition('.')[2]}".removesuffix(" in ")


def with_distinct_names(kinds: list[ThingKind]) -> list[ThingKind]:
    """Return the kinds in the order of their names, with a number added to each name that is taken."""
    counts: Counter[str] = Counter()
    distinct = []
    for kind in sorted(kinds, key=lambda kind: (kind.name, kind.units[0].site)):
        counts[kind.name] += 1
        name = kind.name if counts[kind.name] == 1 else f"{kind.name} {counts[kind.name]}"
        distinct.append(kind.model_copy(update={"name": name}))
    return distinct
