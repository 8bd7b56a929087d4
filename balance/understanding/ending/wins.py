"""Finding how a game is won, as a condition such as `text("You win")` for the game's TOML spec."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from balance.understanding import words
from balance.understanding.counter import Counter
from balance.understanding.ending import conditions, outcomes
from balance.understanding.ending.assembly import Endings
from balance.understanding.ending.probes import Probe
from balance.understanding.trials import all_blocks

_MOST_TESTS = 4
_LAST = re.compile(r"len\(|(?i:max|total|last|final)")  # in a test of the stage
_CAUSE_SECONDS = 5.0  # between a branch and the stop that it leads to


def ask_for_win(endings: Endings, reason: str) -> bool:
    """Queue a question for the user on which ending is a win, if any ending is unclear. Return whether so."""
    unknown = [
        conditions.ran(endings.outline, probe.block) for probe, kind in endings.verdicts.items() if not kind
    ]
    if unknown:
        endings.trials.ask("won", f"{reason} When is it won?", *unknown[:_MOST_TESTS], False)
    return bool(unknown)


def ask_about_strange_endings(endings: Endings) -> None:
    """Ask the user how the game is won, if an unclear ending might be the win.

    That is an ending which is not caused by a collision, and was reached only by forcing its branch.
    """
    unknown = (
        probe.block
        for probe, kind in endings.verdicts.items()
        if not kind and probe.block not in endings.seen
    )
    if not all(map(endings.outline.is_a_collision, unknown)):
        ask_for_win(endings, "It has no score, and one of its endings may be a win.")


@dataclass
class Wins:
    """Tells a game's wins from its other endings. `rival` is the opponent's score, if there is one."""

    endings: Endings
    rival: Counter | None

    def expression(self) -> str | None:
        """Return an expression that is true once the game is won; None if nothing says that it can be."""
        if by_points := self._by_points():
            return by_points
        seen = list(self._seen())
        found = (
            [*seen, *self._announced(has_seen_one=bool(seen))]
            or list(self._flagged())
            or list(self._past_last_stage())
        )
        if (sides := self._sides()) and not any(test.startswith("text") for test in found):
            question = "Its ending names a winner. Which ending is the player's win?"
            candidates = [f"text({conditions.quoted(text)})" for text in sides[:_MOST_TESTS]]
            self.endings.trials.ask("won", question, *candidates, False)
            return None
        if not found and self._has_last_stage():
            ask_for_win(
                self.endings, "It has a last stage, but nothing says which of its endings is the win."
            )
        if not found and (untried := self._untried()):
            question = "Its code speaks of a win, which no trial came to. When is it won?"
            self.endings.trials.ask("won", question, *untried[:_MOST_TESTS], False)
        distinct: dict[str, str] = {}
        for test in found:
            distinct.setdefault(test.casefold(), test)
        return " or ".join(list(distinct.values())[:_MOST_TESTS]) or None

    def _has_last_stage(self) -> bool:
        """Return whether the source compares the current level with a limit, such as `len(levels)`."""
        stage, facts = self.endings.stage, self.endings.outline.facts
        tests_of_stage = (
            test for block in facts.values() if stage and stage.name in block.reads for test in block.holds
        )
        return any(map(_LAST.search, tests_of_stage))

    def _past_last_stage(self) -> Iterator[str]:
        """Yield a condition for each branch that runs when the player has cleared the last level."""
        outline, stage = self.endings.outline, self.endings.stage
        if stage is None:
            return
        changes = outline.changes_of(stage.name)
        advancing = {outline.branch_of(name) for name, change in changes if change.sign > 0}
        for name, block in outline.facts.items():
            is_past = any(
                outcomes.is_reached(test, [stage.name]) and _LAST.search(test) for test in block.holds
            )
            goes_round = any(outline.branch_of(other) == name for other, _ in changes)
            if is_past and not goes_round and not advancing.isdisjoint(outline.ancestors(name)):
                yield conditions.ran(outline, name)

    def _untried(self) -> list[str]:
        """Return a condition for each branch whose names or texts suggest a win, but that no test has run."""
        endings, outline = self.endings, self.endings.outline
        tried = self._ran_otherwise().union(*(probe.trial.frames_of for probe in endings.probes))
        setting_up = all_blocks(endings.natural[0].opening) - endings.seen
        branches = (
            name
            for name, block in outline.facts.items()
            if block.holds and not block.handles_input and block.parent not in setting_up
        )
        return [
            conditions.ran(outline, name)
            for name in branches
            if name not in tried and outline.says(name) == {"won"} and outline.is_used(name)
        ]

    def _by_points(self) -> str | None:
        """Return the condition for a win if the player must outscore an opponent; else None."""
        endings, score = self.endings, self.endings.score
        if not (score and self.rival):
            return None
        facts, names = endings.outline.facts, {score.name, self.rival.name}
        deciding = [
            probe.block for probe in endings.verdicts if not names.isdisjoint(facts[probe.block].reads)
        ]
        ended = [conditions.ran(endings.outline, block) for block in deciding]
        ended = ended or [conditions.shows(text) for text in self._sides()]
        if not ended:
            return None
        return f"({' or '.join(dict.fromkeys(ended))}) and {score.expression} > {self.rival.expression}"

    def _sides(self) -> list[str]:
        """Return the texts that name a winner, who may or may not be the player."""
        shown = (each.texts for each in self.endings.followed.values())
        sides = [text for texts in shown for text, kind in texts.items() if kind == "decided"]
        sides += [text for _, text in conditions.announcements(self.endings.outline, "decided")]
        return list(dict.fromkeys(text.strip() for text in sides))

    def _seen(self) -> Iterator[str]:
        """Yield a condition that detects each win that was reached in a test game."""
        endings = self.endings
        won = [probe for probe, kind in endings.verdicts.items() if kind == "won"]
        only_cleared = [probe for probe in won if self._only_clears_stage(probe)]
        has_last_stage = len(only_cleared) < len(won) or any(conditions.announcements(endings.outline, "won"))
        for probe in won:
            if texts := [text for text, said in endings.followed[probe].texts.items() if said == "won"]:
                yield conditions.shows(texts[0])
            elif probe in only_cleared and has_last_stage:
                question = "Play did not go on after a stage was cleared. When is the game really over?"
                endings.trials.ask("over", question, *endings.candidates())
            elif self._is_only_a_win(probe):
                yield conditions.ran(endings.outline, probe.block)
        for trial in endings.natural:
            shown = {text for texts in {frame.texts for frame in trial.frames} for text in texts}
            said = (
                text[0]
                for text in shown
                if "won" in words.outcomes([text], endings.stops.usual_texts).values()
            )
            yield from map(conditions.shows, sorted(said)[:1])

    def _only_clears_stage(self, probe: Probe) -> bool:
        """Return whether a forced branch only led to the next level, with no sign of a final win."""
        endings, outline = self.endings, self.endings.outline
        followed = endings.followed[probe]
        says_last = followed.has_exited or "won" in followed.texts.values()
        if not (endings.stage and followed.has_advanced) or says_last:
            return False
        tests = (test for name in followed.blocks - endings.seen for test in outline.facts[name].holds)
        return not any(outcomes.is_reached(test, {endings.stage.name}) for test in tests)

    def _is_only_a_win(self, probe: Probe) -> bool:
        """Return whether a forced branch is what ended the game, and never runs in a loss or in mid-play."""
        endings = self.endings
        losses = (endings.followed[other] for other, kind in endings.verdicts.items() if kind == "lost")
        if any(probe.block in loss.all_blocks for loss in losses):
            return False
        for trial in endings.natural:
            stop = endings.stops.first_stop(trial)
            if frames := [at for at in trial.frames_of.get(probe.block, ()) if at <= stop]:
                goes_on = trial.later(frames[0], _CAUSE_SECONDS) < stop
                is_final = probe.block in endings.trials.rules.ending.final
                if trial is endings.natural[0] or (goes_on and not is_final):
                    return False
        unforced = outcomes.follow(endings.trials, probe, is_forced=False)
        return not unforced.is_over or unforced.seconds > endings.followed[probe].seconds + 0.05

    def _announced(self, has_seen_one: bool) -> Iterator[str]:
        """Yield a condition for each winning message in the source, such as "You win".

        Messages that test games showed before play, or between levels, are skipped.
        """
        endings, outline = self.endings, self.endings.outline
        shown = {
            text
            for trial in endings.natural
            for f in (*trial.opening, *trial.frames[:2])
            for text in f.strings
        }
        for each in endings.followed.values():
            if not each.is_over and each.has_advanced and each.frames_with_text > 2:
                shown.update(each.texts)
        for name, text in conditions.announcements(outline, "won"):
            is_printed = any(
                code.startswith("print") and text.strip() in code for code in outline.facts[name].code
            )
            if any(text.strip() in other for other in shown):
                continue
            if not is_printed:
                yield conditions.shows(text)
            elif not has_seen_one and name not in self._ran_otherwise():
                yield conditions.ran(outline, name)

    def _flagged(self) -> Iterator[str]:
        """Yield a condition for each branch that sets a flag such as `game_won`, and begins no new level."""
        endings, outline = self.endings, self.endings.outline
        stage = words.spaced(endings.stage.name) if endings.stage else None
        for name, block in outline.facts.items():
            is_flag = any(
                c.is_constant and not c.sign and words.WIN_NAME(f"{c.name} {c.value}") for c in block.changes
            )
            stops = any(
                probe.block == name and endings.stops.is_stopped_at_end(probe.trial)
                for probe in endings.probes
            )
            is_candidate = (is_flag or stops) and not (block.handles_input or block.ends_loop)
            if is_candidate and outline.says(name) - {"over"} == {"won"}:
                changes = (change for each in outline.reach(name) for change in each.changes)
                advances = any(words.spaced(change.name) == stage for change in changes if change.sign)
                if not advances and outline.is_used(name) and name not in self._ran_otherwise():
                    yield conditions.ran(outline, name)

    def _ran_otherwise(self) -> frozenset[str]:
        """Return the code blocks that cannot mean a win: those that ran in menus, unforced play or a loss."""
        endings = self.endings
        lost = (endings.followed[probe].blocks for probe, kind in endings.verdicts.items() if kind == "lost")
        return endings.seen.union(all_blocks(endings.natural[0].opening), *lost)
