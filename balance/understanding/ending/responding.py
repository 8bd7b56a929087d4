"""Testing whether a game's controls still do anything at some moment of a recorded test game."""

from typing import NamedTuple

from balance.hosts import keys
from balance.hosts.frame import Frame, Input, Thing
from balance.understanding.controls.actions import ACROSS, MOVING_KEYS
from balance.understanding.ending.spans import Sign, Span, span_from
from balance.understanding.inputs import at_random, holding, in_turn
from balance.understanding.outline import Outline
from balance.understanding.trials import PIXELS, Trial, Trials, all_blocks

COMPARED_SECONDS = 0.3  # the least time for which the controls must be seen to do nothing
_TEST_SECONDS, _MOVE_SECONDS = 1.6, 0.25  # of the whole test, and of each direction held in it
_LASTING_SECONDS = 1.4  # a sign that is gone sooner is part of play, as a stun is


class Response(NamedTuple):
    """The result of trying the controls while play seemed to have halted, as on a game-over screen."""

    responds: bool  # whether the controls did anything
    lasts: bool  # whether the sign went on holding when nothing was pressed


def response_in(trials: Trials, outline: Outline, span: Span, sign: Sign, keys_only: bool) -> Response:
    """Test whether the controls work in `span`: replay up to it, then go on with and without input.

    `sign` says in which frames play seems to have halted. Only those frames are compared.
    """
    at = min(span.first + 2, len(span.trial.frames))
    idle, pressed = _with_and_without_input(trials, span.trial, at, keys_only)
    if min(len(idle.frames), len(pressed.frames)) < at:  # the replay failed, so nothing was shown
        return Response(responds=True, lasts=False)
    idle_span, pressed_span = (span_from(trial, sign, at) for trial in (idle, pressed))
    lasts = idle_span.seconds >= _LASTING_SECONDS or idle.is_finished
    compared = range(at, min(idle_span.after, pressed_span.after))
    is_pointed = trials.rules.clicks_on_places
    if any(
        _things(idle.frames[n]) != _things(pressed.frames[n])
        for n in compared
        if not (is_pointed and pressed.inputs[n].position)
    ):
        return Response(True, lasts)
    if pressed_span.seconds >= COMPARED_SECONDS:
        return Response(False, lasts)
    # A press ended it at once: by starting a new game, or as any move does.
    after = all_blocks(pressed.frames[pressed_span.after - 1 : pressed_span.after + 2])
    handlers = [name for name in after if outline.facts[name].handles_input]
    restarts = any(outline.starts_again(name) or outline.sets_gate(outline.reach(name)) for name in handlers)
    return Response(not (restarts or pressed.is_finished), lasts)


def _with_and_without_input(trials: Trials, trial: Trial, at: int, keys_only: bool) -> tuple[Trial, Trial]:
    """Replay a trial up to frame `at`, and go on twice: with no press, and with the controls."""
    actions = trials.rules.actions
    directions = ACROSS if keys_only else MOVING_KEYS
    moves = [(action, _MOVE_SECONDS) for action in actions if action in directions][:4]
    rest = _TEST_SECONDS - _MOVE_SECONDS * len(moves)
    pressing = in_turn(
        holding(*moves), holding((keys.NOTHING, rest)) if keys_only else at_random(actions, 0, rest)
    )
    held = {frame: blocks for frame, blocks in trial.forced.items() if frame >= at}
    pressed = trials.play(pressing, after=(trial, at), forced=held)
    resting = holding((keys.NOTHING, _TEST_SECONDS))
    if trials.rules.clicks_on_places:  # hovering lights things up whether or not the game is over
        resting = in_turn(
            lambda _: [Input(position=each.position) for each in pressed.inputs[at:]],
            holding((keys.NOTHING, 0)),
        )
    return trials.play(resting, after=(trial, at), forced=held), pressed


def _things(frame: Frame) -> list[Thing]:
    return [thing for thing in frame.things if thing.colour or thing.site == PIXELS]
