"""Guessing a game's controls, score and ending by playing it, where the user's TOML spec does not say."""

from typing import NamedTuple

import numpy as np

from balance.hosts import keys
from balance.hosts.code import Coverage, Number
from balance.hosts.keys import DIRECTIONS
from balance.hosts.protocol import Host
from balance.understanding import long_trials
from balance.understanding.controls import Controls, add_late_controls, find_controls
from balance.understanding.ending.assembly import find_ending, frames_of_play
from balance.understanding.ending.evidence import Evidence
from balance.understanding.given import given_actions, given_score, require_readable
from balance.understanding.inputs import holding
from balance.understanding.long_trials import LongTrials
from balance.understanding.rules import Ending, Guesses, Rules, Sign, outcome
from balance.understanding.score import Candidate, find_score
from balance.understanding.screens import Screen
from balance.understanding.start import enter_play, open_window
from balance.understanding.things.avatar import Avatar, find_avatar
from balance.understanding.things.view import add_view
from balance.understanding.trials import Trials, all_blocks, steady_blocks

_STEPS_A_SECOND = 15
_LONGEST_MESSAGE = 80  # characters
_ROUNDS = ((40.0, 300_000), (200.0, 800_000))  # seconds and work of each long trial, until an end is found
_CONTINUOUS_SHARE = 0.1  # of frames; a score that rises in more has its step given per second
_UNLIMITED_SHARE, _UNLIMITED_FRAMES = 0.9, 20  # more of both, and the game has no frame rate


class _Games(NamedTuple):
    """Recorded full-length test games, with the score and the game-over rule that were inferred from them."""

    long: LongTrials
    score: Candidate
    ending: Ending
    signs: list[Sign]


def guess(host: Host) -> Guesses:
    """Play a game to guess its controls, score, ending and parameters. Some may not be found."""
    spec = host.project.spec
    trials = Trials(host, Rules(over=spec.over, draws=bool(spec.draw) or spec.observation == "pixels"))
    open_window(trials)
    screen, titles = enter_play(trials)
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
    first = games.long.all[0]
    return Guesses(
        rules=trials.rules,
        numbers=_numbers(trials, games),
        sources=sorted(trials.code.files),
        caption=trials.caption,
        signs=games.signs,
        can_be_won=_can_say_won(trials, games.long),
        left_out=controls.left_out,
        score_rose=games.score.rises,
        has_no_frame_rate=first.unlimited_share > _UNLIMITED_SHARE and len(first.frames) > _UNLIMITED_FRAMES,
    )


def _add_timing(trials: Trials, screen: Screen) -> None:
    frame_ms = np.median(np.diff([frame.now for frame in screen.idle.frames]))
    frames_per_step = trials.project.spec.frames_per_step or max(round(1000 / frame_ms / _STEPS_A_SECOND), 1)
    trials.update(frame_seconds=round(float(frame_ms) / 1000, 9), frames_per_step=frames_per_step)
    trial = trials.play(holding((keys.NOTHING, 0.1)))
    trials.update(tick_rate=(trial.frames or trial.opening)[-1].frame_rate)


def _avatar(screen: Screen) -> Avatar | None:
    """Return the drawn object that the direction keys or mouse move, or else one that any action moves."""
    rules = screen.trials.rules
    steering = [action for action in rules.actions if action in (*DIRECTIONS, "a", "d", "w", "s")]
    if not steering and rules.uses_mouse:
        steering = [press for press in screen.pressed if press.startswith("mouse")]
    return find_avatar(screen, steering) or find_avatar(screen, list(rules.actions))


def _play_games(
    screen: Screen, controls: Controls, title_blocks: frozenset[str], avatar: Avatar | None
) -> _Games:
    """Play test games to find the score and how the game ends, retrying with longer ones if none ends."""
    trials, actions, resume = screen.trials, screen.trials.rules.actions, _resuming_presses(screen)
    taps = tuple(key for key in ("space", "return", "click") if key in controls.undecided)
    pressed = [screen.pressed[press] for press in actions if press in screen.acting]
    blocks_with_keys = [frame.blocks for trial in pressed for frame in trial.frames[1:3]]
    avatar_of = avatar.boxes_in if avatar else lambda frame: frame.things
    for seconds, work in _ROUNDS:
        long = long_trials.play(trials, actions, taps, seconds, work)
        _require_playable(trials, long)
        score = given_score(trials, long) or find_score(long, trials.code.text)
        evidence = Evidence(trials, long, score, blocks_with_keys)
        ending, signs = find_ending(evidence, title_blocks, avatar_of, resume)
        if signs or trials.project.spec.over is not None:
            break
    return _Games(long, score, ending, signs)


def _resuming_presses(screen: Screen) -> tuple[str, ...]:
    """Return the presses that may resume play after a lost life or a finished level."""
    click = ["click"] if screen.clicks else []
    answers = [key for key in screen.trials.keys_to_try() if key in ("c", "n", "y")]  # continue, next, yes
    return tuple(dict.fromkeys([*screen.start[-1:], "space", "return", *click, *answers]))


def _require_playable(trials: Trials, long: LongTrials) -> None:
    played = [*long.idle, *long.random]
    if not long.all or all(trial.error for trial in played):
        first = played[0].error or "an early exit"
        what = f"{trials.project.name} failed in every trial game, the first with {first}"
        raise trials.failure(what, played[0])


def _can_say_won(trials: Trials, long: LongTrials) -> bool:
    """Return whether the game has a short text such as "You win": in its source, or else on its screen."""
    shown = (string for trial in long.all for frame in trial.frames for string in frame.strings)
    texts = trials.code.strings() or shown
    return any(len(text) <= _LONGEST_MESSAGE and outcome(text) == "won" for text in texts)


def _score_step(games: _Games, frame_seconds: float) -> float:
    steps = games.score.steps
    gains = steps[steps > 0]
    if not len(gains):
        return 1.0
    is_continuous = len(gains) / games.long.frame_count > _CONTINUOUS_SHARE
    return float(np.median(gains) / (frame_seconds if is_continuous else 1))


def _numbers(trials: Trials, games: _Games) -> list[Number]:
    start = trials.inspect_start(trials.code.note_start)
    started = {block: at for at, frame in enumerate(start.opening + start.frames) for block in frame.blocks}
    in_play = (trial.frames[: frames_of_play(trial, games.ending)] for trial in games.long.all)
    played = all_blocks(frame for frames in in_play for frame in frames)
    return trials.host.numbers(trials.code, Coverage(started, played))
