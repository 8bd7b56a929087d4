"""One screen of a game, such as its title or its gameplay, and what each key or click does there."""

import re
from dataclasses import dataclass
from functools import cached_property

from balance.hosts import keys
from balance.hosts.frame import Frame
from balance.understanding.inputs import holding, mouse_at
from balance.understanding.rules import PROMPT, without_numbers
from balance.understanding.trials import Trial, Trials, all_blocks, steady_blocks

HOLD_SECONDS = 0.4
CHANGED_SHARE = 0.25  # of a screen's statements; if this many stop running, it is another screen
SAME_SHARE = 0.9  # of a screen's statements; this many are as good as all
# Words on buttons that lead away from play.
_LEAVING_WORDS = re.compile(r"quit|exit|option|setting|credit|help|about|score", re.IGNORECASE)
# Keys that are pressed only if a prompt names them.
_SPECIAL_KEY = re.compile(r"\b(?:F\d+|TAB|Tab)\b")
_MOST_CLICKS, _MOST_TEXTS_CLICKED = 6, 3
_LONGEST_SPLASH_SECONDS = 12.0


def words_in(frames: list[Frame]) -> frozenset[str]:
    """Return the texts that these frames show, without their numbers."""
    return frozenset(without_numbers(string) for frame in frames for string in frame.strings) - {""}


def settled(trial: Trial) -> list[Frame]:
    """Return the last third of a test run's frames, by which time a key press has had its effect."""
    return trial.frames[-max(len(trial.frames) // 3, 2) :]


@dataclass
class Screen:
    """The screen of a game that the keys and clicks in `start` lead to, and what each input does there."""

    trials: Trials
    start: tuple[str, ...]

    def trial(self, press: str) -> Trial:
        """Record a short test run on this screen in which a key or click is held and then released."""
        inputs = holding((press, HOLD_SECONDS), (keys.NOTHING, HOLD_SECONDS))
        return self.trials.play(inputs, start=self.start)

    @cached_property
    def idle(self) -> Trial:
        """A short recording of this screen with nothing pressed, as the baseline for comparing inputs."""
        return self.trial(keys.NOTHING)

    @cached_property
    def long_idle(self) -> Trial:
        """A recording of this screen with nothing pressed, long enough to outlast a splash screen."""
        return self.trials.play(holding((keys.NOTHING, _LONGEST_SPLASH_SECONDS)), start=self.start)

    @cached_property
    def blocks(self) -> frozenset[str]:
        """The names of the game's code blocks that run on this screen when nothing is pressed."""
        return all_blocks(self.idle.frames[1 : max(len(self.idle.frames) // 2, 2)])

    @cached_property
    def size(self) -> int:
        """How many statements run on this screen, as a measure of how much happens there."""
        return self.trials.size_of(self.blocks)

    @cached_property
    def first_strings(self) -> list[str]:
        """The texts in this screen's second frame, since its first may still show the previous screen."""
        return self.idle.frames[1].strings if len(self.idle.frames) > 1 else []

    @cached_property
    def prompts(self) -> frozenset[str]:
        """The texts on this screen that ask for a press, such as "Press any key"."""
        return frozenset(filter(PROMPT.search, words_in(self.idle.frames[1:])))

    @cached_property
    def special_keys(self) -> list[str]:
        """The function keys and Tab, if this screen's prompts name them, as in "F2 to start"."""
        prompts = filter(PROMPT.search, self.first_strings)
        words = (word.casefold() for prompt in prompts for word in _SPECIAL_KEY.findall(prompt))
        return [word for word in words if word in self.trials.host.key_names]

    @cached_property
    def clicks(self) -> list[str]:
        """Clicks on what may be this screen's buttons, the likeliest first."""
        if not (self.trials.code.reads_mouse and self.idle.frames):
            return []
        width, height = self.trials.rules.size
        frame = self.idle.frames[min(1, len(self.idle.frames) - 1)]
        prompts_first = sorted(frame.texts, key=lambda text: not PROMPT.search(text[0]))
        texts = [
            (x + w / 2, y + h / 2) for text, x, y, w, h in prompts_first if not _LEAVING_WORDS.search(text)
        ]
        largest_first = sorted(frame.things, key=lambda thing: -thing.area)
        things = [thing.centre for thing in largest_first if thing.colour and thing.area < width * height / 4]
        places = [*texts[:_MOST_TEXTS_CLICKED], (width / 2, height / 2), *things]
        inside = (f"click {x:.0f} {y:.0f}" for x, y in places if 0 <= x < width and 0 <= y < height)
        return list(dict.fromkeys(inside))[:_MOST_CLICKS]

    @cached_property
    def pressed(self) -> dict[str, Trial]:
        """A short recording for each key, click or mouse move that changes what this screen shows."""
        size = self.trials.rules.size
        presses = [*self.trials.keys_to_try(), *self.special_keys, "space", "return", *self.clicks]
        if self.clicks:
            presses += [mouse_at(size, 1, 1), mouse_at(size, 4, 4)]
        trials = {press: self.trial(press) for press in dict.fromkeys(presses)}
        return {press: trial for press, trial in trials.items() if trial.pictures != self.idle.pictures}

    @cached_property
    def acting(self) -> list[str]:
        """The keys, clicks and mouse moves that change what is shown without leaving this screen."""
        return [press for press, trial in self.pressed.items() if not self.is_left(trial)]

    def pictures_with(self, press: str) -> list[object]:
        """Return what each frame shows when a key or click is tried here, for comparing with other inputs."""
        return self.pressed.get(press, self.idle).pictures

    def is_left(self, trial: Trial) -> bool:
        """Return whether a test run's input led away from this screen, compared with pressing nothing."""
        idle = self.idle
        if trial.is_finished:
            return not idle.is_finished or len(trial.frames) < len(idle.frames) // 2
        usual = steady_blocks(idle.frames[1 : max(len(idle.frames) // 3, 2)])
        stopped = (usual & steady_blocks(settled(idle))) - all_blocks(settled(trial))
        if usual and self.trials.size_of(stopped) >= CHANGED_SHARE * self.trials.size_of(usual):
            return True
        lasting_prompts = self.prompts & words_in(settled(idle))
        return bool(lasting_prompts - words_in(trial.frames[len(trial.frames) // 2 :]))

    def is_like(self, other: "Screen") -> bool:
        """Return whether `other` is this same screen, reached by other presses."""
        shared = self.trials.size_of(self.blocks & other.blocks)
        has_same_code = shared >= SAME_SHARE * max(self.size, other.size)
        return has_same_code and words_in(self.idle.frames) == words_in(other.idle.frames)
