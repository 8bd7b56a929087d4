"""Working out the rules for when a game is over, from the halts and restarts seen in test games."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from balance.understanding import words
from balance.understanding.counter import Counter
from balance.understanding.ending import conditions, outcomes
from balance.understanding.ending.interludes import Interlude, interlude_after
from balance.understanding.ending.outcomes import Followed
from balance.understanding.ending.probes import Probe
from balance.understanding.ending.resets import Resets
from balance.understanding.ending.stops import Stops
from balance.understanding.outline import Outline
from balance.understanding.rules import Sign
from balance.understanding.trials import Trial, Trials, all_blocks

_MOST_FOLLOWED, _MOST_INTERLUDES, _MOST_SILENT = 10, 3, 4
_MOST_CANDIDATES = 5
_AT_ONCE_SECONDS = 0.5
_FIRST_FRAMES = 4  # of a stop


def _says_loss(outline: Outline, probe: Probe) -> bool:
    said = outline.says(probe.block)
    return bool(said) and "won" not in said


@dataclass
class Endings:
    """Works out how a game ends, and saves that as the `ending` of `trials.rules`."""

    trials: Trials
    outline: Outline
    stops: Stops
    natural: list[Trial]  # the first has no input
    probes: list[Probe]
    score: Counter | None
    stage: Counter | None
    followed: dict[Probe, Followed] = field(default_factory=dict)
    verdicts: dict[Probe, str] = field(default_factory=dict)  # of the probes that ended the game
    choices: list[str] = field(default_factory=list)  # presses that choose, as among upgrades

    def find(self, resets: Resets) -> None:
        """Complete `trials.rules.ending` with the code that restarts or ends the game, and keys to go on.

        The ending must already say how to detect a halt in play, and which variables count lives.
        """
        self._update(resets=tuple(resets.zeroing()))
        self._learn_interludes()
        self._learn_silent_ends()
        self._follow_probes()
        self._learn_deaths(resets)
        can_be_lost = self._ended or any(kind != "won" for kind in self.verdicts.values())
        if not can_be_lost and (respawning := resets.respawning()):
            self._update(resets=(*self.trials.rules.ending.resets, *respawning))
            self._follow_probes()

    def _update(self, **changes: Any) -> None:
        self.trials.update(ending=self.trials.rules.ending.model_copy(update=changes))

    @cached_property
    def _ended(self) -> list[Trial]:
        """The test games, of those with no branch forced, in which play halted."""
        return [trial for trial in self.natural if self.stops.has_stop(trial)]

    @cached_property
    def seen(self) -> frozenset[str]:
        """The blocks of code that ran in the test games in which no branch was forced."""
        return frozenset().union(*(all_blocks(trial.frames) for trial in self.natural))

    @cached_property
    def _in_play(self) -> frozenset[str]:
        """The blocks of code that ran before play first halted, in test games with no branch forced."""
        games = (trial.frames[: max(self.stops.first_stop(trial) - 1, 0)] for trial in self.natural)
        return frozenset().union(*map(all_blocks, games))

    def _learn_interludes(self) -> None:
        """Find the presses that dismiss the screens between levels, or that pick an option on them."""
        found: list[Interlude] = []
        tried: list[frozenset[str]] = []
        for probe in self.probes:
            last = probe.trial.frames[-1]
            screen = last.blocks - self._in_play
            is_new = all(screen != other for other in tried) and len(tried) < _MOST_INTERLUDES
            if is_new and self._may_be_interlude(probe):
                tried.append(screen)
                counters = [each for each in (self.score, self.stage) if each]
                if interlude := interlude_after(self.trials, self.outline, self.stops, probe, counters):
                    found.append(interlude)
        self.choices = list(dict.fromkeys(press for each in found for press in each.choices))
        marks = (each.blocks - self._in_play for each in found if each.choices)
        self._update(
            ways_on=tuple(dict.fromkeys(each.presses[0] for each in found)),
            choosing=tuple(name for blocks in marks for name in self.outline.outermost(blocks)[:1]),
        )

    def _may_be_interlude(self, probe: Probe) -> bool:
        """Return whether forcing a branch seems to have led to a screen between levels.

        Play must halt within 1.5 seconds and stay halted, with no sign that the game is over.
        """
        trial = probe.trial
        said = words.outcomes(trial.frames[-1].texts, self.stops.usual_texts).values()
        endings = {"over", "lost"} if self.stage else {"over", "lost", "won", "again"}
        is_an_end = endings & {*said, *self.outline.says(probe.block)}
        is_early = self.stops.first_stop(trial) < trial.later(probe.at, 1.5)
        is_idle_end = (
            self.stops.has_stop(self.natural[0])
            and trial.frames[-1].blocks == self.natural[0].frames[-1].blocks
        )
        lasts = self.stops.is_stopped_at_end(trial) and not trial.is_finished
        return lasts and is_early and not (is_an_end or is_idle_end or len(trial.forced) > 2)

    def _learn_silent_ends(self) -> None:
        """Record as game-ending each branch that is worded as an ending but only disables the controls."""
        facts = self.outline.facts
        worded = [probe for probe in self.probes if self.outline.says(probe.block)]
        silent = [probe for probe in worded if not self.stops.has_stop(probe.trial) and not probe.trial.error]
        silent.sort(key=lambda probe: not any(each.changes for each in self.outline.reach(probe.block)))
        for probe in silent[:_MOST_SILENT]:
            may_be_final = not facts[probe.block].is_loop and self._is_last_in_play(probe.block)
            if may_be_final and self.stops.is_killed_by(probe):
                self._update(final=(*self.trials.rules.ending.final, probe.block))

    def _learn_deaths(self, resets: Resets) -> None:
        """In a game with no count of lives, treat a death as the game's end, even if the player respawns."""
        ending, outline = self.trials.rules.ending, self.outline
        if not ending.lives and (counting := outline.adding_to(words.DEATHS)):
            self._update(final=(*ending.final, *counting))
            self._follow_probes()
            return
        deaths = [probe for probe in self.probes if _says_loss(outline, probe) and not probe.trial.error]
        felt = [
            probe
            for probe in deaths
            if self._stops_at_once(probe) or resets.moves_player(probe.trial, probe.at)
        ]
        survived = [
            probe.block for probe in felt if probe not in self.verdicts and not self._has_advanced(probe)
        ]
        if survived and not ending.lives:
            called = {
                call for probe in felt for call in outline.facts[probe.block].calls if words.LOSS_NAME(call)
            }
            bodies = [
                name
                for name, block in outline.facts.items()
                if block.parent is None and block.function in called
            ]
            self._update(final=(*ending.final, *survived, *(bodies if len(bodies) == 1 else ())))
            self._follow_probes()

    def _has_advanced(self, probe: Probe) -> bool:
        """Return whether forcing a branch led to the next level. A halt that was not replayed counts too."""
        if probe in self.followed:
            return self.followed[probe].has_advanced
        if self.stage is None:
            return False
        stages = self.stage.series[probe.trial]
        return self.stops.has_stop(probe.trial) or bool(stages[-1] > stages[0])

    def _stops_at_once(self, probe: Probe) -> bool:
        stop = self.stops.first_stop(probe.trial)
        return stop < min(probe.trial.later(probe.at, _AT_ONCE_SECONDS), len(probe.trial.frames))

    def _is_last_in_play(self, block: str) -> bool:
        """Return whether the score never rose after a block of code ran, in the unforced test games."""
        for trial in self.natural:
            if self.score and (frames := trial.frames_of.get(block)):
                later = self.score.series[trial][frames[0] + 1 :]
                if len(later) and later.max() > later[0] > self.score.first:
                    return False
        return True

    def _follow_probes(self) -> None:
        """Replay each forced branch that halted or reset play. If the game ends, record a win or a loss."""
        ending = self.trials.rules.ending
        score, stage = (each.name if each else "" for each in (self.score, self.stage))
        most = max(_MOST_FOLLOWED * self.trials.thrift, _MOST_FOLLOWED / 2)
        for probe in self.probes:
            frames = (
                at for name in (*ending.resets, *ending.final) for at in probe.trial.frames_of.get(name, ())
            )
            is_eventful = self.stops.has_stop(probe.trial) or any(at >= probe.at for at in frames)
            if is_eventful and probe not in self.verdicts and len(self.verdicts) < most:
                followed = self.followed[probe] = outcomes.follow(self.trials, probe)
                if followed.is_over:
                    self.verdicts[probe] = outcomes.verdict(
                        probe, followed, self.outline, score, stage, self.seen
                    )

    def add_shortcut(self) -> None:
        """Record a block of code that runs only on a loss, so that episodes can end as soon as it runs.

        Otherwise an episode waits, and presses keys, to see whether play resumes.
        """
        rules = self.trials.rules
        if rules.ending.lives or rules.can_be_won or rules.ending.choosing:
            return
        first = ((trial, self.stops.first_stop(trial)) for trial in self._ended)
        in_ends = {name for trial, at in first for name in all_blocks(trial.frames[at : at + _FIRST_FRAMES])}
        in_losses = {
            name
            for probe, kind in self.verdicts.items()
            if kind == "lost"
            for name in self.followed[probe].first_blocks
        }
        going_on = {name for each in self.followed.values() if not each.is_over for name in each.blocks}
        marks = self.outline.outermost((in_ends & in_losses) - going_on - self._in_play)
        self._update(final=(*rules.ending.final, *marks[:1]))

    def signs(self) -> list[Sign]:
        """Return the ways in which the game shows a loss, such as a "Game over" text, to tell the user."""
        ending = self.trials.rules.ending
        losses = [self.followed[probe] for probe, kind in self.verdicts.items() if kind != "won"]
        signs = []
        if texts := {*self._natural_texts(), *(text for each in losses for text in each.texts)}:
            clearest = max(sorted(texts), key=lambda text: words.outcome(text) in ("over", "lost"))
            signs.append(Sign("ends_with_text", clearest))
        has_quit = any(trial.is_finished and not trial.error for trial in self._ended)
        if has_quit or any(each.has_exited for each in losses):
            signs.append(Sign("ends_by_quitting"))
        signs = signs or list(self._wordless_signs(losses))[:1]
        if ending.longest_still:
            signs.append(Sign("ends_by_freezing"))
        if not signs and (unseen := next(conditions.announcements(self.outline, "over"), None)):
            signs.append(Sign("ends_with_text", unseen[1], was_seen=False))
        return signs

    def _natural_texts(self) -> Iterator[str]:
        """Yield the texts that announced an ending other than a win, in test games with no branch forced."""
        for trial in self._ended:
            for texts in {frame.texts for frame in trial.frames[self.stops.first_stop(trial) :]}:
                said = words.outcomes(texts, self.stops.usual_texts)
                yield from (text for text, kind in said.items() if kind != "won")

    def _wordless_signs(self, losses: list[Followed]) -> Iterator[Sign]:
        """Yield the ways in which the game shows a loss without text, such as by a flag or a restart."""
        ending, facts = self.trials.rules.ending, self.outline.facts
        has_stopped = self._ended or any(
            self.stops.has_stop(probe.trial) for probe in self.verdicts if self.followed[probe] in losses
        )
        if has_stopped and ending.flags:
            yield Sign("ends_with_flag", ending.flags[0])
        if has_stopped and ending.playing:
            yield Sign("ends_by_stopping", facts[ending.playing[-1][0]].place)
        counting = self.outline.adding_to(words.DEATHS)
        ran = self.seen.union(*(each.blocks for each in losses))
        yield from (
            Sign("ends_by_stopping", facts[name].place)
            for name in ending.final
            if name in ran or name in counting
        )
        for name in ending.resets:
            if any(name in each.blocks for each in losses) or any(
                trial.frames_of.get(name, [0])[-1] > 1 for trial in self.natural
            ):
                yield Sign("ends_by_restarting", facts[name].place)
        if self.score and ending.score_only_rises and (self.score.steps < 0).any():
            yield Sign("ends_by_losing_score")

    def candidates(self) -> tuple[str | bool, ...]:
        """Return expressions that might be true once the game is over, to offer the user as choices."""
        ending, outline = self.trials.rules.ending, self.outline
        found = [*ending.flags, *(f"{name} <= 0" for name in ending.lives if not name.startswith("-"))]
        found += [
            conditions.shows(text)
            for kind in ("over", "lost")
            for _, text in conditions.announcements(outline, kind)
        ]
        found += [conditions.ran(outline, probe.block) for probe in self.probes[:2]]
        return (*list(dict.fromkeys(found))[:_MOST_CANDIDATES], False)
