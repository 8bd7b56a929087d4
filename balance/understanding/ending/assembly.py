"""Combining the detectors of restarts, halts in play and frozen screens into one rule for game over."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from balance.hosts.frame import Frame
from balance.understanding.ending import new_games
from balance.understanding.ending.evidence import Evidence
from balance.understanding.ending.freezes import find_freezing
from balance.understanding.ending.playing import PlayingBlocks
from balance.understanding.ending.stops import Stops
from balance.understanding.rules import Ending, Sign, outcome, outcomes
from balance.understanding.score import last_name
from balance.understanding.trials import Trial

_MESSAGE_LENGTH_LIMIT = 40  # a longer string in the source is not a message on the screen


def find_ending(
    evidence: Evidence,
    title_blocks: frozenset[str],
    avatar_of: Callable[[Frame], object],
    resume: tuple[str, ...],
) -> tuple[Ending, list[Sign]]:
    """Work out from test games how to detect game over. Return that rule, and its signs to show the user.

    A sign is, for example, a "Game over" text. The list is empty if no ending was found.
    """
    zeroing = new_games.zeroing_blocks(evidence)
    setups = [] if any(map(evidence.has_run, zeroing)) else new_games.setup_blocks(evidence)
    stops = Stops(evidence, [*zeroing, *setups])
    playing = PlayingBlocks(evidence, stops, title_blocks, avatar_of).find()
    evidence.lives = evidence.lives or stops.unnamed_lives(playing.stops)
    freezing = Ending() if playing.stops else find_freezing(evidence)
    shown = sorted({text for trial in evidence.long.all for f in trial.frames for text in outcomes(f.texts)})
    final_texts = [text for text in shown if stops.text_ends_game(text)]
    ending = Ending(
        playing=tuple(playing.blocks),
        restarts=tuple(zeroing),
        setups=tuple(setups),
        last_blocks=freezing.last_blocks,
        last_texts=freezing.last_texts,
        longest_still=freezing.longest_still,
        flags=tuple(filter(stops.flag_stops_play, evidence.flags)),
        usual_texts=tuple(text for text in shown if text not in final_texts),
        lives=tuple(evidence.lives),
        levels=tuple(evidence.levels),
        score_only_rises=evidence.has_score and evidence.score.only_rises and not _is_ever_lowered(evidence),
        resume=resume,
    )
    return ending, _signs(evidence, ending, final_texts, does_stop=bool(playing.stops))


def frames_of_play(trial: Trial, ending: Ending) -> int:
    """Return how many frames of a test game pass before gameplay first stops, as on a death or game over."""
    playing, final = set(ending.playing), {*ending.restarts, *ending.setups, *ending.last_blocks}
    for at, frame in enumerate(trial.frames[1:], 1):
        has_stopped = bool(playing) and not frame.blocks & playing
        if has_stopped or frame.blocks & final or outcomes(frame.texts, ending.usual_texts):
            return at
    return len(trial.frames)


def _is_ever_lowered(evidence: Evidence) -> bool:
    """Return whether the game's source ever subtracts from the score, even in code that has not been run."""
    word = re.escape(last_name(evidence.score.expression).casefold())
    return bool(re.search(rf"{word}\W*(-=|=.*{word}\W* - )", evidence.trials.code.text, re.IGNORECASE))


def _signs(evidence: Evidence, ending: Ending, final_texts: list[str], does_stop: bool) -> list[Sign]:
    code, signs = evidence.trials.code, []
    if any(trial.is_finished and not trial.error for trial in evidence.long.all):
        signs.append(Sign("ends_by_quitting"))
    if messages := final_texts or list(_game_over_strings(evidence)):
        clearest = max(messages, key=lambda text: outcome(text) == "over")
        signs.append(Sign("ends_with_text", clearest, was_seen=bool(final_texts)))
    if does_stop:
        return [*signs, Sign("ends_by_stopping", code.block(ending.playing[0]).place)]
    if restart := next(filter(evidence.has_run, (*ending.restarts, *ending.setups)), None):
        signs.append(Sign("ends_by_restarting", code.block(restart).place))
    if ending.last_texts and not messages:
        signs.append(Sign("ends_with_text", ending.last_texts[0]))
    if ending.last_blocks or ending.longest_still:
        signs.append(Sign("ends_by_freezing"))
    if not signs and ending.score_only_rises and (evidence.score.steps < 0).any():
        signs.append(Sign("ends_by_losing_score"))
    if ending.flags:
        was_set = any(np.nan_to_num(values).any() for values in evidence.long.series(ending.flags[0]))
        signs.append(Sign("ends_with_flag", ending.flags[0], was_seen=was_set))
    return signs


def _game_over_strings(evidence: Evidence) -> Iterator[str]:
    for text in evidence.trials.code.strings():
        if len(text) < _MESSAGE_LENGTH_LIMIT and re.match(r"\W*game over", text, re.IGNORECASE):
            yield text
