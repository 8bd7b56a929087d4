"""Finding the numbers that a game keeps: its score, its stage and its lives."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from balance.hosts.text_numbers import labels_in, number_in, numbers_in
from balance.understanding import words
from balance.understanding.outline import TURNING, Outline
from balance.understanding.session import RESET_SHARE
from balance.understanding.trials import Trial, Trials
from balance.understanding.words import last_name

_MOST_WATCHED = 60
_SAMPLED_FRAMES, _SHOWN_SHARE = 20, 0.8  # of each trial; a variable on the screen in this share is shown
_OPENING_FRAMES = 30
_START_LIMIT, _UNNAMED_START_LIMIT = 1e6, 10  # a score starts below these
_MOST_LIVES = 20  # in a count that is not named as one of lives
_RARE_SHARE = 0.05  # of frames; a count of events changes in fewer
_MOTION = words.Words(
    r"[xy]|d[xy]|v[xy]|pos\w*|vel\w*|speed|angle|rect|scroll|offset|alpha|gravity|i|j|radius"
)
_GROWING = words.Words(r"snake|worm|body|segments?|tail|length")
_EQUIPMENT = words.Words(r"turret|tower|weapon|gun|upgrade|skill|button|btn|item|selected")


def variables_to_watch(variables: dict[str, object], outline: Outline) -> list[str]:
    """Return the variables that may be the score, the stage, lives or a flag of the end, the likeliest first."""
    counted = {change.name for block in outline.facts.values() for change in block.changes if change.sign}

    def rank(path: str) -> int:
        name, is_member = last_name(path), bool(re.search(r"\[\d+\]\.", path))
        is_constant = name.isupper() and len(outline.changes_of(name)) < 2 and not path.startswith("len(")
        if is_constant or (is_member and not words.OWN_SIDE(path)):
            return 0
        if isinstance(variables[path], bool):
            return 3 if is_end_flag(path) else 0
        if words.SCORE(name) or words.STAGE(name) or words.LIVES(name):
            return 2 if words.NOT_THE_COUNT(name) else 4
        if path.startswith("len("):
            return 2 if _GROWING(name) else 0
        if _MOTION(name) or (outline.facts and name not in counted):
            return 0
        return 3 if words.ACHIEVEMENT(name) or outline.is_displayed(name) else 1

    ranks = {path: rank(path) for path in variables}
    return sorted((path for path in ranks if ranks[path]), key=lambda path: -ranks[path])[:_MOST_WATCHED]


def is_end_flag(path: str) -> bool:
    """Return whether a variable is named as a flag of the game's end, such as `game_over` or `is_dead`."""
    name = last_name(path)
    says_end = words.OVER(name) or words.WIN_NAME(name) or words.LOSS_NAME(name)
    return says_end and words.END_FLAG.are_all_of(name) and not words.OTHER_SIDE(path)


@dataclass(frozen=True, eq=False)
class Counter:
    """An expression for a number that a game keeps, with its value in each frame of play of some trials."""

    expression: str
    series: dict[Trial, np.ndarray]

    @property
    def name(self) -> str:
        """The last name in the expression."""
        return last_name(self.expression)

    @cached_property
    def _known(self) -> list[np.ndarray]:
        return [known for values in self.series.values() if len(known := values[~np.isnan(values)])]

    @cached_property
    def steps(self) -> np.ndarray:
        """Every change of the value from one frame to the next."""
        changes = np.concatenate([[], *map(np.diff, self._known)])
        return changes[changes != 0]

    @property
    def rises(self) -> bool:
        """Whether the value ever rose."""
        return bool((self.steps > 0).any())

    @property
    def changes_rarely(self) -> bool:
        """Whether the value changes at events, and not in most frames as a clock does."""
        return len(self.steps) < _RARE_SHARE * sum(map(len, self._known))

    @cached_property
    def first(self) -> float:
        """The lowest value at the start of any trial."""
        return float(min((values[0] for values in self._known), default=np.nan))

    @property
    def only_rises(self) -> bool:
        """Whether the value never falls, except back to its start."""
        for values in self._known:
            falls_part_way = (np.diff(values) < 0) & (
                values[1:] - self.first > RESET_SHARE * (values[:-1] - self.first)
            )
            if falls_part_way.any() or (values < min(self.first, 0)).any():
                return False
        return True

    @cached_property
    def is_shown(self) -> bool:
        """Whether the value appears on the screen once it has risen, perhaps rounded or a frame late."""
        shown = []
        for trial, values in self.series.items():
            risen = np.flatnonzero(values > self.first)
            for at in risen[:: max(len(risen) // _SAMPLED_FRAMES, 1)]:
                numbers = [number for string in trial.frames[at].strings for number in numbers_in(string)]
                recent = values[max(at - 1, 0) : at + 1]
                shown += (
                    [any(abs(n - value) < 1 for n in numbers for value in recent)]
                    if trial.frames[at].texts
                    else []
                )
        return bool(shown) and bool(np.mean(shown) > _SHOWN_SHARE)


class Counters:
    """The watched variables and the drawn numbers of some trials, and which of them mean what.

    `lengths` gives the frames of each trial that count. The first trial is an idle one.
    """

    def __init__(self, trials: Trials, lengths: dict[Trial, int], outline: Outline, flags: set[str]) -> None:
        self._lengths, self._outline = lengths, outline
        self.variables = [
            Counter(path, {trial: trial.table[:length, column] for trial, length in lengths.items()})
            for column, path in enumerate(trials.watched)
            if path not in flags
        ]
        self.own = [each for each in self.variables if not words.OTHER_SIDE(each.expression)]

    @cached_property
    def _drawn(self) -> dict[str, Counter]:
        """The numbers that are shown as play begins, by a label such as `Coins`."""
        opening = (frame for trial in self._lengths for frame in trial.frames[:_OPENING_FRAMES])
        strings = {string for texts in {frame.texts for frame in opening} for string, *_ in texts}
        labels = sorted({label for string in strings for label in labels_in(string)})
        played = {trial: trial.frames[:length] for trial, length in self._lengths.items()}
        distinct = {frame.texts: frame.strings for frames in played.values() for frame in frames}
        drawn = {}
        for label in (label for label in labels if not words.NOT_THE_COUNT(label)):
            number = {texts: number_in(strings, label) for texts, strings in distinct.items()}
            series = {
                trial: np.array([number[f.texts] for f in frames], float) for trial, frames in played.items()
            }
            drawn[label] = Counter(f'number("{label}")', series)
        return drawn

    def _is_changed(self, counter: Counter, sign: int) -> bool:
        """Return whether code that no key runs adds to a variable, or subtracts from it if `sign` is -1."""
        changes = self._outline.changes_of(counter.name)
        return any(change.sign == sign and not self._outline.facts[name].keys for name, change in changes)

    def _can_rise(self, counter: Counter) -> bool:
        is_computed = any(not change.is_constant for _, change in self._outline.changes_of(counter.name))
        is_told = not self._outline.facts or counter.expression.endswith("()")
        is_added_to = counter.first in (0, 1) and self._is_changed(counter, 1)
        return counter.rises or is_added_to or (counter.first == 0 and (is_told or is_computed))

    def is_ever_shown(self, counter: Counter) -> bool:
        """Return whether a count was seen on the screen, or the source seems to put it there."""
        return counter.is_shown or self._outline.is_displayed(counter.name)

    def never_lowered(self, counter: Counter) -> bool:
        """Return whether a count only ever rises, both in trial play and in the source."""
        return counter.only_rises and not self._is_changed(counter, -1)

    @cached_property
    def _named(self) -> list[Counter]:
        named = [
            each for each in self.variables if words.SCORE(each.name) and not words.NOT_THE_COUNT(each.name)
        ]
        return [
            each
            for each in named
            if self._can_rise(each) and abs(each.first) < _START_LIMIT and "len(" not in each.expression
        ]

    @cached_property
    def points(self) -> Counter | None:
        """The variable or drawn number that is called the score, if there is one."""
        labelled = [
            n for label, n in self._drawn.items() if words.SCORE(label) and not words.OTHER_SIDE(label)
        ]
        named = [each for each in self._named if each in self.own]
        if not named:
            return labelled[0] if labelled else None
        best = self._own_side(max(named, key=_merit), named)
        if not any(number.rises for number in labelled):
            return best
        return best if best.rises and best.is_shown else labelled[0]

    def _own_side(self, best: Counter, named: list[Counter]) -> Counter:
        """Return the player's score of a pair like `left_score` and `right_score`: the lower when idle."""
        idle = next(iter(self._lengths))

        def order(side: Counter) -> tuple[bool, float, bool]:
            is_own = words.OWN_SIDE(side.expression) and not re.search("2", side.expression)
            return not is_own, float(np.nansum(side.series[idle])), side is not best

        return min((side for side in named if side is best or _are_counterparts(side, best)), key=order)

    def rival_of(self, score: Counter) -> Counter | None:
        """Return the opponent's score, if the game keeps one beside the player's."""
        others = (each for each in self._named if each is not score)
        rivals = (each for each in others if each not in self.own or _are_counterparts(each, score))
        return max(rivals, key=_merit, default=None)

    @cached_property
    def counts(self) -> list[Counter]:
        """The rising counts that may serve as a score under another name, such as `coins`, the likeliest first."""
        found = [each for each in self._rising if self.is_earned(each) or self.is_ever_shown(each)]
        if not any(each.is_shown for each in found):
            found += [number for label, number in self._drawn.items() if self._is_drawn_count(label, number)]
        return sorted(found, key=lambda each: (self.is_earned(each), each.is_shown, each.rises), reverse=True)

    @cached_property
    def _rising(self) -> list[Counter]:
        """The variables that start low and only rise all game, and are not named as anything but a count."""
        found = []
        for each in (each for each in self.own if not words.NOT_EARNED(each.name)):
            is_other = any(
                kind(each.name) for kind in (words.STAGE, words.LIVES, words.NOT_THE_COUNT, _MOTION)
            )
            starts_low = each.first < _UNNAMED_START_LIMIT or each.first in each.steps
            rises = starts_low and self._can_rise(each) and self.never_lowered(each)
            if (
                rises
                and (not is_other or self._is_labelled_earned(each))
                and not self._is_for_one_stage(each)
            ):
                found.append(each)
        return found

    def _is_for_one_stage(self, count: Counter) -> bool:
        """Return whether the branch that begins the next stage sets a count to 0."""
        if not self.stage:
            return False
        outline = self._outline
        advancing = {
            outline.branch_of(name) for name, change in outline.changes_of(self.stage.name) if change.sign > 0
        }
        return any(
            outline.branch_of(name) in advancing
            for name, change in outline.changes_of(count.name)
            if change.value == "0"
        )

    def _is_drawn_count(self, label: str, number: Counter) -> bool:
        is_spent = any(change.sign < 0 for _, change in self._outline.changes_of(label))
        is_other = is_spent or words.NOT_EARNED(label) or words.STAGE(label) or words.LIVES(label)
        return number.rises and number.only_rises and (number.first == 0 or _GROWING(label)) and not is_other

    @cached_property
    def unexplained(self) -> list[Counter]:
        """The counts that are never shown, and rise now and then only when the game is played."""
        return [
            each
            for each in self._rising
            if each not in self.counts and each.first == 0 and each.changes_rarely and self.needs_play(each)
        ]

    def needs_play(self, count: Counter) -> bool:
        """Return whether a count rose, but neither in idle play nor merely because something was pressed."""
        outline = self._outline
        adding = (
            outline.facts[outline.branch_of(name)]
            for name, change in outline.changes_of(count.name)
            if change.sign > 0
        )
        counts_presses = any(branch.handles_input and "collid" not in branch.header for branch in adding)
        idle = next(iter(count.series.values()))
        return count.rises and not counts_presses and not (idle > count.first).any()

    def _is_labelled_earned(self, count: Counter) -> bool:
        """Return whether a count is shown after a label such as `Hits`, in play or once play has stopped."""
        labels = self._outline.labels_of(count.name)
        labels += [
            label
            for label, number in self._drawn.items()
            if count.rises and np.array_equal(number.steps, count.steps)
        ]
        at_ends = []
        for trial, values in count.series.items():
            if len(values) < len(trial.frames) and not trial.forced:
                strings = trial.frames[min(len(values) + 2, len(trial.frames) - 1)].strings
                at_ends.append(
                    {
                        label
                        for text in strings
                        for label in labels_in(text)
                        if number_in([text], label) == values[-1]
                    }
                )
        labels += set.intersection(*at_ends) if at_ends and count.rises else []
        return any(
            (words.ACHIEVEMENT(label) or words.SCORE(label)) and not words.NOT_THE_COUNT(label)
            for label in labels
        )

    def is_earned(self, count: Counter) -> bool:
        """Return whether a count's name, or its label on the screen, is that of something achieved."""
        is_growth = _GROWING(count.name) and count.changes_rarely and count.rises
        return is_growth or words.ACHIEVEMENT(count.name) or self._is_labelled_earned(count)

    @cached_property
    def stage(self) -> Counter | None:
        """The number of the level or wave, if the game has one that can rise."""
        named = [
            each for each in self.own if words.STAGE(each.name) and words.STAGE_COUNTER.are_all_of(each.name)
        ]
        named = [each for each in named if not _EQUIPMENT(each.expression) and "len(" not in each.expression]
        rising = [
            each for each in named if each.rises or self._is_changed(each, 1) or self._is_computed(each)
        ]
        drawn = [number for label, number in self._drawn.items() if words.STAGE(label) and number.rises]
        best = max(rising, key=lambda each: (each.rises, each.is_shown, -len(each.expression)), default=None)
        return best if best and (best.rises or not drawn) else next(iter(drawn), None)

    def _is_computed(self, counter: Counter) -> bool:
        computed = [
            change.value for _, change in self._outline.changes_of(counter.name) if not change.is_constant
        ]
        return any("//" in value for value in computed) or bool(
            computed and any(map(words.STAGE, self._drawn))
        )

    def lives(self, taken: list[Counter | None]) -> list[str]:
        """Return expressions that fall when the player loses a life. `taken` are counts known to be others."""
        found, outline, names = [], self._outline, {each.name for each in taken if each}
        for each in (
            each for each in self.own if each.name not in names and not words.NOT_THE_COUNT(each.name)
        ):
            if words.LIVES(each.name) and each.first > 0:
                can_fall = self._is_changed(each, -1) or -1 in each.steps or "len(" in each.expression
                found += [each.expression] if can_fall or not outline.facts else []
            elif 0 <= each.first <= _MOST_LIVES and each.changes_rarely and self._decides_end(each):
                signs = {c.sign for _, c in outline.changes_of(each.name) if c.sign and c.value == "1"}
                is_timer = words.Words(r"time\w*|frames?|ticks?|cooldown|count(er|down)|delay")(each.name)
                if (
                    len(signs) == 1
                    and not is_timer
                    and not words.ACHIEVEMENT(each.name)
                    and not words.SCORE(each.name)
                ):
                    found.append(each.expression if signs == {-1} else f"-{each.expression}")
        return found

    def _decides_end(self, counter: Counter) -> bool:
        """Return whether a branch that may end the game compares a count, which is no timer, with something."""
        compares = re.compile(
            rf"\b{re.escape(counter.name)}\W* (<=? |>=? (?!0)|== {'(?!0)' if counter.first == 0 else ''})"
        )
        reading = (
            name for name, block in self._outline.facts.items() if any(map(compares.search, block.holds))
        )
        changes = (np.nan_to_num(np.diff(values)) != 0 for values in counter.series.values())
        is_a_timer = any((changed[1:] & changed[:-1]).any() for changed in changes)
        return not is_a_timer and any(self._outline.weight(name) >= TURNING for name in reading)

    @property
    def unknown_labels(self) -> list[str]:
        """The expressions for shown numbers whose labels do not say that they are a time, lives or the like."""
        known = (words.NOT_EARNED, words.LIVES, words.MONEY)
        return [
            number.expression
            for label, number in self._drawn.items()
            if label
            and not any(kind(label) for kind in known)
            and len(number.steps) + (number.first in (0, 1))
            and not words.is_prompt(label)
        ]

    def names_unread_score(self) -> bool:
        """Return whether the source adds to something called a score, though no such variable was found."""
        changes = (
            (name, c) for name, block in self._outline.facts.items() for c in block.changes if c.sign > 0
        )
        scores = (
            name
            for name, c in changes
            if words.SCORE(c.name) and not words.NOT_THE_COUNT(c.name) and not words.OTHER_SIDE(c.name)
        )
        return any(map(self._outline.is_used, scores))


def _merit(counter: Counter) -> tuple[int, ...]:
    name = words.spaced(counter.name)
    return counter.rises, counter.is_shown, "score" in name, name == "score", -len(counter.expression)


def _are_counterparts(one: Counter, other: Counter) -> bool:
    """Whether two variables' names differ in one word that names a side, as `left_score` and `right_score` do."""
    differing = set(words.spaced(one.expression).split()) ^ set(words.spaced(other.expression).split())
    is_side = words.Words(r"left|right|[lrab012]|one|two|top|bottom|red|blue|[xo]")
    return (
        bool(differing)
        and all(is_side(w) or words.OWN_SIDE(w) or words.OTHER_SIDE(w) for w in differing)
        and len(differing) == 2
    )
