"""Pictures of brief random play that show what was understood of a game: a clip, and how an episode goes."""

import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from balance import usercode
from balance.hosts.frame import NO_INPUT, Text
from balance.hosts.protocol import Host, Launch
from balance.hosts.text_numbers import NOT_THE_SCORE, numbers_in
from balance.understanding.rules import SECONDS, Rules
from balance.understanding.words import without_numbers
from balance.unedited import view_picture
from balance.unedited.env import UneditedEnv
from balance.unedited.game import UneditedGame
from balance.unedited.view import LISTED, View
from balance.unedited.view_picture import Legend

_SIDE, _BAND = 560, 26  # pixels: the longer side of a picture, and the height of the line under a clip
_CLIP_SECONDS, _PICTURE_SECONDS = 7.0, 0.125
_SEEDS = 3  # short episodes follow each other in the clip
_MOST_FRAMES = 3000  # of an episode that is played for its last frame
_OPENING_FRAMES = 30
_HOLDS = 4  # steps that a random action lasts on average, or the player would only tremble
_SHOWN_SHARE = 0.8  # of steps in which a text must hold the score, to be marked as it
_SCORE_COLOUR = "#ff4fd8"
_FONT = ImageFont.load_default(15)


class Still(NamedTuple):
    """One frame of an episode as a WebP image, with the score and the time then."""

    image: bytes
    score: float
    seconds: float


@dataclass
class Pictures:
    """What could be shown of a game. `problem` says why any picture is missing."""

    opening: bytes | None = None  # WebP of the game's first screen; only if no episode could be played
    clip: bytes | None = None  # animated WebP
    legend: Legend = field(default_factory=list)  # of the clip's marks
    first: Still | None = None
    last: Still | None = None
    ending: str = ""  # "won", "ended", or empty if the episode was still going at `last`
    sight: bytes | None = None  # PNG of the game beside what an agent sees of it
    problem: str = ""


class _Moment(NamedTuple):
    image: Image.Image
    scale: float  # of the image to the window
    sight: View | np.ndarray  # what the agent saw: things, or pixels
    texts: Sequence[Text]
    score: float
    seconds: float

    @property
    def busyness(self) -> tuple[int, int]:
        counts = self.sight.counts[:, LISTED].tolist() if isinstance(self.sight, View) else []
        return sum(map(bool, counts)), sum(counts)

    def still(self) -> Still:
        return Still(_webp([self.image]), self.score, self.seconds)


@dataclass
class _Footage:
    """What is gathered in random play."""

    stride: int  # steps from one moment of the clip to the next
    wanted: int  # moments
    moments: list[_Moment] = field(default_factory=list)
    readings: list[tuple[Sequence[Text], float]] = field(default_factory=list)  # each step's texts and score
    pictures: Pictures = field(default_factory=Pictures)

    def add_episode(self, env: UneditedEnv, seed: int, most_steps: int) -> None:
        """Play an episode for as long as the clip needs it. The first is played on, for its last frame."""
        draws, is_first = np.random.default_rng(seed), self.pictures.first is None
        observation, action, is_over = env.reset(seed=seed)[0], 0, False
        session = env.session
        assert session is not None

        def now() -> _Moment:
            pixels = env.render()
            image, sight = _shrunk(pixels), observation if env.rules.pixels else env.view.copy()
            texts = tuple(session.run.frame.texts)
            return _Moment(image, image.width / pixels.shape[1], sight, texts, session.score, session.seconds)

        if is_first:
            self.pictures.first = now().still()
        for step in range(most_steps):
            self.readings.append((tuple(session.run.frame.texts), session.score))
            if len(self.moments) < self.wanted and step % self.stride == 0:
                self.moments.append(now())
            if step == 0 or draws.integers(_HOLDS) == 0:
                action = int(draws.integers(len(env.rules.actions)))
            observation, _, is_over, _, _ = env.step(action)
            if is_over or (len(self.moments) == self.wanted and not is_first):
                break
        if is_first:
            self.pictures.last = now().still()
            self.pictures.ending = "" if not is_over else "won" if session.has_won else "ended"


def of_play(game: UneditedGame) -> Pictures:
    """Play a game at random and return its pictures. Call it in the game's own process."""
    rules = game.rules.model_copy(update={"shop": None})  # random purchases would show no presses
    game = replace(game, rules=rules, step_seconds=rules.frames_per_step * rules.frame_seconds)
    stride = max(round(_PICTURE_SECONDS / game.step_seconds), 1)
    footage = _Footage(stride, math.ceil(_CLIP_SECONDS / (stride * game.step_seconds)))
    pictures, moments = footage.pictures, footage.moments
    most_steps = min(math.ceil(_MOST_FRAMES / rules.frames_per_step), game.max_steps)
    try:
        with game.make({}, render=True) as env:
            for seed in range(_SEEDS):
                if len(moments) < footage.wanted:
                    footage.add_episode(env, seed, most_steps)
    except usercode.FAILURES as error:
        pictures.problem = f"Random play failed with {usercode.explain(error)}."
    if not moments:
        return Pictures(opening(game.host), problem=pictures.problem)
    label = _score_label(rules, footage.readings)
    marked = [_marked(rules, moment, label) for moment in moments]
    pictures.clip = _webp(marked, round(1000 * stride * game.step_seconds))
    views = [moment.sight for moment in moments if isinstance(moment.sight, View)]
    pictures.legend = view_picture.legend(rules, views) if views else []
    if label is not None:
        pictures.legend.append(("the score", _SCORE_COLOUR))
    busiest = max(reversed(moments), key=lambda moment: moment.busyness)
    pictures.sight = view_picture.png(rules, busiest.image, busiest.sight)
    return pictures


def opening(given: Host) -> bytes | None:
    """Return a WebP of a game's first screen, or None if it shows none. Call it in the game's own process."""
    host, image = given.in_copy(), None
    with (
        suppress(*usercode.FAILURES),  # which the caller has met already, and reports
        closing(host.start(Launch(0, folder=host.find_folder(), draws=True))) as run,
        run,
    ):
        for _ in range(_OPENING_FRAMES):
            if run.step(NO_INPUT).size != (0, 0):
                image = run.picture()
            if run.frame.is_finished:
                break
    return None if image is None else _webp([_shrunk(np.asarray(image))])


def _shrunk(pixels: np.ndarray) -> Image.Image:
    image = Image.fromarray(pixels)
    image.thumbnail((_SIDE, _SIDE), Image.Resampling.BOX)
    return image


def _score_label(rules: Rules, readings: Sequence[tuple[Sequence[Text], float]]) -> str | None:
    """Return the words of the one text that shows the score, without its number; None if that is unclear."""
    if rules.score == SECONDS:
        return None
    shown = ({without_numbers(text[0]) for text in _showing_score(*reading)} for reading in readings)
    counts = Counter(itertools.chain.from_iterable(shown))
    labels = [label for label, count in counts.items() if count >= _SHOWN_SHARE * len(readings)]
    labels = [label for label in labels if not re.search(NOT_THE_SCORE, label, re.IGNORECASE)]
    if len(labels) > 1 or len({score for _, score in readings}) == 1:  # equal by chance, perhaps
        named = {"score", *re.findall(r"[a-z]+", rules.score.casefold())}
        labels = [label for label in labels if named & set(re.findall(r"[a-z]+", label.casefold()))]
    return labels[0] if len(labels) == 1 else None


def _showing_score(texts: Sequence[Text], score: float) -> list[Text]:
    return [text for text in texts if any(abs(n - score) < 1 for n in numbers_in(text[0]))]


def _marked(rules: Rules, moment: _Moment, score_label: str | None) -> Image.Image:
    """Return a moment's picture with the player, things and score boxed, over a line of what was read."""
    width, height = moment.image.size
    image = Image.new("RGB", (width, height + _BAND))
    image.paste(moment.image)
    pen = ImageDraw.Draw(image)

    def box(x: float, y: float, half_width: float, half_height: float, colour: str) -> None:
        x, y, w, h = (moment.scale * number for number in (x, y, half_width, half_height))
        for margin, shade, line in ((5, "black", 4), (4, colour, 2)):  # the edge shows on any background
            pen.rectangle((x - w - margin, y - h - margin, x + w + margin, y + h + margin), None, shade, line)

    if isinstance(moment.sight, View):
        for _, colour, things in view_picture.in_sight(rules, moment.sight):
            for thing in things:
                box(*thing[:4].tolist(), colour)  # type: ignore[call-arg]
    for string, x, y, w, h in _showing_score(moment.texts, moment.score):
        if without_numbers(string) == score_label:
            box(x + w / 2, y + h / 2, w / 2, h / 2, _SCORE_COLOUR)
    pen.rectangle((0, height, width, height + _BAND), "#141a2e")
    pen.text((8, height + 4), f"score {moment.score:g}", _SCORE_COLOUR, _FONT)
    pen.text((width - 8, height + 4), f"{moment.seconds:.1f} s", "white", _FONT, anchor="ra")
    return image


def _webp(images: Sequence[Image.Image], milliseconds: int = 0) -> bytes:
    """Return one image, or an animation that shows each for `milliseconds`, at the first one's size."""
    first, content = images[0], io.BytesIO()
    rest = [image.resize(first.size) for image in images[1:]]
    first.save(
        content, "WEBP", save_all=True, append_images=rest, duration=milliseconds, quality=75, method=0
    )
    return content.getvalue()
