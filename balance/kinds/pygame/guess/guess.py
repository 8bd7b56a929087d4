"""Filling in all that a script's spec leaves out."""

from typing import NamedTuple

import numpy as np

from balance.errors import InputError
from balance.kinds.pygame import keys, plain_run
from balance.kinds.pygame.guess import launch, long_trials
from balance.kinds.pygame.guess.controls.at_start import find_controls
from balance.kinds.pygame.guess.controls.controls import Controls
from balance.kinds.pygame.guess.controls.late import add_late_controls
from balance.kinds.pygame.guess.ending.assembly import find_ending, frames_of_play
from balance.kinds.pygame.guess.ending.evidence import Evidence
from balance.kinds.pygame.guess.frames import all_blocks, steady_blocks
from balance.kinds.pygame.guess.given import given_actions, given_score, require_readable
from balance.kinds.pygame.guess.guesses import Guesses, Sign
from balance.kinds.pygame.guess.inputs import holding
from balance.kinds.pygame.guess.long_trials import LongTrials
from balance.kinds.pygame.guess.mentions import DIRECTIONS, keys_in_source
from balance.kinds.pygame.guess.parameters.in_files import numbers_in_files
from balance.kinds.pygame.guess.parameters.ranking import Coverage, ranked_numbers
from balance.kinds.pygame.guess.score import Candidate, find_score
from balance.kinds.pygame.guess.screens import Screen
from balance.kinds.pygame.guess.things.avatar import Avatar, find_avatar
from balance.kinds.pygame.guess.things.view import add_view
from balance.kinds.pygame.guess.trials import Trials
from balance.kinds.pygame.host.run import Run
from balance.kinds.pygame.numbers import Number
from balance.kinds.pygame.reachable import PATH
from balance.kinds.pygame.rules import Ending, Rules
from balance.kinds.pygame.spec import Script
from balance.kinds.pygame.variables import Variables

_STEPS_A_SECOND = 15
_ROUNDS = ((40.0, 300_000), (200.0, 800_000))  # seconds and work of each long trial, until an end is found
_CONTINUOUS_SHARE = 0.1  # of frames; a score that rises in more has its step given per second
_UNLIMITED_SHARE, _UNLIMITED_FRAMES = 0.9, 20  # more of both, and the game has no frame rate


class _Games(NamedTuple):
    """Whole games of trial play, and what they showed."""

    long: LongTrials
    score: Candidate
    ending: Ending
    signs: list[Sign]


def guess(script: Script) -> Guesses:
    """Play the script and return its guesses. No actions, or no signs of an end, mean that none was found."""
    spec = script.spec
    trials = Trials(script, Rules(over=spec.over, draws=bool(spec.draw) or spec.observation == "pixels"))
    launch.open_window(trials)
    screen, titles = launch.enter_play(trials)
    controls = find_controls(screen) if spec.actions is None else Controls()
    trials.update(actions=controls.actions() if spec.actions is None else given_actions(spec.actions))
    _add_timing(trials, screen)
    avatar = _avatar(screen)
    title_blocks = frozenset().union(*(steady_blocks(title.idle.frames) for title in titles))
    games = _play_games(screen, controls, title_blocks, avatar)
    ending = games.ending
    if spec.actions is None:
        add_late_controls(trials, controls, lambda trial: frames_of_play(trial, ending))
        trials.update(actions=controls.actions(), aliases=tuple(controls.aliases))
    trials.update(
        score=games.score.expression,
        score_step=_score_step(games, trials.rules.frame_seconds),
        ending=ending,
        title_blocks_differ=bool(titles and ending.playing) and title_blocks.isdisjoint(ending.playing),
    )
    add_view(trials, screen, games.long, avatar)
    if spec.over is not None:
        require_readable(trials, "over", spec.over)
    return _guesses(trials, controls, games)


def _guesses(trials: Trials, controls: Controls, games: _Games) -> Guesses:
    first = games.long.all[0]
    return Guesses(
        rules=trials.rules,
        numbers=_numbers(trials, games),
        sources=sorted(trials.sources),
        caption=trials.caption,
        signs=games.signs,
        left_out=controls.left_out,
        score_rose=games.score.rises,
        has_no_frame_rate=first.unlimited_share > _UNLIMITED_SHARE and len(first.frames) > _UNLIMITED_FRAMES,
    )


def _add_timing(trials: Trials, screen: Screen) -> None:
    frame_ms = np.median(np.diff([frame.now for frame in screen.idle.frames]))
    frames_per_step = trials.script.spec.frames_per_step or max(round(1000 / frame_ms / _STEPS_A_SECOND), 1)
    trials.update(frame_seconds=round(float(frame_ms) / 1000, 9), frames_per_step=frames_per_step)
    trials.update(tick_rate=trials.play(holding((keys.NOTHING, 0.1))).tick_rate)


def _avatar(screen: Screen) -> Avatar | None:
    """What the directions or the mouse move; failing that, what any action does."""
    rules = screen.trials.rules
    steering = [action for action in rules.actions if action in (*DIRECTIONS, "a", "d", "w", "s")]
    if not steering and rules.uses_mouse:
        steering = [press for press in screen.pressed if press.startswith("mouse")]
    return find_avatar(screen, steering) or find_avatar(screen, list(rules.actions))


def _play_games(
    screen: Screen, controls: Controls, title_blocks: frozenset[str], avatar: Avatar | None
) -> _Games:
    """Find the score and the ending, with longer games if the first show no end."""
    trials, actions, resume = screen.trials, screen.trials.rules.actions, _resuming_presses(screen)
    taps = tuple(key for key in ("space", "return", "click") if key in controls.undecided)
    pressed = [screen.pressed[press] for press in actions if press in screen.acting]
    hits_with_keys = [frame.hits for trial in pressed for frame in trial.frames[1:3]]
    avatar_of = avatar.boxes_in if avatar else lambda frame: frame.things
    for seconds, work in _ROUNDS:
        long = long_trials.play(trials, actions, taps, seconds, work)
        _require_playable(trials.script, trials.rules.folder, long)
        code = "\n".join(source.text for source in trials.sources.values())
        score = given_score(trials, long) or find_score(long, code)
        score_classes = _classes_holding(trials, score.expression)
        evidence = Evidence(trials, long, score, hits_with_keys)
        ending, signs = find_ending(evidence, score_classes, title_blocks, avatar_of, resume)
        if signs or trials.script.spec.over is not None:
            break
    return _Games(long, score, ending, signs)


def _resuming_presses(screen: Screen) -> tuple[str, ...]:
    """Those that may end a stop in play."""
    click = ["click"] if screen.clicks else []
    answers = [key for key in keys_in_source(screen.trials) if key in ("c", "n", "y")]  # continue, next, yes
    return tuple(dict.fromkeys([*screen.start[-1:], "space", "return", *click, *answers]))


def _require_playable(script: Script, folder: str, long: LongTrials) -> None:
    errors = [trial.error for trial in (*long.idle, *long.random)]
    if not long.all or all(errors):
        first = errors[0] or "an early exit"
        advice = plain_run.advice(script, folder, (*long.idle, *long.random)[0].exception)
        raise InputError(f"{script.name} failed in every trial game, the first with {first}. {advice}")


def _classes_holding(trials: Trials, score: str) -> list[str]:
    """Those of the object that holds the score; none if that is a function, a module or a table."""
    holder = score.rpartition(".")[0]

    def own_classes(run: Run) -> list[str]:
        value = Variables(run).value(holder) if PATH.fullmatch(holder) else None
        classes = (value if isinstance(value, type) else type(value)).__mro__
        return [cls.__name__ for cls in classes if cls.__module__ in run.modules.loaded]

    return trials.play(holding(), inspect=own_classes).inspected or []


def _score_step(games: _Games, frame_seconds: float) -> float:
    steps = games.score.steps
    gains = steps[steps > 0]
    if not len(gains):
        return 1.0
    is_continuous = len(gains) / games.long.frame_count > _CONTINUOUS_SHARE
    return float(np.median(gains) / (frame_seconds if is_continuous else 1))


def _numbers(trials: Trials, games: _Games) -> list[Number]:
    start = trials.inspect_start(_constants)
    started = {block: at for at, frame in enumerate((*start.opening, *start.frames)) for block in frame.hits}
    in_play = (trial.frames[: frames_of_play(trial, games.ending)] for trial in games.long.all)
    played = all_blocks(frame for frames in in_play for frame in frames)
    sources, coverage = list(trials.sources.values()), Coverage(started, played)
    return ranked_numbers(sources, numbers_in_files(trials), coverage, start.inspected or {})


def _constants(run: Run) -> dict[str, object]:
    """The value of each module's numeric constants, by `file:NAME`."""
    labels = {str(source.path): label for label, source in run.modules.sources.items()}
    constants: dict[str, object] = {}
    for members in map(vars, run.modules.loaded.values()):
        label = labels.get(members.get("__file__", ""))
        for name, value in members.items():
            if name.isupper() and type(value) in (int, float):
                constants[f"{label}:{name}"] = value
    return constants
