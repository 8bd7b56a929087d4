"""Finding how to get past a screen within a game, such as "Level complete" or a choice of upgrades."""

from functools import partial
from typing import NamedTuple

from balance.hosts import keys
from balance.hosts.frame import Frame
from balance.understanding import menus, words
from balance.understanding.controls.actions import MOVING_KEYS
from balance.understanding.counter import Counter
from balance.understanding.ending.probes import Probe
from balance.understanding.ending.stops import Stops
from balance.understanding.inputs import holding, in_turn
from balance.understanding.outline import Outline
from balance.understanding.session import presses
from balance.understanding.trials import Trial, Trials, all_blocks

_MOST_KEYS, _MOST_CLICKS = 7, 5
_READING_SECONDS, _RETURN_SECONDS = 0.8, 2.0  # before the press, and for play to come back after it
_CONFIRMING = ("space", "return")


class Interlude(NamedTuple):
    """A screen that interrupts play, such as "Level complete", after which the same game goes on."""

    blocks: frozenset[str]  # that run on the screen
    presses: list[str]  # any one of which leaves the screen
    choices: list[str]  # the presses that choose, if it matters which one is made


def interlude_after(
    trials: Trials, outline: Outline, stops: Stops, probe: Probe, counters: list[Counter]
) -> Interlude | None:
    """Find the presses that dismiss the screen shown after a forced branch, such as "Level complete".

    Returns None if no press resumes the same game.
    """
    at = min(probe.trial.later(stops.first_stop(probe.trial), _READING_SECONDS), len(probe.trial.frames) - 1)
    shown = trials.play(holding((keys.NOTHING, 0), (keys.NOTHING, 0)), after=(probe.trial, at))
    if shown.is_finished:
        return None
    screen = shown.frames[-1]
    functions = [outline.facts[name].function for name in screen.blocks]
    branch = outline.facts[probe.block]
    is_named = any(map(words.INTERLUDE, (*screen.strings, *functions, branch.header, *branch.names)))

    def is_back_in_play(trial: Trial) -> bool:
        return len(trial.frames) > at + 6 and trial.frames[-1].blocks >= shown.frames[probe.at - 1].blocks

    tried, going_on = _candidates(trials, screen, shown.frames[: probe.at]), []
    may_choose = is_named  # unlike on a pause menu, whose buttons also lead back to play
    for press in tried:
        inputs = in_turn(partial(presses, steps=(press,)), holding((keys.NOTHING, _RETURN_SECONDS)))
        trial = trials.play(inputs, after=(probe.trial, at), things_from=None, should_stop=is_back_in_play)
        if not stops.is_stopped_at_end(trial) and _is_same_game(trials, trial, at, counters, is_named):
            going_on.append(press)
            may_choose = may_choose or _has_advanced(trials, trial)
    if not going_on:
        return None
    choices = [press for press in going_on if press not in _CONFIRMING]
    clicks = [press for press in tried if press.startswith("click")]
    is_any_click = {*clicks} <= {*choices} and len(clicks) > 4
    is_any_key = set(_CONFIRMING) <= set(going_on) and len(going_on) > 3
    is_any_press = is_any_click or is_any_key
    return Interlude(
        screen.blocks, going_on, choices if len(choices) > 1 and may_choose and not is_any_press else []
    )


def _has_advanced(trials: Trials, trial: Trial) -> bool:
    if trials.rules.stage is None or trials.rules.stage not in trials.watched:
        return False
    stages = trial.table[:, trials.watched.index(trials.rules.stage)]
    return bool(stages[-1] > stages[0])


def _candidates(trials: Trials, screen: Frame, play: list[Frame]) -> list[str]:
    """Return presses that may dismiss `screen`: keys that are not controls, and clicks on what is new.

    `play` has the earlier frames of gameplay, to tell what is new.
    """
    others = [
        key
        for key in trials.keys_to_try()
        if key not in (*MOVING_KEYS, "q", "p", "r", "m") and key not in trials.rules.actions
    ]
    pressed = list(dict.fromkeys([*menus.ways_on(screen.texts), *_CONFIRMING, *others]))[:_MOST_KEYS]
    if not trials.code.reads_buttons:
        return [press for press in pressed if not press.startswith("click")]
    sites = {thing.site for frame in play for thing in frame.things if thing.colour}
    usual = {words.without_numbers(text) for frame in play[-3:] for text in frame.strings}
    new = screen._replace(
        things=[thing for thing in screen.things if thing.site not in sites and thing.colour],
        texts=[text for text in screen.texts if words.without_numbers(text[0]) not in usual],
    )
    return list(dict.fromkeys([*pressed, *menus.clicks(new)[:_MOST_CLICKS]]))


def _is_same_game(trials: Trials, trial: Trial, at: int, counters: list[Counter], is_named: bool) -> bool:
    """Return whether play after frame `at` continues the same game, rather than starting a new one.

    `counters` are the score and level. `is_named` says that the screen at that frame has words like "shop".
    """
    columns = [
        trials.watched.index(each.expression) for each in counters if each.expression in trials.watched
    ]
    first, before, after = (trial.table[frame, columns] for frame in (0, at, -1))
    if (after > first).any():
        return True
    was_reset = not all_blocks(trial.frames[at:]).isdisjoint(trials.rules.ending.resets)
    return is_named and not was_reset and not (after < before).any()
