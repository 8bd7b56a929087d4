"""Putting new games, stops and freezes together as an Ending, with the signs of it that a user is told."""

import ast
import re
from collections.abc import Callable, Iterator

import numpy as np

from balance.kinds.pygame.guess.ending import new_games
from balance.kinds.pygame.guess.ending.evidence import Evidence
from balance.kinds.pygame.guess.ending.freezes import Freezing, find_freezing
from balance.kinds.pygame.guess.ending.playing import PlayingBlocks
from balance.kinds.pygame.guess.ending.stops import Stops
from balance.kinds.pygame.guess.frames import Frame
from balance.kinds.pygame.guess.guesses import Sign
from balance.kinds.pygame.guess.score import last_name
from balance.kinds.pygame.guess.trials import Trial
from balance.kinds.pygame.rules import Ending, verdict, verdicts

_MESSAGE_LENGTH_LIMIT = 40  # a longer string in the source is not a message on the screen


def find_ending(
    evidence: Evidence,
    score_classes: list[str],
    title_blocks: frozenset[str],
    avatar_of: Callable[[Frame], object],
    resume: tuple[str, ...],
) -> tuple[Ending, list[Sign]]:
    """Return the ending, and its signs. With no signs, none was found."""
    zeroing = new_games.zeroing_blocks(evidence, score_classes)
    setups = [] if any(map(evidence.has_run, zeroing)) else new_games.setup_blocks(evidence)
    stops = Stops(evidence, [*zeroing, *setups])
    playing = PlayingBlocks(evidence, stops, title_blocks, avatar_of).find()
    evidence.lives = evidence.lives or stops.unnamed_lives(playing.stops)
    freezing = Freezing() if playing.stops else find_freezing(evidence)
    shown = sorted({text for trial in evidence.long.all for f in trial.frames for text in verdicts(f.texts)})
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
    """Return how many frames a trial has before its first stop, as far as blocks and texts show."""
    playing, final = set(ending.playing), {*ending.restarts, *ending.setups, *ending.last_blocks}
    for at, frame in enumerate(trial.frames[1:], 1):
        has_stopped = bool(playing) and not frame.hits & playing
        if has_stopped or frame.hits & final or verdicts(frame.texts, ending.usual_texts):
            return at
    return len(trial.frames)


def _is_ever_lowered(evidence: Evidence) -> bool:
    """Whether the source takes from the score, though no trial may have got that far."""
    word = re.escape(last_name(evidence.score.expression).casefold())
    return evidence.trials.source_matches(re.compile(rf"{word}\W*(-=|=.*{word}\W* - )", re.IGNORECASE))


def _signs(evidence: Evidence, ending: Ending, final_texts: list[str], does_stop: bool) -> list[Sign]:
    blocks, signs = evidence.trials.blocks, []
    if any(trial.is_finished and not trial.error for trial in evidence.long.all):
        signs.append(Sign("ends_by_quitting"))
    if messages := final_texts or list(_game_over_strings(evidence)):
        clearest = max(messages, key=lambda text: verdict(text) == "over")
        signs.append(Sign("ends_with_text", clearest, was_seen=bool(final_texts)))
    if does_stop:
        return [*signs, Sign("ends_by_stopping", blocks[ending.playing[0]].place)]
    if restart := next(filter(evidence.has_run, (*ending.restarts, *ending.setups)), None):
        signs.append(Sign("ends_by_restarting", blocks[restart].place))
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
    for source in evidence.trials.sources.values():
        for node in ast.walk(source.tree):
            text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
            if len(text) < _MESSAGE_LENGTH_LIMIT and re.match(r"\W*game over", text, re.IGNORECASE):
                yield text
