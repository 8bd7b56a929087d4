"""One screen of a game, such as a menu or the gameplay, and what each key or click does there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from balance.hosts import keys
from balance.hosts.frame import Frame
from balance.hosts.protocol import Run
from balance.understanding import menus, words
from balance.understanding.inputs import Inputs, holding, mouse_at
from balance.understanding.trials import USUAL_KEYS, Trial, Trials, all_blocks, read_numbers, steady_blocks

HOLD_SECONDS = 0.4
CHANGED_SHARE = 0.25  # of a screen's statements; if this many stop running, it is another screen
_CORE_SECONDS = 0.3
_LEFT_SHARE, _LEFT_FRAMES = 0.5, 3  # play has stopped if this share of the core misses this many frames
_IS_INPUT = words.Words(r"keys?|mouse\w*|m ?[xy]|cursor|pointer|click\w*|event|pressed")


def words_in(frames: Sequence[Frame]) -> frozenset[str]:
    """Return the texts that some frames show, without their numbers."""
    return frozenset(map(words.without_numbers, {text[0] for frame in frames for text in frame.texts})) - {""}


def settled(trial: Trial) -> list[Frame]:
    """Return the last third of a trial's frames, by which time a key press has had its effect."""
    return trial.frames[-max(len(trial.frames) // 3, 2) :]


@dataclass
class Screen:
    """One screen of a game, such as a menu or the gameplay, reached by the presses and waits in `start`.

    Its methods play short test games to find what each input does there.
    """

    trials: Trials
    start: tuple[str, ...]
    launch: str = ""  # the last of those steps, if it is made in play, as to serve a ball
    _tried: dict[str, Trial] = field(default_factory=dict)
    _names: list[str] = field(default_factory=list)  # of all its variables

    def play(self, inputs: Inputs, seed: int = 0) -> Trial:
        """Play and return a test game on this screen. The result's `inspected` has the final variables."""
        return self.trials.play(inputs, seed, start=self.start, inspect=self._variables)

    def _variables(self, run: Run) -> dict[str, float]:
        self._names = self._names or list(iter(run.frame.variables))
        values = zip(self._names, read_numbers(run.frame, self._names), strict=True)
        return {name: value for name, value in values if not math.isnan(value)}

    def trial(self, press: str) -> Trial:
        """Return a short test game in which the key or click `press` is held and then released."""
        if press not in self._tried:
            self._tried[press] = self.play(holding((press, HOLD_SECONDS), (keys.NOTHING, HOLD_SECONDS)))
        return self._tried[press]

    @cached_property
    def idle(self) -> Trial:
        """A short test game with nothing pressed, as the baseline for comparing inputs."""
        return self.trial(keys.NOTHING)

    @cached_property
    def shown(self) -> Frame:
        """The early frame with the most things drawn, since some games draw only when something changes."""
        frames = self.idle.frames[1:6] or self.idle.frames
        fullest = max(frames, key=lambda frame: len(frame.things))
        return fullest if fullest.things else self.idle.frames[0]

    @cached_property
    def prompts(self) -> frozenset[str]:
        """The texts on this screen that ask for a press, such as "Press any key"."""
        return frozenset(filter(words.is_prompt, words_in(self.idle.frames[1:])))

    @cached_property
    def keys_to_try(self) -> list[str]:
        """The keys that the source mentions, plus the arrows, WASD, etc. if pressing those has any effect."""
        mentioned = self.trials.keys_to_try()
        others = [key for key in USUAL_KEYS if key not in mentioned]
        if not others:
            return mentioned
        tapped = self.play(holding(*((key, 0) for key in others), (keys.NOTHING, HOLD_SECONDS)))
        is_unchanged = tapped.pictures[: len(self.idle.frames)] == self.idle.pictures[: len(tapped.frames)]
        if is_unchanged and not tapped.error:
            return mentioned
        return list(dict.fromkeys([*USUAL_KEYS, *mentioned]))

    @cached_property
    def dead_key(self) -> str:
        """The baseline to compare presses with: no key, or an unused key if the game reacts to any key."""
        unused = next((key for key in "ujy987" if key not in self.trials.keys_to_try()), keys.NOTHING)
        notices = len(self.keys_to_try) > len(self.trials.keys_to_try()) and self.shows_difference(
            self.trial(unused), self.idle
        )
        return unused if notices else keys.NOTHING

    def changes(self, press: str) -> bool:
        """Return whether a press changes what is shown, or what the variables end up as."""
        trial, baseline = self.trial(press), self.trial(self.dead_key)
        return self.shows_difference(trial, baseline) or bool(self.changed_variables(trial, baseline))

    def shows_difference(self, trial: Trial, baseline: Trial) -> bool:
        """Return whether two trials look different before play seems to stop in `baseline`."""
        count = self.frames_of_play(baseline)
        return trial.pictures[:count] != baseline.pictures[:count]

    def changed_variables(self, trial: Trial, baseline: Trial) -> list[str]:
        """Return the variables that end up different in two trials, if both stayed on this screen."""
        if any(
            self.frames_of_play(each) < len(each.frames) or each.is_finished for each in (trial, baseline)
        ):
            return []
        changed = (
            name for name, value in trial.inspected.items() if baseline.inspected.get(name, value) != value
        )
        return [name for name in changed if not _IS_INPUT(name)]

    @cached_property
    def acting(self) -> list[str]:
        """The keys that change something here without leaving this screen."""
        return [key for key in self.keys_to_try if self.changes(key) and not self.is_left(self.trial(key))]

    @cached_property
    def responds(self) -> bool:
        """Whether a key, or a click at an arbitrary point, changes something without leaving this screen."""
        if self.acting or not self.trials.code.reads_buttons:
            return bool(self.acting)
        place = mouse_at(self.trials.rules.size, 2, 3)
        click = self.trial(place.replace("mouse", "click"))
        return self.shows_difference(click, self.trial(place)) and not self.is_left(click)

    @cached_property
    def clicks(self) -> list[str]:
        """Clicks on what may be this screen's buttons, the likeliest first."""
        return menus.clicks(self.shown) if self.trials.code.reads_mouse and self.idle.frames else []

    @cached_property
    def core(self) -> frozenset[str]:
        """The blocks of code that run in every one of this screen's first frames, with nothing pressed."""
        first = self.idle.frames[1]
        frames = [
            frame.blocks for frame in self.idle.frames[1:] if frame.now <= first.now + 1000 * _CORE_SECONDS
        ]
        return self.trials.common_part(first.blocks, frames)

    def frames_of_play(self, trial: Trial) -> int:
        """Estimate how many frames pass before gameplay halts, for use until the game's endings are known."""
        usual, missing = words_in(trial.frames[:2]), 0
        most = _LEFT_SHARE * self.trials.size_of(self.core)
        for at, frame in enumerate(trial.frames):
            missing = missing + 1 if self.trials.size_of(self.core - frame.blocks) > most else 0
            if missing == _LEFT_FRAMES or words.outcomes(frame.texts, usual):
                return at + 1 - missing
        return len(trial.frames)

    def is_left(self, trial: Trial) -> bool:
        """Return whether a trial's input led away from this screen, compared with pressing nothing."""
        idle = self.idle
        if trial.is_finished:
            return not idle.is_finished or len(trial.frames) < len(idle.frames) // 2
        usual = self.core & steady_blocks(settled(idle))
        stopped = usual - all_blocks(settled(trial))
        return bool(usual) and self.trials.size_of(stopped) >= CHANGED_SHARE * self.trials.size_of(usual)
