"""Finding a game's controls and the thing that they move, or taking them from its spec or a recording."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from balance.errors import pick
from balance.hosts import keys
from balance.hosts.frame import Call, Frame, Input, Position
from balance.understanding import words
from balance.understanding.controls import keyboard
from balance.understanding.controls.actions import MOVING_KEYS, Controls, given_actions, mouse_moves
from balance.understanding.controls.pointer import add_pointer, leaving_buttons
from balance.understanding.inputs import mouse_at
from balance.understanding.outline import Outline
from balance.understanding.rules import ThingKind
from balance.understanding.screens import Screen
from balance.understanding.things.avatar import Avatar, find_avatar
from balance.understanding.trials import Trials, all_blocks

_MOST_TARGETS, _MOST_FOR_AVATAR = 3, 7
_LEAST_TOGETHER_FRAMES = 8  # for which a person held keys at once; fewer is one press running into the next
_LANDING_SECONDS = 1.2  # the key that starts a game may also make the player jump
_LEAVING = ("key_quits", "key_pauses", "key_is_not_play")


def find_controls(screen: Screen, outline: Outline, recorded: Sequence[Input] | None) -> Controls:
    """Return the controls that act as play begins, and save the actions in the rules.

    `recorded` is a person's input during play, which settles what trials cannot.
    """
    trials, given = screen.trials, screen.trials.project.spec.actions
    if given is not None:
        controls = Controls(given=given_actions(given))
        controls.moves = [action for action in controls.given if action in MOVING_KEYS]
    else:
        controls = keyboard.find_keys(screen, outline)
        if not (controls.moves or controls.buttons):  # the player may still be falling into place
            keyboard.add_late_keys(
                screen, outline, controls, all_blocks(screen.idle.frames), screen.frames_of_play
            )
        _choose_side(screen, controls, recorded)
        avatar = find_avatar(screen, controls.moves)
        controls.clicks_are_unsure = not add_pointer(screen, outline, controls, avatar)
        if screen.launch and screen.launch != "return" and screen.launch.split()[0] not in controls.actions():
            controls.buttons.append(screen.launch.split()[0])
            controls.undecided = [key for key in controls.undecided if key != screen.launch]
        if recorded is not None:
            _add_recorded(trials, controls, recorded)
    has_clicks = any("click" in action for action in controls.actions())
    if has_clicks and (controls.steers_pointer or controls.places):
        trials.update(keep_out=tuple(dict.fromkeys([*controls.leaving, *leaving_buttons(screen)])))
    save_actions(trials, controls)
    return controls


def save_actions(trials: Trials, controls: Controls) -> None:
    """Set the rules' actions from the controls, and make a step long enough for a whole click."""
    trials.update(actions=controls.actions(), aliases=dict(controls.aliases))
    if trials.project.spec.frames_per_step is None and trials.rules.clicks_on_places:
        trials.update(frames_per_step=max(trials.rules.frames_per_step, keys.GESTURE_FRAMES))


def avatar_of(screen: Screen, controls: Controls) -> Avatar | None:
    """Return the thing that the direction keys or the mouse move, or else one that any key moves."""
    steering, size = controls.moves, screen.trials.rules.size
    if not steering and controls.steers_pointer:
        steering = [mouse_at(size, 1, 1), mouse_at(size, 4, 1), mouse_at(size, 1, 4)]
    single = [action for action in controls.actions()[1:] if action.isidentifier()][:_MOST_FOR_AVATAR]
    if avatar := find_avatar(screen, steering):
        return avatar
    if not single or (screen.trials.rules.clicks_on_places and "space" not in single):
        return None
    later = Screen(screen.trials, (*screen.start, f"wait {_LANDING_SECONDS}"))
    return find_avatar(screen, single) or (find_avatar(later, single) if later.idle.frames[1:] else None)


def _choose_side(screen: Screen, controls: Controls, recorded: Sequence[Input] | None) -> None:
    """If the arrows move one thing and the letters another, keep the keys that were recorded, or else ask."""
    arrows = [key for key in controls.moves if key in keys.DIRECTIONS]
    sides = [[key for key in controls.moves if key not in arrows], arrows]
    one, other = (find_avatar(screen, side) if len(side) > 1 else None for side in sides)
    if not (one and other) or math.dist(one.thing.centre, other.thing.centre) <= max(one.thing.box[2:]):
        return
    held = {key for each in recorded or () for key in each.held}
    if len(used := [side for side in sides if held.intersection(side)]) == 1:
        controls.moves, controls.buttons = used[0], [key for key in controls.buttons if key in held]
    else:
        question = "It seems to be for two players. Which keys are those of the one to be measured?"
        screen.trials.ask("actions", question, *((*side, *controls.buttons) for side in sides))


def _add_recorded(trials: Trials, controls: Controls, recorded: Sequence[Input]) -> None:
    """Add the keys and clicks that a person used in play, and the combinations that they held."""
    frames = Counter(each.held for each in recorded if each.held)
    known = {key for action in controls.actions() for key in keys.action(action).held} | set(controls.aliases)
    for key in sorted({key for held in frames for key in held} - known):
        if trials.may_press(key) and controls.left_out.get(key) not in _LEAVING:
            (controls.moves if key in MOVING_KEYS else controls.buttons).append(key)
            controls.left_out.pop(key, None)
            controls.undecided = [other for other in controls.undecided if other != key]
            if key in keys.BUTTONS and not controls.places:
                controls.mouse_moves = controls.mouse_moves or mouse_moves(keys.DIRECTIONS)
    controls.clicks_are_unsure = False
    usable = {*controls.moves, *controls.buttons}
    together = (held for held, count in frames.items() if len(held) > 1 and count >= _LEAST_TOGETHER_FRAMES)
    controls.together += sorted("+".join(sorted(held)) for held in together if held <= usable)


def ask_if_unsure(trials: Trials, controls: Controls) -> None:
    """Ask for the actions if clicking may only be a tool of the game's author, or if the player types."""
    actions = controls.actions()[1:]
    if controls.clicks_are_unsure:
        question = "A click puts things in its world. Is that part of play, or only a tool of its author's?"
        trials.ask("actions", question, actions, (*actions, "click", *mouse_moves(keys.DIRECTIONS)))
    if "backspace" in controls.buttons and not controls.moves:
        trials.ask("actions", "The player seems to type. Which presses should an agent choose from?", actions)


def add_targets(trials: Trials, controls: Controls, idle: list[Frame]) -> None:
    """Add actions that aim at or click on the nearest thing of a kind. `idle` is a game with no input.

    Raises InputError if an action of the spec names a kind that the agent does not see.
    """
    rules = trials.rules
    seen = [] if rules.pixels else [kind for kind in rules.kinds if kind.slots]
    for target in filter(None, (keys.action(action).target for action in controls.given)):
        pick("thing to point at", target, [kind.name for kind in seen] or ["none"])
    others = [kind for kind in seen if rules.avatar is None or kind is not rules.kinds[rules.avatar]]
    if controls.aims:
        moving = _moving_by_themselves(others, idle)
        controls.targets = sorted(moving, key=lambda name: not words.OTHER_SIDE(name))[:_MOST_TARGETS]
    else:
        clicked = (kind for kind in others if any((u.site, u.owner) in controls.clicked for u in kind.units))
        controls.targets = [kind.name for kind in clicked]
    save_actions(trials, controls)


def _moving_by_themselves(kinds: list[ThingKind], idle: list[Frame]) -> list[str]:
    """Return the names of the kinds that move in a game with no input, the most restless first."""
    places: dict[Call, set[Position]] = defaultdict(set)
    most_at_once: Counter[Call] = Counter()
    for frame in idle:
        most_at_once |= Counter(thing.call for thing in frame.things)
        for thing in frame.things:
            places[thing.call].add(thing.centre)
    extra = {
        kind.name: max(len(places[u.site, u.owner]) - 2 * most_at_once[u.site, u.owner] for u in kind.units)
        for kind in kinds
    }
    return sorted((name for name in extra if extra[name] > 0), key=lambda name: -extra[name])
