"""Working out a game's rules on one screen that may be where it is played."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from balance.hosts import keys
from balance.hosts.frame import Frame, Input
from balance.isolation import child
from balance.understanding import given, verify
from balance.understanding.controls import finding, keyboard
from balance.understanding.controls.actions import Controls
from balance.understanding.counter import Counter
from balance.understanding.ending.assembly import Endings
from balance.understanding.evidence import Evidence, gather, outline_of
from balance.understanding.find_endings import find_endings
from balance.understanding.plans.finding import add_model
from balance.understanding.rules import SECONDS, WON, Question, Rules, Sign
from balance.understanding.score import choose_score, propose_counts
from balance.understanding.screens import Screen
from balance.understanding.things.facing import find_facing
from balance.understanding.things.view import add_view
from balance.understanding.trials import LEAST_FRAMES, Trial, all_blocks

_STEPS_A_SECOND = 15
_MOST_KEYS_BY_PIXELS = 6


@dataclass
class Proposal:
    """The rules that one screen suggests, with the evidence for them and the questions that remain."""

    screen: Screen
    rules: Rules
    questions: list[Question]
    controls: Controls
    games: list[list[Frame]]  # the frames of play of some trials
    is_the_game: bool = False  # whether play there is scored or comes to an end, unlike a menu
    score_rose: bool = True
    signs: list[Sign] = field(default_factory=list)
    evidence: dict[str, str] = field(default_factory=dict)


def propose(screen: Screen, recorded: Trial | None) -> Proposal:
    """Find a game's controls, score, endings and things on a screen. `recorded` is a person's game."""
    trials, spec = screen.trials, screen.trials.project.spec
    trials.begin_proposal(screen.start)
    screen = _by_pixels_if_need_be(screen)
    _add_timing(screen)
    child.say_phase("Trying the controls")
    controls = finding.find_controls(
        screen, outline_of(screen, screen.core), _own_inputs(recorded) if recorded else None
    )
    if not verify.has_working_controls(screen, controls):
        return Proposal(screen, trials.rules, trials.questions, controls, [screen.idle.frames])
    child.say_phase("Playing trial games")
    given_score = given.checked_expressions(trials)
    named = [each for each in (given_score, spec.stage) if each not in (None, SECONDS, WON, "False")]
    evidence = gather(screen, controls, list(map(str, named)), recorded)
    _add_late_keys(screen, controls, evidence)
    child.say_phase("Finding how it ends")
    counts = propose_counts(evidence, given_score)
    endings = find_endings(screen, evidence, counts)
    controls.choices = endings.choices
    score = choose_score(evidence, counts, endings, given_score, recorded is not None)
    _add_view(screen, controls, evidence)
    finding.ask_if_unsure(trials, controls)
    child.say_phase("Checking on fresh seeds")
    signs = endings.signs()
    is_won = trials.rules.can_be_won and any(
        "won" in evidence.outline.says(probe.block) for probe in evidence.probes
    )
    lasts = verify.verify(evidence, endings, bool(signs) or is_won or "won" in endings.verdicts.values())
    was_announced = any(sign.kind == "ends_with_text" and sign.was_seen for sign in signs)
    ends_by_itself = (
        bool(endings.verdicts) or is_won or was_announced or evidence.stops.has_stop(evidence.natural[0])
    )
    is_scored = bool(counts.points and counts.points.rises)
    is_told = spec.over is not None or bool(signs and (recorded or not evidence.outline.facts))
    may_be_play = lasts and not verify.is_a_menu(screen, evidence)
    has_core = bool(screen.core or not evidence.outline.facts)
    return Proposal(
        screen,
        trials.rules,
        trials.questions,
        controls,
        evidence.games,
        is_the_game=may_be_play and has_core and (ends_by_itself or is_scored or is_told),
        score_rose=score is None or score.rises,
        signs=signs if spec.over is None else [],
        evidence=_in_words(evidence, endings, score),
    )


def _own_inputs(recorded: Trial) -> list[Input]:
    """Return a person's input in play, once they have let go of the key that started it."""
    return list(itertools.dropwhile(lambda each: each.held == recorded.lead_in[-1].held, recorded.inputs))


def _by_pixels_if_need_be(screen: Screen) -> Screen:
    """Return the screen as seen by its pixels, if it draws no things and only pixels show what keys do."""
    trials, draws = screen.trials, screen.trials.rules.draws
    things = (thing for frame in screen.idle.frames for thing in frame.things)
    if any(thing.colour and thing.width < trials.rules.size[0] for thing in things):
        return screen
    tried = screen.keys_to_try[:_MOST_KEYS_BY_PIXELS]
    unseen = [key for key in tried if not screen.shows_difference(screen.trial(key), screen.idle)]
    trials.update(draws=True)
    trials.compares_pixels, by_pixels = True, Screen(trials, screen.start, screen.launch)
    trials.compares_pixels = any(
        by_pixels.shows_difference(by_pixels.trial(key), by_pixels.idle) for key in unseen
    )
    trials.update(pixels=trials.compares_pixels, draws=draws or trials.compares_pixels)
    return by_pixels if trials.compares_pixels else screen


def _add_timing(screen: Screen) -> None:
    trials = screen.trials
    frames = screen.idle.frames[: max(screen.frames_of_play(screen.idle), LEAST_FRAMES)]
    frame_ms = float(np.median(np.diff([frame.now for frame in frames]))) or 1000 / 60
    frames_per_step = trials.project.spec.frames_per_step or max(round(1000 / frame_ms / _STEPS_A_SECOND), 1)
    trials.update(
        frame_seconds=round(frame_ms / 1000, 9),
        frames_per_step=frames_per_step,
        tick_rate=frames[min(5, len(frames) - 1)].frame_rate,
    )
    trials.measure_work(screen.idle)


def _add_late_keys(screen: Screen, controls: Controls, evidence: Evidence) -> None:
    if controls.undecided:
        first = (frame for key in screen.keys_to_try for frame in screen.trial(key).frames[:3])
        played = all_blocks(first).union(*map(all_blocks, evidence.games))
        keyboard.add_late_keys(screen, evidence.outline, controls, played, evidence.stops.first_stop)
        finding.save_actions(screen.trials, controls)


def _add_view(screen: Screen, controls: Controls, evidence: Evidence) -> None:
    short = [screen.idle, *map(screen.trial, controls.moves)]
    games = [*evidence.games, *(trial.frames[: screen.frames_of_play(trial)] for trial in short)]
    is_cleared = any(trial.redraws_everything for trial in evidence.natural)
    avatar, trials = finding.avatar_of(screen, controls), screen.trials
    facing = find_facing(screen, [*controls.moves, *controls.buttons], avatar) if avatar else None
    has_four_ways = any({*ways} <= {*controls.moves} for ways in (keys.DIRECTIONS, "wasd"))
    trials.update(facing=facing, is_top_down=has_four_ways and not facing, place=tuple(evidence.position))
    add_view(trials, games, is_cleared, avatar)
    finding.add_targets(screen.trials, controls, games[0])
    add_model(screen, games)


def _in_words(evidence: Evidence, endings: Endings, score: Counter | None) -> dict[str, str]:
    """Return a sentence on what bore out each guess, by the key of the spec."""
    rules, natural = evidence.trials.rules, evidence.natural
    ended, kinds = sum(map(evidence.stops.has_stop, natural)), list(endings.verdicts.values())
    said = {
        "start": f"Play began this way on {len(verify.SEEDS)} fresh seeds.",
        "actions": "Each was compared with pressing nothing, or is tested by the code of play.",
        "over": f"Play stopped in {ended} of {len(natural)} trial games."
        + (f" Endings that were forced: {len(kinds)}." if kinds else ""),
    }
    if score:
        shown = ", as the screen showed" if score.is_shown else ""
        said["score"] = f"It rose in trial play{shown}." if score.rises else "The source adds to it."
    if rules.can_be_won:
        said["won"] = "A trial was forced to win." if "won" in kinds else "The source says so."
    if endings.stage:
        said["stage"] = "It rose in trial play." if endings.stage.rises else "The source adds to it."
    asked = {question.key for question in evidence.trials.questions}
    return {
        key: text
        for key, text in said.items()
        if key not in asked and getattr(evidence.trials.project.spec, key) is None
    }
