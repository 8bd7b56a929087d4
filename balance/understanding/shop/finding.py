"""Finding a game's shop: its money, what that buys and where, and what the game calls those things."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from balance.errors import InputError
from balance.hosts import keys
from balance.hosts.text_numbers import labels_in, numbers_in
from balance.understanding import words
from balance.understanding.rules import Option, Shop, Site
from balance.understanding.shop import waves
from balance.understanding.shop.purchases import Search
from balance.understanding.shop.shopper import Shopper, at_site, uses_site
from balance.understanding.shop.sites import find_sites
from balance.understanding.shop.visits import RICH, Purchase, Visits
from balance.understanding.trials import Trials, all_variables, read_numbers

_MOST_PURSES, _MOST_KEYS, _LEAST_UNNAMED = 3, 14, 10
_PURSE = words.Words(r"suns?|resources?|currency|mana|energy|moneda\w*|moedas?|oro|ouro|wallet|bank|budget")
_PRICE = words.Words(r"costs?|prices?|rewards?|start\w*|init\w*|max\w*")
_NAME = re.compile(r"[^\W\d][\w -]{1,29}")


def find_shop(trials: Trials, left_out: Iterable[str]) -> Shop | None:
    """Return the shop of a game that has one, unless its spec lists plain actions.

    `left_out` are keys that must not be pressed. Raises InputError if the spec's own options buy nothing.
    """
    spec, rules = trials.project.spec, trials.rules
    is_steered = rules.avatar is not None and any(key in rules.actions for key in ("left", "a"))
    may_have_one = trials.code.reads_buttons and not is_steered
    if not (spec.options or (spec.actions is None and may_have_one)):
        return None
    named_keys = sorted(set(filter(trials.may_press, trials.code.keys())) - {*left_out, *keys.DIRECTIONS})
    visits = Visits(trials, sorted(named_keys, key=lambda key: key not in ("space", "return"))[:_MOST_KEYS])
    shown = visits.play(_shown_numbers) or {}
    visits.lives = [name for name in shown if words.LIVES(_last_part(name)) and not words.OTHER_SIDE(name)]
    for visits.money in [spec.money] if spec.money else _purses(shown):
        search, ways = Search(visits), list[Purchase]()
        for way in _given(trials, search) if spec.options else search.purchases():
            if way.price > RICH / 2:  # the variable is only a copy, and has been put back
                break
            ways.append(way)
        if any(way.built and way.price > 1 for way in ways):
            return _shop(trials, visits, search, ways, list(shown))
    if spec.options:
        raise InputError(
            f"None of the `options` in {trials.project.spec_name} put anything on the map for money. "
            'Check their presses, and name the variable that pays for them, as in money = "player.gold".'
        )
    return None


def _shown_numbers(shopper: Shopper) -> dict[str, float]:
    """Return the numbers on the screen, by expression: variables that have their values, then labels."""
    frame = shopper.session.run.frame
    shown = {number for text in frame.strings for number in numbers_in(text)}
    values = all_variables(shopper.session.run).items()
    found = {name: value for name, value in values if type(value) in (int, float) and value // 1 in shown}
    labels = sorted({f'number("{label}")' for text in frame.strings for label in labels_in(text) if label})
    variables = {
        name: value for name, value in found.items() if not (_last_part(name).isupper() or "len(" in name)
    }
    return variables | dict(zip(labels, read_numbers(frame, labels), strict=True))


def _last_part(name: str) -> str:
    return re.split(r"[.\[]", name)[-1]


def _purses(shown: dict[str, float]) -> list[str]:
    """Return the shown numbers that are named as money, or else variables that might be."""
    ends = {name: _last_part(name) for name in shown if not _PRICE(name)}
    named = [name for name, end in ends.items() if words.MONEY(end) or _PURSE(end)]
    others = [
        name
        for name, end in ends.items()
        if shown[name] >= _LEAST_UNNAMED and not (words.LIVES(end) or words.NOT_EARNED(end) or "(" in end)
    ]
    return (named or others)[:_MOST_PURSES]


def _given(trials: Trials, search: Search) -> list[Purchase]:
    found = (search.attempt(tuple(presses)) for presses in trials.project.spec.options.values())
    return list(filter(None, found))


def _shop(
    trials: Trials, visits: Visits, search: Search, ways: list[Purchase], shown: list[str]
) -> Shop | None:
    spec = trials.project.spec
    chores = waves.find_chores(visits) if spec.chores is None else tuple(spec.chores)
    placed = [way for way in ways if way.built]
    taken = {way.presses[0] for way in ways if not way.built}
    callers = [spec.next_wave] if spec.next_wave else [each for each in visits.buttons if each not in taken]
    if not (seen := waves.watch(visits, chores, callers, shown, min(placed, key=lambda way: way.price))):
        if spec.options:
            raise InputError(
                f"No enemy came in {trials.project.name}, so there is no telling where to build. "
                f'Give the press that calls a wave in {trials.project.spec_name}, as in next_wave = "space".'
            )
        return None
    # A cheap thing may earn its price back at once, and so hide that it was bought.
    is_rich = visits.is_rich()
    surveyed = (max if is_rich else min)(placed, key=lambda way: way.price)
    sites = find_sites(visits, surveyed, np.array(seen.traffic))
    if len(sites) < 2 and not spec.options:
        return None
    ways = ways if spec.options else _one_for_each(search, ways, sites)
    given = {tuple(presses): name for name, presses in spec.options.items()}
    if missing := [name for presses, name in given.items() if presses not in (way.presses for way in ways)]:
        raise InputError(
            f"The option '{missing[0]}' in {trials.project.spec_name} bought nothing. Check its presses."
        )
    names = [given[way.presses] for way in ways] if given else _names(visits, ways)
    options = [
        Option(name=name, presses=way.presses, price=way.price, drawn=way.built and way.built.call)
        for name, way in zip(names, ways, strict=True)
    ]
    options += _upgrades(trials, search, dict(zip(names, ways, strict=True)), sites)
    health = [name for name in seen.fallen if words.LIVES(name)]
    return Shop(
        money=visits.money,
        health=health[0] if health else "",
        options=tuple(options),
        sites=sites,
        chores=chores,
        next_wave=seen.next_wave or spec.next_wave or "",
        wave_button=seen.wave_button,
        enemies=seen.enemies,
        traffic=seen.traffic,
        is_whole=bool(spec.options) or (is_rich and visits.share_left > 0),
    )


def _one_for_each(search: Search, ways: list[Purchase], sites: Sequence[Site]) -> list[Purchase]:
    """Return one way to buy each thing: one that does not lean on what happened to be chosen already."""
    by_kind = defaultdict(list)
    for way in ways:
        if way.built or not uses_site(way.presses):
            by_kind[way.kind].append(way)
    chosen = []
    for kind, alike in by_kind.items():
        others = [way for way in ways if way.kind != kind and way.built and way.presses[1:]]
        alike.sort(key=lambda way: bool(way.presses[1:]) != bool(others))  # alone, it needs no choosing
        if others and alike[1:]:
            site = next(site.place for site in sites if site.place != alike[0].site)
            first = [at_site(press, site) for press in others[0].presses]
            again = ((way, search.again(way.presses, way.site, first)) for way in alike)
            alike = [next((way for way, bought in again if bought and bought.kind == kind), alike[0])]
        chosen.append(alike[0])
    return chosen


def _upgrades(
    trials: Trials, search: Search, bought: dict[str, Purchase], sites: Sequence[Site]
) -> list[Option]:
    spec, found = trials.project.spec, list[Option]()
    given = {name: [tuple(presses)] for name, presses in spec.upgrades.items()}
    for number, (name, base) in enumerate(each for each in bought.items() if each[1].built):
        known = given.get(name, []) if spec.options else list(dict.fromkeys(each.presses for each in found))
        if known or not (spec.options or number > 1):  # if the first two have none, the game has none
            other = next((site.place for site in sites if site.place != base.site), base.site)
            if upgrade := search.upgrade(base, other, known):
                found.append(
                    Option(
                        name=f"{name} upgrade", presses=upgrade.presses, price=upgrade.price, upgrades=name
                    )
                )
            elif spec.options:
                raise InputError(
                    f"The upgrade of '{name}' in {trials.project.spec_name} bought nothing. Check it."
                )
    return found


def _names(visits: Visits, ways: Sequence[Purchase]) -> list[str]:
    """Return the game's own name for each purchase, from a variable, its class or its button."""
    placed = [way for way in ways if way.built]
    paths = placed[0].names if placed[1:] else ()
    sources = [[way.names.get(path, "") for way in placed] for path in paths]
    sources.append([way.built.owner for way in placed if way.built])
    usable = (each for each in sources if len(set(each)) == len(each) and all(map(_NAME.fullmatch, each)))
    known = dict(zip((way.presses for way in placed), next(usable, ()), strict=False))
    names: list[str] = []
    for number, way in enumerate(ways, 1):
        name = known.get(way.presses) or visits.play(partial(_label, way)) or ""
        names.append(name if name and name not in names else f"{name or 'option'} {number}")
    return names


def _label(way: Purchase, shopper: Shopper) -> str:
    """Return the words nearest to a purchase's first button, if any are on or beside it."""
    x, y = keys.action(way.presses[0]).position or (-999, -999)
    texts = [
        (
            max(abs(left + width / 2 - x) - width / 2, abs(top + height / 2 - y) - height / 2),
            name[0].strip(" -"),
        )
        for text, left, top, width, height in shopper.session.run.frame.texts
        if (name := _NAME.search(words.without_numbers(text)))
    ]
    gap, nearest = min(texts, default=(0, ""))
    return nearest if gap < 25 else ""
