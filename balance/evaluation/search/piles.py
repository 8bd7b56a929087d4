"""The lists in a game that hold what a player cannot see: finding them, and dealing them anew."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from enum import Enum
from random import Random
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from gymnasium import spaces

from balance.agents.agent import Place, Pool
from balance.evaluation.search import dice

_MAX_DEPTH = 6
_NAME_OF_A_DECK = re.compile(r"_?(\w+_)?(deck|library|shoe|bag|stock|draw_?pile)", re.IGNORECASE)
_OPAQUE = (type, FunctionType, ModuleType, Enum, spaces.Space, *dice.KINDS)


def label(place: Place) -> str:
    """Return a place as it would be written in Python."""
    return "".join(f".{key}" if isinstance(key, str) else f"[{key!r}]" for key in place).lstrip(".")


def _members(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, dict):
        return holder
    if isinstance(holder, list | tuple | deque) or (isinstance(holder, np.ndarray) and holder.ndim > 1):
        return dict(enumerate(holder))
    return {} if isinstance(holder, _OPAQUE) else getattr(holder, "__dict__", {})


def parts(holder: Any, place: Place = (), seen: set[int] | None = None) -> Iterator[tuple[Place, Any]]:
    """Yield all that an object holds, each with its place."""
    seen = set() if seen is None else seen
    for key, part in _members(holder).items() if len(place) < _MAX_DEPTH else ():
        if not isinstance(part, int | float | str | np.generic) and id(part) not in seen:
            seen.add(id(part))
            yield (*place, key), part
            yield from parts(part, (*place, key), seen)


def at(holder: Any, place: Place) -> Any:
    """Return what is at a place; None if there is no such place now."""
    for key in place:
        holder = _members(holder).get(key)
    return holder


def _is_pile(value: Any) -> bool:
    return isinstance(value, list | deque) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _face(value: Any, depth: int = 0) -> object:
    """A hashable that is equal for two cards, or any two values, that are alike."""
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist())
    if isinstance(value, set | frozenset):
        return frozenset(map(_face, value))
    if isinstance(value, int | float | str | bytes | Enum | None):
        return value
    members = _members(value).items() if depth < _MAX_DEPTH else ()
    return type(value).__name__, *((key, _face(part, depth + 1)) for key, part in members)


def differences(first: Any, second: Any, place: Place = ()) -> Iterator[Place]:
    """Yield the places at which two copies of a game differ. A pile of cards is one place."""
    if _face(first, len(place)) == _face(second, len(place)):
        return
    ours, theirs = _members(first), _members(second)
    is_pile = _is_pile(first) and _is_pile(second)
    holds_piles = any(_is_pile(part) for _, part in parts(first)) or getattr(first, "ndim", 0) > 1
    is_whole = is_pile and (not holds_piles or _cards([first]) == _cards([second]))
    if is_whole or not ours or ours.keys() != theirs.keys() or len(place) == _MAX_DEPTH:
        yield place
        return
    for key in ours:
        yield from differences(ours[key], theirs[key], (*place, key))


def _cards(piles: Sequence[Any]) -> Counter[object]:
    return Counter(_face(card) for pile in piles for card in pile)


def pools(first: Any, second: Any) -> list[Pool]:
    """Return the sets of piles that hold the same cards in two copies of a game, but dealt differently."""
    places = [p for p in differences(first, second) if _is_pile(at(first, p)) and _is_pile(at(second, p))]

    def is_conserved(pool: Sequence[Place]) -> bool:
        return _cards([at(first, place) for place in pool]) == _cards([at(second, place) for place in pool])

    alone = [place for place in places if is_conserved([place])]
    mixed = [place for place in places if place not in alone]
    # A list of scores or a log may differ too, so each pile is also tried without.
    candidates = [mixed, *([other for other in mixed if other != place] for place in mixed)]
    together = next((tuple(pool) for pool in candidates if pool[1:] and is_conserved(pool)), ())
    return [(place,) for place in alone] + [together] * bool(together)


def merged(found: Sequence[Pool]) -> tuple[Pool, ...]:
    """Return the pools, with any that share a pile made one."""
    whole: list[set[Place]] = []
    for pool in found:
        touching = [other for other in whole if other & {*pool}]
        whole = [other for other in whole if other not in touching] + [{*pool}.union(*touching)]
    return tuple(sorted((tuple(sorted(pool, key=label)) for pool in whole), key=lambda pool: label(pool[0])))


def named_as_decks(game: Any) -> list[Pool]:
    """Return a pool for each pile that is called a deck, or the like."""
    named = ((place, part) for place, part in parts(game) if _is_pile(part))
    return [
        (place,)
        for place, pile in named
        if _NAME_OF_A_DECK.fullmatch(str(place[-1])) and not any(map(_is_pile, pile))
    ]


def fill(pile: Any, cards: Sequence[Any]) -> None:
    """Make a pile hold these cards."""
    if isinstance(pile, np.ndarray):
        pile[:] = cards
    else:
        pile.clear()
        pile.extend(cards)


def redeal(game: Any, found: Sequence[Pool], random: Random) -> bool:
    """Shuffle each pool's cards among its piles, which keep their sizes. Returns whether there were any."""
    has_cards = False
    for pool in found:
        piles = [pile for place in pool if _is_pile(pile := at(game, place))]
        cards = [card for pile in piles for card in pile]
        random.shuffle(cards)
        has_cards |= len(cards) > 1
        for pile in piles:
            fill(pile, [cards.pop() for _ in range(len(pile))])
    return has_cards
