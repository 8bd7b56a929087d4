"""Finding the score: a variable, or a number on the screen."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from balance.hosts.text_numbers import NOT_THE_SCORE, labels_in, number_in, numbers_in
from balance.understanding.long_trials import LongTrials
from balance.understanding.rules import SECONDS

# "Score" and "points", in several languages.
_SCORE_WORDS = re.compile(r"score|points|^pts$|^punt|^punkt|^ponto|^pontu|^punkty|^skor", re.IGNORECASE)
# What a game may count in place of a score.
_ACHIEVEMENTS = re.compile(
    r"kill|coin|collect|caught|catch|hits|eaten|distance|lines|dodged|passed|cleared|gold|money",
    re.IGNORECASE,
)
# Words for the player's opponent.
OTHER_SIDE = re.compile(
    r"enem|oppon|cpu|comput|boss|alien|monster|rival|(^|[._])(ai|bot)([._]|$)", re.IGNORECASE
)
# Words for the player.
_OWN_SIDE = re.compile(r"player|user|hero|my|p1", re.IGNORECASE)
# Words that rule a variable out even beside "score", as in `score_to_win` or `score_font`.
_RULED_OUT = re.compile(
    rf"{NOT_THE_SCORE}|{OTHER_SIDE.pattern}|^len\(|(?<!s)win|target|goal|need|next|(^|_)(per|to|x|y|pos)(_|$)"
    "|time|countdown|cooldown|mult|flash|font|rect|sound|thresh|bonus|size|scored$",
    re.IGNORECASE,
)
# Other numbers that rise, or are shown.
_OTHER_NUMBERS = re.compile(
    r"time|sec|fps|level|stage|wave|round|li[fv]e|health|miss|speed|death|frame|tick", re.IGNORECASE
)
_SAMPLED_FRAMES, _SHOWN_SHARE = 40, 0.8  # of each trial; a variable on the screen in this share is shown
_OPENING_FRAMES = 30
_START_LIMIT, _UNNAMED_START_LIMIT = 1e6, 10  # a score starts below these


@dataclass(frozen=True)
class Candidate:
    """An expression that may be the game's score, with its value in each frame of each test game."""

    expression: str
    series: list[np.ndarray]

    @property
    def _known(self) -> list[np.ndarray]:
        """The values in each test game, without the frames in which the expression could not be evaluated."""
        return [values[~np.isnan(values)] for values in self.series]

    @property
    def steps(self) -> np.ndarray:
        """Every non-zero change of the value from one frame to the next."""
        changes = np.concatenate([np.diff(values) for values in self._known])
        return changes[changes != 0]

    @property
    def changes(self) -> bool:
        """Whether the value ever changed."""
        return len(self.steps) > 0

    @property
    def rises(self) -> bool:
        """Whether the value ever rose."""
        return bool((self.steps > 0).any())

    @cached_property
    def first(self) -> float:
        """The lowest value that this possible score had at the start of any test game."""
        return float(min((values[0] for values in self._known if len(values)), default=np.nan))

    @property
    def starts_low(self) -> bool:
        """Whether this possible score starts below 10, or at a value that one scoring event could give."""
        return self.first < _UNNAMED_START_LIMIT or self.first in self.steps

    @property
    def only_rises(self) -> bool:
        """Whether the value never falls, except back to its start."""
        for values in self._known:
            falls_part_way = (np.diff(values) < 0) & (values[1:] > self.first)
            if falls_part_way.any() or (values < min(self.first, 0)).any():
                return False
        return True

    def is_shown(self, long: LongTrials) -> bool:
        """Whether the value appears on the screen once it has risen, perhaps rounded or a frame late."""
        shown = []
        for values, trial in zip(self.series, long.all, strict=True):
            risen = np.flatnonzero(values > self.first)
            for at in risen[:: max(len(risen) // _SAMPLED_FRAMES, 1)]:
                numbers = [number for string in trial.frames[at].strings for number in numbers_in(string)]
                recent = values[max(at - 1, 0) : at + 1]
                shown.append(any(abs(number - value) < 1 for number in numbers for value in recent))
        return bool(shown) and bool(np.mean(shown) > _SHOWN_SHARE)


def last_name(expression: str) -> str:
    """Return the last word of a path such as `game.player.score` or `scores[0]`."""
    return re.findall(r"[^\W\d]\w*", expression)[-1]


def time_survived(long: LongTrials) -> Candidate:
    """Return the seconds survived in each frame of the test games, as the score of a game with no other."""
    return Candidate(SECONDS, [np.array([frame.now / 1000 for frame in trial.frames]) for trial in long.all])


def find_score(long: LongTrials, code: str) -> Candidate:
    """Return the likeliest score, or else the time survived. `code` is the text of the game's source."""
    drawn = _drawn_numbers(long)
    variables = [Candidate(name, long.series(name)) for name in long.names if not _is_ruled_out(name)]
    variables = [v for v in variables if v.first == 0 or (v.rises and abs(v.first) < _START_LIMIT)]
    found = _called_score(long, variables, drawn) or _count(long, variables, drawn, code)
    return found or time_survived(long)


def _called_score(
    long: LongTrials, variables: list[Candidate], drawn: dict[str, Candidate]
) -> Candidate | None:
    """Return the variable or drawn number whose name or label says "score" or "points", if there is one."""
    labelled = [
        drawn[label] for label in drawn if _SCORE_WORDS.search(label) and not OTHER_SIDE.search(label)
    ]
    named = [variable for variable in variables if _SCORE_WORDS.search(last_name(variable.expression))]
    if not named:
        return labelled[0] if labelled else None
    best = _own_side(max(named, key=lambda variable: _merit(variable, long)), named, long)
    if not any(number.changes for number in labelled):
        return best
    is_scaled = best.changes and not best.is_shown(long)
    is_unused = not best.changes and len(named) == 1
    return labelled[0] if is_scaled or is_unused else best


def _count(
    long: LongTrials, variables: list[Candidate], drawn: dict[str, Candidate], code: str
) -> Candidate | None:
    """Return a rising count that serves as the score under another name, such as `coins`, if there is one."""
    counts = [v for v in variables if v.only_rises and not _OTHER_NUMBERS.search(last_name(v.expression))]
    if shown := [v for v in counts if v.starts_low and v.is_shown(long)]:
        return max(shown, key=lambda v: (bool(_ACHIEVEMENTS.search(v.expression)), len(v.steps)))
    for label, number in drawn.items():
        counts_up = number.rises and number.only_rises and number.starts_low
        if counts_up and not _OTHER_NUMBERS.search(label):
            return number
    for variable in counts:  # trial play may never have earned a point
        word = last_name(variable.expression)
        is_added_to = re.search(rf"\b{word}\W{{0,3}}(\+=|= ?[\w.]*{word}\W{{0,3}}\+)", code)
        is_a_label = word.casefold() in " ".join(drawn).casefold().split()
        if variable.first == 0 and is_added_to and (_ACHIEVEMENTS.search(word) or is_a_label):
            return variable
    return None


def _drawn_numbers(long: LongTrials) -> dict[str, Candidate]:
    """Return the numbers shown as play begins, as possible scores keyed by a label such as `Coins`."""
    opening = (frame for trial in long.all for frame in trial.frames[:_OPENING_FRAMES])
    strings = {string for frame in opening for string in frame.strings}
    labels = sorted({label for string in strings for label in labels_in(string)})
    labels = [label for label in labels if not re.search(NOT_THE_SCORE, label, re.IGNORECASE)]
    return {label: _drawn_number(long, label) for label in labels}


def _drawn_number(long: LongTrials, label: str) -> Candidate:
    distinct = {frame.texts: frame for trial in long.all for frame in trial.frames}
    number_by_texts = {texts: number_in(frame.strings, label) for texts, frame in distinct.items()}
    series = [np.array([number_by_texts[frame.texts] for frame in trial.frames], float) for trial in long.all]
    return Candidate(f'number("{label}")', series)


def _is_ruled_out(name: str) -> bool:
    is_of_list_member = re.search(r"\[\d\]\.", name) and not _OWN_SIDE.search(name)
    has_wrong_word = OTHER_SIDE.search(name) or _RULED_OUT.search(last_name(name))
    return bool(is_of_list_member or name.startswith("len(") or has_wrong_word)


def _merit(variable: Candidate, long: LongTrials) -> tuple[int, ...]:
    word = last_name(variable.expression).casefold()
    return (
        variable.is_shown(long),
        variable.changes,
        "score" in word,
        word == "score",
        -len(variable.expression),
    )


def _own_side(best: Candidate, named: list[Candidate], long: LongTrials) -> Candidate:
    """Return the player's own score from a pair like `left_score` and `right_score`.

    It is taken to be the one that stays lower when no key is pressed.
    """

    def order(side: Candidate) -> tuple[float, bool, bool]:
        idle_total = sum(np.nansum(values) for values in side.series[: len(long.idle)])
        return idle_total, not _OWN_SIDE.search(side.expression), side is not best

    return min((side for side in named if _are_counterparts(side.expression, best.expression)), key=order)


def _are_counterparts(one: str, other: str) -> bool:
    """Whether two variable names differ in one word at most, as `left_score` and `right_score` do."""
    is_as_deep = one.count(".") == other.count(".")
    has_same_case = last_name(one).isupper() == last_name(other).isupper()
    return is_as_deep and has_same_case and len(_words(one) ^ _words(other)) in (0, 2)


def _words(expression: str) -> set[str]:
    return {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", expression)}
