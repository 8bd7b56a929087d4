"""Finding whether a game follows the mouse, and whether clicks are aimed."""

from collections.abc import Sequence

from balance.hosts.keys import DIRECTIONS
from balance.understanding.controls.controls import Controls
from balance.understanding.inputs import mouse_at
from balance.understanding.screens import Screen
from balance.understanding.trials import all_blocks


def add_mouse(screen: Screen, controls: Controls, shown_by_keys: Sequence[object]) -> None:
    """Add the click and the mouse's moves to `controls`, if they are part of play."""
    if not screen.clicks:
        return
    followed = _followed_directions(screen)
    acting = [click for click in screen.clicks if click in screen.acting]
    hits = [click for click in acting if _differs_from_hovering(screen, click)]
    has_misses = len(hits) < len(screen.clicks)
    is_aimed = False
    if hits and not followed:
        are_alike = all(screen.pictures_with(hit) == screen.pictures_with(hits[0]) for hit in hits)
        # A miss may show too, and then all clicks look alike.
        is_aimed = has_misses or not are_alike or (not controls.moves and _reads_place(screen, acting[0]))
    has_keys = bool(controls.moves or controls.buttons)
    if is_aimed and has_keys and has_misses:  # a button beside the game
        return
    if hits:
        is_new = is_aimed or followed or screen.trial("click").pictures not in shown_by_keys
        (controls.buttons if is_new else controls.aliases).append("click")
    elif not has_keys and screen.trials.code.reads_buttons:
        controls.undecided.append("click")
    if is_aimed:
        controls.mouse_moves = mouse_moves(DIRECTIONS)
    elif not controls.moves or "click" in controls.buttons:
        controls.mouse_moves = mouse_moves(followed)


def mouse_moves(directions: Sequence[str]) -> list[str]:
    """Return the actions that move the mouse in these directions."""
    return [f"mouse {direction}" for direction in directions]


def _followed_directions(screen: Screen) -> list[str]:
    """Return the directions in which moving the mouse changes what is shown."""
    size, directions = screen.trials.rules.size, []
    top_left = screen.trial(mouse_at(size, 1, 1)).pictures
    if screen.trial(mouse_at(size, 4, 1)).pictures != top_left:
        directions += ["left", "right"]
    if screen.trial(mouse_at(size, 1, 4)).pictures != top_left:
        directions += ["up", "down"]
    return directions


def _differs_from_hovering(screen: Screen, click: str) -> bool:
    return screen.pictures_with(click) != screen.trial(click.replace("click", "mouse")).pictures


def _reads_place(screen: Screen, click: str) -> bool:
    """Whether the code that a click runs asks where the mouse is."""
    blocks = all_blocks(screen.pressed[click].frames) - all_blocks(screen.idle.frames)
    return screen.trials.code.reads_pointer(blocks)
