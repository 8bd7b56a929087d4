"""Finding which of a game's variables and on-screen numbers hold its score, its level and its lives."""

import re
from functools import cached_property

import numpy as np

from balance.hosts.text_numbers import labels_in, number_in
from balance.understanding import words
from balance.understanding.counter import Counter
from balance.understanding.outline import TURNING, Outline
from balance.understanding.trials import Trial, Trials

_OPENING_FRAMES = 30
_START_LIMIT, _UNNAMED_START_LIMIT = 1e6, 10  # a score starts below these
_MOST_LIVES = 20  # in a count that is not named as one of lives
_EQUIPMENT = words.Words(r"turret|tower|weapon|gun|upgrade|skill|button|btn|item|selected")
_TIMER = words.Words(r"time\w*|frames?|ticks?|cooldown|count(er|down)|delay")
_SIDE = words.Words(r"left|right|[lrab012]|one|two|top|bottom|red|blue|[xo]")


class Counters:
    """The variables and on-screen numbers recorded in test games, with guesses at which is the score, etc.

    `lengths` says how many frames of each test game to use. The first game must be one with no input.
    """

    def __init__(self, trials: Trials, lengths: dict[Trial, int], outline: Outline, flags: set[str]) -> None:
        self._lengths, self._outline = lengths, outline
        self.variables = [
            Counter(path, {trial: trial.table[:length, column] for trial, length in lengths.items()})
            for column, path in enumerate(trials.watched)
            if path not in flags
        ]
        self.own = [each for each in self.variables if _is_players(each)]

    @cached_property
    def _drawn(self) -> dict[str, Counter]:
        """The numbers shown on screen as play begins, keyed by their labels, such as `Coins`."""
        in_play = (trial.frames[: max(length - 2, 1)] for trial, length in self._lengths.items())
        opening = (frame for frames in in_play for frame in frames[:_OPENING_FRAMES])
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
        """Return whether the source adds to a variable (subtracts, if `sign` is -1) outside key handlers."""
        outline = self._outline
        blocks = (name for name, change in outline.changes_of(counter.name) if change.sign == sign)
        return any(outline.is_used(name) and not outline.facts[name].keys for name in blocks)

    def _can_rise(self, counter: Counter) -> bool:
        """Return whether a number rose in the test games, or the source suggests that it can."""
        changes = [change for _, change in self._outline.changes_of(counter.name)]
        is_computed = any(not (change.is_constant or change.sign) for change in changes)
        is_told = not self._outline.facts or counter.expression.endswith("()")
        is_added_to = counter.first in (0, 1) and self._is_changed(counter, 1)
        return counter.rises or is_added_to or (counter.first == 0 and (is_told or is_computed))

    def is_ever_shown(self, counter: Counter) -> bool:
        """Return whether a count was seen on the screen, or the source seems to put it there."""
        return counter.is_shown or self._outline.is_displayed(counter.name)

    def never_lowered(self, counter: Counter) -> bool:
        """Return whether a number never falls, except by a reset, in the test games or in the source."""
        return counter.only_rises and not self._is_changed(counter, -1)

    @cached_property
    def _named(self) -> list[Counter]:
        """The variables with a name like `score` that can rise, including an opponent's."""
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
        """The variable or on-screen number that is named or labelled as the player's score, if any."""
        labelled = [
            n for label, n in self._drawn.items() if words.SCORE(label) and not words.OTHER_SIDE(label)
        ]
        budgets = [each for each in self._named if self._is_money(each) or each in self.countdowns]
        labelled = [n for n in labelled if not any(np.array_equal(n.steps, b.steps) for b in budgets)]
        named = [each for each in self._named if each in self.own and each not in budgets]
        if not named:
            is_stuck = any(
                words.SCORE.are_all_of(each.name) and self._is_never_added_to(each) for each in self.own
            )
            return labelled[0] if labelled and (labelled[0].rises or not is_stuck) else None
        best = self._own_side(max(named, key=_merit), named)
        if not any(number.rises for number in labelled):
            return best
        return best if best.rises and best.is_shown else labelled[0]

    def _is_money(self, counter: Counter) -> bool:
        """Return whether a number acts as money: the player starts with some, and must have enough to pay."""
        outline = self._outline
        lowering = (outline.branch_of(name) for name, c in outline.changes_of(counter.name) if c.sign < 0)
        affords = re.compile(rf"\b{re.escape(counter.name)}\b( - .+ >=? 0| >= [^01])")
        tests = (test for name in lowering for test in outline.facts[name].holds)
        return counter.first > 1 and any(map(affords.search, tests))

    @cached_property
    def countdowns(self) -> list[Counter]:
        """The variables named like a score that only fell in ordinary play, and so would reward idling."""
        found = []
        for each in self._named:
            natural = {trial: values for trial, values in each.series.items() if not trial.forced}
            steps = Counter(each.expression, natural).steps
            if each.first > 1 and len(steps) and (steps < 0).all() and not self._is_money(each):
                found.append(each)
        return found

    def _is_never_added_to(self, counter: Counter) -> bool:
        changes = self._outline.changes_of(counter.name)
        return bool(changes) and not any(
            self._outline.is_used(name) for name, change in changes if change.sign or not change.is_constant
        )

    def _own_side(self, best: Counter, named: list[Counter]) -> Counter:
        """Return the player's score out of a pair like `left_score` and `right_score`, one being `best`.

        A name like `player` decides. Otherwise it is the one that stays lower when nothing is pressed.
        """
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
        """The rising counts that may be a score by another name, such as `coins`, the likeliest first."""
        found = [each for each in self._rising if self.is_earned(each) or self.is_ever_shown(each)]
        if not any(each.is_shown for each in found):
            found += [number for label, number in self._drawn.items() if self._is_drawn_count(label, number)]
        found = [each for each in found if not each.is_a_clock]
        return sorted(found, key=lambda each: (self.is_earned(each), each.is_shown, each.rises), reverse=True)

    @cached_property
    def _rising(self) -> list[Counter]:
        """The variables that start low and only rise, except those named as a timer, level, position, etc."""
        found = []
        for each in (each for each in self.own if not words.NOT_EARNED(each.name)):
            is_other = any(
                kind(each.name) for kind in (words.STAGE, words.LIVES, words.NOT_THE_COUNT, words.MOTION)
            )
            is_kept = not np.isnan(next(iter(each.series.values()))[:_OPENING_FRAMES]).all()
            starts_low = is_kept and (each.first < _UNNAMED_START_LIMIT or each.first in each.steps)
            rises = starts_low and self._can_rise(each) and self.never_lowered(each)
            is_count = rises and (not is_other or self._is_labelled_earned(each))
            if is_count and not self._is_for_one_stage(each):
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
        changes = (change for name in advancing for block in outline.reach(name) for change in block.changes)
        return any(change.name == count.name and change.value == "0" for change in changes)

    def _is_drawn_count(self, label: str, number: Counter) -> bool:
        """Return whether a number on the screen behaves as a count of things achieved."""
        is_spent = any(change.sign < 0 for _, change in self._outline.changes_of(label))
        is_other = is_spent or words.NOT_EARNED(label) or words.STAGE(label) or words.LIVES(label)
        return (
            number.rises
            and number.only_rises
            and (number.first == 0 or words.GROWING(label))
            and not is_other
        )

    @cached_property
    def unexplained(self) -> list[Counter]:
        """The variables that might be a hidden score: never shown, but raised now and then by the player."""
        return [
            each
            for each in self._rising
            if each not in self.counts and each.first == 0 and each.changes_rarely and self.needs_play(each)
        ]

    def needs_play(self, count: Counter) -> bool:
        """Return whether a number rose in the test games, and did so through what the player achieved."""
        return count.rises and self.is_own_doing(count)

    def is_own_doing(self, count: Counter) -> bool:
        """Return whether a number must be earned: it neither rises with no input nor counts key presses."""
        outline = self._outline
        adding = (
            outline.facts[outline.branch_of(name)]
            for name, change in outline.changes_of(count.name)
            if change.sign > 0
        )
        counts_presses = any(branch.handles_input and "collid" not in branch.header for branch in adding)
        idle = next(iter(count.series.values()))
        return not counts_presses and not (idle > count.first).any()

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
                shown = ((label, number_in([text], label)) for text in strings for label in labels_in(text))
                at_ends.append({label for label, number in shown if number == values[-1]})
        labels += set.intersection(*at_ends) if at_ends and count.rises else []
        return any(
            (words.ACHIEVEMENT(label) or words.SCORE(label)) and not words.NOT_THE_COUNT(label)
            for label in labels
        )

    def is_earned(self, count: Counter) -> bool:
        """Return whether a count's name, or its label on the screen, is that of something achieved."""
        is_growth = words.GROWING(count.name) and count.changes_rarely and count.rises
        return is_growth or words.ACHIEVEMENT(count.name) or self._is_labelled_earned(count)

    @cached_property
    def stage(self) -> Counter | None:
        """The variable or on-screen number that holds the current level or wave, if there is one."""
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
        """Return whether the source seems to compute this level counter from others, as in `score // 10`."""
        computed = [
            change.value for _, change in self._outline.changes_of(counter.name) if not change.is_constant
        ]
        return any("//" in value for value in computed) or bool(
            computed and any(map(words.STAGE, self._drawn))
        )

    def lives(self, taken: list[Counter | None]) -> list[str]:
        """Return expressions whose value falls when a life is lost. The counters in `taken` are skipped."""
        found, outline, names = [], self._outline, {each.name for each in taken if each}
        free = (each for each in self.own if each.name not in names and not words.NOT_THE_COUNT(each.name))
        for each in free:
            if words.LIVES(each.name) and each.first > 0:
                can_fall = self._is_changed(each, -1) or -1 in each.steps or "len(" in each.expression
                found += [each.expression] if can_fall or not outline.facts else []
            elif 0 <= each.first <= _MOST_LIVES and each.changes_rarely and self._decides_end(each):
                signs = {c.sign for _, c in outline.changes_of(each.name) if c.sign and c.value == "1"}
                is_other = _TIMER(each.name) or words.ACHIEVEMENT(each.name) or words.SCORE(each.name)
                if len(signs) == 1 and not is_other:
                    found.append(each.expression if signs == {-1} else f"-{each.expression}")
        return found

    def _decides_end(self, counter: Counter) -> bool:
        """Return whether a count is no timer, and is tested by a branch that may end the game."""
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
        """The expressions for shown numbers that are not labelled as a time, lives, money or the like."""
        known = (words.NOT_EARNED, words.LIVES, words.MONEY)
        return [
            number.expression
            for label, number in self._drawn.items()
            if label
            and not number.is_a_clock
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
            if words.SCORE(c.name)
            and not words.NOT_THE_COUNT(c.name)
            and not words.OTHER_SIDE(c.name)
            and not any(each.name == c.name and self._is_money(each) for each in self._named)
        )
        return any(map(self._outline.is_used, scores))


def _is_players(counter: Counter) -> bool:
    """Return whether a variable is about the player, as `enemies_killed` is and `enemy.health` is not."""
    holder = counter.expression.rpartition(".")[0]
    is_of_victims = words.OVERCOME(counter.name) and not words.OTHER_SIDE(holder)
    return is_of_victims or not words.OTHER_SIDE(counter.expression)


def _merit(counter: Counter) -> tuple[int, ...]:
    """Return a sort key that is highest for the variable likeliest to be the score."""
    name = words.spaced(counter.name)
    return counter.rises, counter.is_shown, "score" in name, name == "score", -len(counter.expression)


def _are_counterparts(one: Counter, other: Counter) -> bool:
    """Return whether two names differ only in their side, as `left_score` and `right_score` do."""
    differing = set(words.spaced(one.expression).split()) ^ set(words.spaced(other.expression).split())
    are_sides = all(_SIDE(word) or words.OWN_SIDE(word) or words.OTHER_SIDE(word) for word in differing)
    return are_sides and len(differing) == 2
