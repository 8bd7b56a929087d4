"""Sorting the tiles of a map that one call draws in many looks: sky or floor, walls, and all the rest."""

from collections import Counter

import numpy as np

from balance.hosts.frame import Colour, Frame, Thing
from balance.understanding.rules import PICKINGS, WALLS, Rules, ThingKind
from balance.understanding.things.colours import nearest_colour
from balance.understanding.things.terrain import Sightings, boxes_of
from balance.understanding.things.units import call_of

_FEWEST_TILES, _MOST_LOOKS = 40, 48
_ONE_SIZE_SHARE = 0.9


def with_tiles_sorted(kinds: list[ThingKind], games: list[list[Frame]], rules: Rules) -> list[ThingKind]:
    """Return the kinds, with any such map split into three. The avatar's kind keeps its index."""
    assert rules.avatar is not None
    calls, index = set(map(call_of, kinds[rules.avatar].units)), rules.avatar_index or 0
    games = [[frame for frame in game if frame.things] for game in games]
    own = [
        [[thing for thing in frame.things if thing.call in calls][index:][:1] for frame in g] for g in games
    ]

    def drawn(kind: ThingKind) -> list[list[list[Thing]]]:
        of_kind = set(map(call_of, kind.units))
        return [
            [[thing for thing in frame.things if thing.call in of_kind] for frame in game] for game in games
        ]

    def sightings(things: list[list[list[Thing]]]) -> Sightings:
        pairs = (zip(*both, strict=True) for both in zip(things, own, strict=True))
        return Sightings(
            [[(boxes_of(some), boxes_of(one)) for some, one in game] for game in pairs], rules.size
        )

    kinds, units = list(kinds), Counter(call_of(unit) for kind in kinds for unit in kind.units)
    for at, kind in enumerate(kinds.copy()):
        unit = kind.units[0]
        is_whole_call = units[call_of(unit)] == len(kind.units) and len(set(map(call_of, kind.units))) == 1
        if kind.layer is not None or at == rules.avatar or not is_whole_call:
            continue
        if not (colours := _looks_of_map(tiles := drawn(kind))) or not sightings(tiles).is_rigid(True):
            continue
        nearest = {look: nearest_colour(look, colours) for look in _counted_colours(tiles)}
        by_layer: dict[int | None, list[Colour]] = {None: [], WALLS: [], PICKINGS: []}
        for colour in colours:
            alike = [[[t for t in frame if nearest[t.colour] == colour] for frame in game] for game in tiles]
            blocks = sightings(alike).blocks()
            by_layer[PICKINGS if blocks is None else WALLS if blocks else None].append(colour)
        if by_layer[None] and (by_layer[WALLS] or by_layer[PICKINGS]):
            kinds[at], *more = (_part(kind, layer, some, rules) for layer, some in by_layer.items() if some)
            kinds += more
    return kinds


def _counted_colours(tiles: list[list[list[Thing]]]) -> Counter[Colour | None]:
    return Counter(thing.colour for game in tiles for frame in game for thing in frame)


def _looks_of_map(tiles: list[list[list[Thing]]]) -> list[Colour]:
    """Return the colours of these things, commonest first, if they are a crowd of one size and many looks."""
    frames = [frame for game in tiles for frame in game]
    if not frames or np.median(list(map(len, frames))) < _FEWEST_TILES:
        return []
    sizes = Counter((thing.width, thing.height) for thing in max(frames, key=len))
    colours = [colour for colour, _ in _counted_colours(tiles).most_common() if colour]
    is_map = max(sizes.values()) >= _ONE_SIZE_SHARE * sizes.total() and len(colours) > 1
    return colours[:_MOST_LOOKS] if is_map else []


def _part(whole: ThingKind, layer: int | None, colours: list[Colour], rules: Rules) -> ThingKind:
    adjective = {None: "open", WALLS: "solid", PICKINGS: "other"}[layer]
    is_listed = layer == WALLS and not rules.is_top_down  # their speed is the player's, if the level scrolls
    return ThingKind(
        name=f"{adjective} {whole.name}",
        units=tuple(whole.units[0].model_copy(update={"colour": colour}) for colour in colours),
        slots=int(is_listed),
        layer=layer,
    )
