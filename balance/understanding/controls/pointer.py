"""Finding what the mouse does: nothing, a button, steering, aiming, or clicking on places."""

import math
import re
from collections.abc import Iterator, Sequence

from balance.hosts import keys
from balance.hosts.frame import Box, Input, Position, Thing
from balance.hosts.keys import DIRECTIONS
from balance.hosts.protocol import Run
from balance.understanding import menus, words
from balance.understanding.controls.actions import Controls, mouse_moves
from balance.understanding.controls.places import Survey
from balance.understanding.inputs import Inputs, holding, mouse_at
from balance.understanding.outline import Outline
from balance.understanding.screens import Screen, words_in
from balance.understanding.things.avatar import Avatar, find_avatar
from balance.understanding.trials import Trial

_CLICKS, _CLICK_SECONDS = 8, 0.15  # enough to outlast a cooldown
_MOST_BUTTONS = 4
_SWITCH = re.compile(r"(?i:visib|pause|show|mute)\w*(\(| = )not ")  # a statement that turns a setting over
_MOVED = 6  # pixels
_AT_POINTER = 48  # pixels


def add_pointer(screen: Screen, outline: Outline, controls: Controls, avatar: Avatar | None) -> bool:
    """Find what the mouse does in the game, and add its actions to `controls`.

    Returns False if clicks only put things under the pointer, and so may be a debugging tool.
    """
    code = screen.trials.code
    if not code.reads_mouse:
        return True
    followed = _followed_directions(screen)
    here, there = _place(screen, 0.23, 0.62), _place(screen, 0.81, 0.37)
    hovering, clicking = screen.play(_clicking(here, keys.NOTHING)), screen.play(_clicking(here, "click"))
    clicks_act = code.reads_buttons and screen.shows_difference(clicking, hovering)
    fires_right = (
        code.reads_buttons
        and len(controls.moves) > 1
        and avatar
        and _has_right_button(screen, outline, here, clicking, hovering)
    )
    if clicks_act and _is_not_play(screen, outline, clicking, hovering):
        controls.left_out["click"], clicks_act = "key_is_not_play", False
    is_aimed = bool(followed) or (
        clicks_act and screen.shows_difference(screen.play(_clicking(there, "click")), clicking)
    )
    if len(controls.moves) < 2:
        _add_as_main_control(screen, outline, controls, followed, clicks_act, is_aimed)
        return True
    if fires_right:
        controls.aims, controls.mouse_moves = True, mouse_moves(DIRECTIONS)
        controls.buttons += (
            ["click", "right click"] if _is_handled(outline, clicking, hovering) else ["right click"]
        )
        return True
    steers = avatar and (_moves(avatar, screen.idle, hovering) or _moves(avatar, hovering, clicking))
    if steers and not (clicks_act and followed):  # as the keys do
        return True
    may_have_places = avatar is None and code.reads_buttons and not (clicks_act and followed)
    if may_have_places and Survey(screen, outline, controls).add_places(least_buttons=3):
        return True
    if clicks_act and not is_aimed:
        _add_as_button(screen, controls)
    elif clicks_act or (followed and avatar is None) or (followed and _turns(avatar, screen)):
        if clicks_act and not followed and _appears_at(here, clicking, hovering):
            has_buttons = len({box for frame in clicking.frames for box in frame.buttons}) > 1
            return has_buttons and bool(Survey(screen, outline, controls).add_places(least_buttons=2))
        controls.aims, controls.mouse_moves = True, mouse_moves(DIRECTIONS)
        controls.buttons += ["click"] if clicks_act else []

    return True


def _has_right_button(
    screen: Screen, outline: Outline, place: Position, clicking: Trial, hovering: Trial
) -> bool:
    """Return whether right clicks are a gameplay control, with an effect unlike that of left clicks.

    Making things appear under the pointer does not count, since that may be a debugging tool.
    """
    right = screen.play(_clicking(place, "right click"))
    acts = all(screen.shows_difference(right, other) for other in (hovering, clicking))
    stays = screen.frames_of_play(right) > screen.frames_of_play(hovering) / 2
    is_play = stays and not _is_not_play(screen, outline, right, hovering)
    return acts and is_play and not _appears_at(place, right, hovering)


def _is_handled(outline: Outline, clicking: Trial, hovering: Trial) -> bool:
    """Return whether the test game with clicks ran any statement that the one without clicks did not."""
    return any(outline.facts[name].code for name in clicking.frames_of.keys() - hovering.frames_of.keys())


def leaving_buttons(screen: Screen) -> tuple[Box, ...]:
    """Return the boxes of the on-screen buttons that quit or pause, which an agent must not click."""
    width, height = screen.trials.rules.size
    tested = [box for frame in screen.trial("click").frames[:3] for box in frame.buttons]
    labelled = [text[1:] for text in screen.shown.texts if words.NOT_PLAY(text[0]) or text[0] in ("X", "||")]
    named = [text[1:] for text in screen.shown.texts if words.NOT_PLAY(text[0]) and len(text[0].split()) == 1]
    lasting = set(screen.idle.frames[-1].things)
    corners = [
        t.box
        for t in screen.shown.things
        if t in lasting
        and t.colour
        and t.y < height / 10
        and t.x > 0.8 * width
        and t.area < width * height / 50
    ]
    boxes = list(dict.fromkeys([*tested, *labelled, *corners]))[:_MOST_BUTTONS]
    return tuple(
        _widened(box)
        for box in boxes
        if box[2] * box[3] < width * height / 20
        and (box in named or screen.is_left(screen.trial(menus.click_on(box))))
    )


def _widened(box: Box) -> Box:
    x, y, width, height = box
    return x - _MOVED, y - _MOVED, width + 2 * _MOVED, height + 2 * _MOVED


def _add_as_main_control(
    screen: Screen,
    outline: Outline,
    controls: Controls,
    followed: list[str],
    clicks_act: bool,
    is_aimed: bool,
) -> None:
    """Add the mouse to a game with few direction keys: as a button, as clicks on places, or to steer."""
    has_keys = bool(controls.moves) or find_avatar(screen, controls.buttons[:3]) is not None
    is_button = clicks_act and not is_aimed
    if is_button and has_keys:
        _add_as_button(screen, controls)
        return
    survey = Survey(screen, outline, controls)
    is_a_paddle = len(followed) == 2 and _tracks_pointer(screen, followed)
    reads_buttons = screen.trials.code.reads_buttons
    if reads_buttons and not is_a_paddle and survey.add_places(3 if followed or has_keys else 1):
        return
    hits_things = bool(controls.clicked)
    controls.clicked = set()
    if is_aimed or hits_things or (reads_buttons and not has_keys and not is_button):
        controls.mouse_moves = mouse_moves(followed if is_a_paddle else DIRECTIONS)
    if clicks_act or hits_things or (reads_buttons and not has_keys and not is_a_paddle):
        controls.buttons.append("click")
        if not is_a_paddle:  # to drag, or to fire while aiming
            controls.together += [f"click+{move}" for move in controls.mouse_moves]


def _tracks_pointer(screen: Screen, directions: list[str]) -> bool:
    """Return whether some drawn thing follows the mouse a long way, as a paddle does.

    The test is horizontal if `directions` has "left", and otherwise vertical.
    """
    size, axis = screen.trials.rules.size, 0 if "left" in directions else 1
    first = screen.trial(mouse_at(size, 1, 1))
    then = screen.trial(mouse_at(size, 1, 4) if axis else mouse_at(size, 4, 1))
    last = min(screen.frames_of_play(first), screen.frames_of_play(then)) - 1
    before, after = set(first.frames[last].things), set(then.frames[last].things)
    pairs = ((one, other) for one in before - after for other in after - before if one.call == other.call)
    return any(
        other.centre[axis] - one.centre[axis] > size[axis] / 20
        and one.colour == other.colour
        and one.area == other.area
        for one, other in pairs
    )


def _add_as_button(screen: Screen, controls: Controls) -> None:
    click = screen.trial("click")
    for key in (*controls.moves, *controls.buttons):
        if not screen.shows_difference(click, screen.trial(key)):
            controls.aliases["click"] = key
            return
    controls.buttons.append("click")


def _place(screen: Screen, across: float, down: float) -> Position:
    width, height = screen.trials.rules.size
    return int(across * width), int(down * height)


def _clicking(place: Position, button: str) -> Inputs:
    """Return inputs that point at a place, and press a button there several times."""

    def inputs(run: Run) -> Iterator[Input]:
        yield Input(position=place)
        yield from holding(*[(button, _CLICK_SECONDS), (keys.NOTHING, _CLICK_SECONDS)] * _CLICKS)(run)

    return inputs


def _followed_directions(screen: Screen) -> list[str]:
    """Return the directions in which moving the mouse changes what is shown."""
    size, directions = screen.trials.rules.size, []
    top_left = screen.trial(mouse_at(size, 1, 1))
    if screen.shows_difference(screen.trial(mouse_at(size, 4, 1)), top_left):
        directions += ["left", "right"]
    if screen.shows_difference(screen.trial(mouse_at(size, 1, 4)), top_left):
        directions += ["up", "down"]
    return directions


def _is_not_play(screen: Screen, outline: Outline, clicking: Trial, hovering: Trial) -> bool:
    """Return whether the code that a click runs is worded as a cheat, or switches a setting."""
    count = screen.frames_of_play(hovering)
    ran = [
        name
        for name, frames in clicking.frames_of.items()
        if frames[0] < count and name not in hovering.frames_of
    ]
    handlers = [outline.facts[name] for name in ran if outline.facts[name].handles_input]
    texts = (text for block in handlers for text in (block.header, block.comments, *block.code))
    pauses = any(map(words.PAUSED, words_in(clicking.frames) - words_in(hovering.frames)))
    return (
        pauses
        or any(map(words.CHEAT, texts))
        or any(_SWITCH.search(c) for block in handlers for c in block.code)
    )


def _moves(avatar: Avatar, one: Trial, other: Trial) -> bool:
    """Return whether the player's character is in different places in two test games, within 20 frames."""
    for first, second in zip(one.frames[:20], other.frames, strict=False):
        places = avatar.place_in(first), avatar.place_in(second)
        if places[0] and places[1] and math.dist(places[0], places[1]) > 2 * _MOVED:
            return True
    return False


def _turns(avatar: Avatar | None, screen: Screen) -> bool:
    """Return whether moving the mouse changes anything near the player's character, such as a gun's aim."""
    size = screen.trials.rules.size
    one, other = (screen.trial(mouse_at(size, across, 1)).frames[-1] for across in (1, 4))
    place = avatar.place_in(one) if avatar else None
    changed = set(one.things) ^ set(other.things)
    return place is not None and any(math.dist(thing.centre, place) < 2 * _AT_POINTER for thing in changed)


def _appears_at(place: Position, clicking: Trial, hovering: Trial) -> bool:
    """Return whether the first things that clicks add appear under the pointer, and not from the player."""
    reach = min(_AT_POINTER, max(clicking.frames[0].size) / 12)
    for with_click, without in zip(clicking.frames, hovering.frames, strict=False):
        if new := _added(with_click.things, without.things):
            return all(math.dist(centre, place) < reach for centre in new)
    return False


def _added(things: Sequence[Thing], others: Sequence[Thing]) -> list[Position]:
    return [thing.centre for thing in set(things) - set(others) if thing.colour]
