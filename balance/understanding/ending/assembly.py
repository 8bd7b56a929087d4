"""Putting together how a game is lost and won, from its stops, its resets and the probes that ended it."""

import re
from dataclasses import dataclass, field

from balance.understanding import words
from balance.understanding.counters import Counter
from balance.understanding.ending import outcomes
from balance.understanding.ending.outcomes import Followed
from balance.understanding.ending.probes import Probe
from balance.understanding.ending.resets import Resets
from balance.understanding.ending.stops import Stops
from balance.understanding.given import name_blocks
from balance.understanding.outline import Outline
from balance.understanding.rules import Question, Sign
from balance.understanding.trials import Trial, Trials, all_blocks

_MOST_FOLLOWED, _MOST_BUTTONS_TRIED = 12, 4
_MOST_WINS = 4
_CAUSE_SECONDS = 5.0  # between a branch and the stop that it leads to


@dataclass
class Endings:
    """Works out how a game ends, and saves that in `trials.rules`."""

    trials: Trials
    outline: Outline
    stops: Stops
    natural: list[Trial]  # the first is idle
    probes: list[Probe]
    score: Counter | None
    rival: Counter | None
    stage: Counter | None
    verdicts: dict[Probe, str] = field(default_factory=dict)  # of the probes that ended the game
    followed: dict[Probe, Followed] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)

    def find(self, title_blocks: frozenset[str], resets: Resets, **known: object) -> None:
        """Set the rules' `ending` and `won`. `known` has the fields of `Ending` that were found elsewhere."""
        trials, spec = self.trials, self.trials.project.spec
        self._set(self.stops.ending(title_blocks), resets=tuple(resets.zeroing()), **known)
        self._follow_probes()
        is_lost_otherwise = any(map(self._stops, self.natural)) or any(
            each != "won" for each in self.verdicts.values()
        )
        if not is_lost_otherwise and (respawning := resets.respawning()):
            self._set(trials.rules.ending, resets=(*trials.rules.ending.resets, *respawning))
            self._follow_probes()
        self._learn_ways_on()
        if spec.won is None:
            trials.update(won=self._win())
            name_blocks(trials)
        self._set(trials.rules.ending, final=self._final_blocks())
        if spec.over is not None:
            playing = trials.rules.ending.playing[:1]
            self._set(
                type(trials.rules.ending)(),
                playing=playing,
                lives=trials.rules.ending.lives,
                score_only_rises=known["score_only_rises"],
            )

    def _set(self, ending: object, **changes: object) -> None:
        self.trials.update(ending=ending.model_copy(update=changes))  # type: ignore[attr-defined]

    def _stops(self, trial: Trial) -> bool:
        return self.stops.first_stop(trial) < len(trial.frames)

    def _follow_probes(self) -> None:
        """Play again each probe that was followed by a stop or a reset, and judge those that end the game."""
        resets = self.trials.rules.ending.resets
        names = [each.name for each in (self.score, self.stage) if each]
        seen = frozenset().union(*(all_blocks(trial.frames) for trial in self.natural))
        for probe in self.probes:
            is_reset = any(at >= probe.at for name in resets for at in probe.trial.frames_of.get(name, ()))
            if (
                probe not in self.verdicts
                and (self._stops(probe.trial) or is_reset)
                and len(self.verdicts) < _MOST_FOLLOWED
            ):
                followed = self.followed[probe] = outcomes.follow(self.trials, probe)
                if followed.is_over:
                    self.verdicts[probe] = outcomes.verdict(followed, self.outline, names, seen)

    def _learn_ways_on(self) -> None:
        """Find the button that goes on to the next stage, where no text says which it is."""
        ending = self.trials.rules.ending
        for probe, kind in list(self.verdicts.items()):
            followed = self.followed[probe]
            if (
                kind == "lost"
                or followed.has_exited
                or not self.trials.code.reads_mouse
                or (kind == "won" and not self.stage)
            ):
                continue
            for click in (
                followed.buttons[:_MOST_BUTTONS_TRIED]
                if len(ending.resume) < 8
                and "over" not in followed.texts.values()
                and (self.stage or self.score)
                else ()
            ):
                self._set(ending, resume=(click, *ending.resume))
                if not outcomes.follow(self.trials, probe).is_over:
                    del self.verdicts[probe]
                    self.followed[probe].is_over = False
                    return
            self._set(ending)
            return

    def _win(self) -> str | None:
        """Return an expression that is true once the game is won; None if nothing says that it can be."""
        outline, parts = self.outline, list[str]()
        if sided := self._win_by_points():
            return sided
        for probe, kind in self.verdicts.items():
            texts = [text for text, said in self.followed[probe].texts.items() if said == "won"]
            if kind == "won" and texts:
                parts.append(outcomes.text_test(texts[0]))
            elif kind == "won" and self._is_only_a_win(probe):
                parts.append(outcomes.ran_test(outline, probe.block))
        parts += self._unseen_wins(has_seen_one=bool(parts))
        natural = [texts for trial in self.natural for texts in {frame.texts for frame in trial.frames}]
        shown = (
            text[0]
            for texts in natural
            for text in texts
            if "won" in words.outcomes([text], self.stops.usual_texts).values()
        )
        parts += map(outcomes.text_test, sorted(set(shown))[:1])
        sides = [
            text
            for followed in self.followed.values()
            for text, kind in followed.texts.items()
            if kind == "decided"
        ]
        sides += [text for _, text in outcomes.announcements(outline, "decided")]
        if sides and not any(part.startswith("text") for part in parts):
            question = "Its ending names a winner. Which ending is the player's win?"
            candidates = dict.fromkeys(f"text({_quoted(text)})" for text in sides if text.strip())
            self.questions.append(
                Question(key="won", question=question, candidates=(*list(candidates)[:4], False))
            )
            return None
        distinct = {part.casefold(): part for part in reversed(parts)}
        return " or ".join(list(reversed(distinct.values()))[:_MOST_WINS]) or None

    def _win_by_points(self) -> str | None:
        """Return the test of a win in a game for two sides, in which the higher score wins."""
        if not (self.score and self.rival):
            return None
        facts, names = self.outline.facts, {self.score.name, self.rival.name}
        deciding = [probe.block for probe in self.probes if not names.isdisjoint(facts[probe.block].reads)]
        if not any(probe.block in deciding or kind == "decided" for probe, kind in self.verdicts.items()):
            return None
        ended = [
            outcomes.ran_test(self.outline, probe.block) for probe in self.verdicts if probe.block in deciding
        ]
        ended = ended or [outcomes.text_test(text) for each in self.followed.values() for text in each.texts]
        tests = " or ".join(dict.fromkeys(ended))
        return f"({tests}) and {self.score.expression} > {self.rival.expression}"

    def _is_only_a_win(self, probe: Probe) -> bool:
        """Return whether a probe's branch ended the game itself, and never ran in idle or continuing play."""
        for trial in self.natural:
            stop = self.stops.first_stop(trial)
            frames = [at for at in trial.frames_of.get(probe.block, ()) if at <= stop]
            goes_on = bool(frames) and trial.later(frames[0], _CAUSE_SECONDS) < stop
            if goes_on or (frames and trial is self.natural[0]):
                return False
        unforced = outcomes.follow(self.trials, probe, is_forced=False)
        return not unforced.is_over or unforced.seconds > self.followed[probe].seconds + 0.05

    def _unseen_wins(self, has_seen_one: bool) -> list[str]:
        """Return tests for wins that the source announces, and that no probe has shown to be something less."""
        outline, found = self.outline, []
        before = {
            text
            for trial in self.natural
            for frame in (*trial.opening, *trial.frames[:2])
            for text in frame.strings
        }
        passed = [
            followed for followed in self.followed.values() if not followed.is_over and followed.has_advanced
        ]
        ran = frozenset().union(*(all_blocks([*trial.opening, *trial.frames]) for trial in self.natural))
        lost = {
            name
            for probe, kind in self.verdicts.items()
            if kind == "lost"
            for name in self.followed[probe].blocks
        }
        for name, text in outcomes.announcements(outline, "won"):
            if not any(
                text.strip() in shown
                for shown in (*before, *(shown for each in passed for shown in each.texts))
            ):
                is_printed = any(
                    code.startswith("print") and text.strip() in code for code in outline.facts[name].code
                )
                if not is_printed:
                    found.append(outcomes.text_test(text))
                elif name not in ran | lost and not has_seen_one:
                    found.append(outcomes.ran_test(outline, name))
        if found or has_seen_one:
            return found
        probed = {name for probe in self.probes for name in probe.trial.frames_of}
        for name, block in outline.facts.items():
            sets_flag = any(
                c.is_constant and not c.sign and words.WIN_NAME(f"{c.name} {c.value}") for c in block.changes
            )
            if (
                sets_flag
                and block.holds
                and name not in ran | probed
                and outline.says(name) - {"over"} == {"won"}
                and outline.is_used(name)
            ):
                found.append(outcomes.ran_test(outline, name))
        return found

    def _final_blocks(self) -> tuple[str, ...]:
        """Return blocks that began every stop that was a loss, and never ran in a game that went on."""
        if self.trials.rules.ending.lives:
            return ()
        losses = [
            self.followed[probe]
            for probe, kind in self.verdicts.items()
            if kind != "won" and self.followed[probe].stop
        ]
        elsewhere = {name for each in self.followed.values() if each not in losses for name in each.blocks}
        for trial in self.natural:
            elsewhere |= all_blocks(trial.frames[: max(self.stops.first_stop(trial) - 1, 0)])
        ended = [trial for trial in self.natural if self._stops(trial)]
        in_ordinary_ends = {
            name
            for trial in ended
            for frame in trial.frames[self.stops.first_stop(trial) :][:4]
            for name in frame.blocks
        }
        final = {
            name
            for each in losses
            if self.verdicts[each.probe] == "lost" or ended
            for name in each.stop[-1].blocks
        }  # type: ignore[index]
        facts = self.outline.facts
        kept = sorted((final & in_ordinary_ends) - elsewhere, key=lambda name: (-facts[name].lines, name))
        return tuple(kept[:1]) if not self.trials.rules.won else ()

    def signs(self) -> list[Sign]:
        """Return the ways in which the game was seen to end, to tell the user; none if it never was."""
        ending, facts = self.trials.rules.ending, self.outline.facts
        losses = [self.followed[probe] for probe, kind in self.verdicts.items() if kind != "won"]
        ended = [trial for trial in self.natural if self._stops(trial)]
        texts = {text for each in losses for text in each.texts}
        for trial in ended:
            texts |= {
                text
                for frame in trial.frames[self.stops.first_stop(trial) :][:200]
                for text, kind in words.outcomes(frame.texts, ending.usual_texts).items()
                if kind != "won"
            }
        signs = []
        if texts:
            signs.append(
                Sign(
                    "ends_with_text",
                    max(sorted(texts), key=lambda text: words.outcome(text) in ("over", "lost")),
                )
            )
        if any(each.has_exited for each in losses) or any(
            trial.is_finished and not trial.error for trial in ended
        ):
            signs.append(Sign("ends_by_quitting"))
        reset = [
            name
            for trial in (*self.natural, *(each.probe.trial for each in losses if each.probe))
            for name in ending.resets
            if trial.frames_of.get(name, [0])[-1] > 1
        ]
        if not signs and (ended or any(len(each.stop) > 3 for each in losses)) and ending.playing:
            signs.append(Sign("ends_by_stopping", facts[ending.playing[-1][0]].place))
        elif not signs and reset:
            signs.append(Sign("ends_by_restarting", facts[reset[0]].place))
        elif not signs and (ended or losses) and ending.flags:
            signs.append(Sign("ends_with_flag", ending.flags[0]))
        if ending.longest_still:
            signs.append(Sign("ends_by_freezing"))
        if not signs and self.score and ending.score_only_rises and (self.score.steps < 0).any():
            signs.append(Sign("ends_by_losing_score"))
        if not signs and (unseen := next(outcomes.announcements(self.outline, "over"), None)):
            signs.append(Sign("ends_with_text", unseen[1], was_seen=False))
        return signs

    def candidates(self) -> tuple[str | bool, ...]:
        """Return expressions that might say when the game is over, for a question."""
        ending, outline = self.trials.rules.ending, self.outline
        texts = [text for kind in ("over", "lost") for _, text in outcomes.announcements(outline, kind)]
        found = [
            *ending.flags,
            *(f"{name} <= 0" for name in ending.lives if not name.startswith("-")),
            *map(outcomes.text_test, texts),
        ]
        found += [outcomes.ran_test(outline, probe.block) for probe in self.probes[:2]]
        return (*list(dict.fromkeys(found))[:5], False)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\\n]', "", text.strip()) + '"'
