"""Playing a script frame by frame on the host, with nothing guessed."""

import textwrap
from pathlib import Path
from types import SimpleNamespace

import pygame

from balance.isolation import child
from balance.kinds.pygame import spec


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))


def paint(name, size=(20, 10), colour="red"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    picture = pygame.Surface(size)
    picture.fill(colour)
    pygame.image.save(picture, name)


def play(workspace, reference, inputs, reads=(), draws=False):
    """Plays a frame for each input: a key, "", or "click" and a position or a text on the screen.

    Returns the last frame and the variables in `reads`, after checking that a second run gives the same.
    """

    def twice(script):
        from contextlib import closing

        from balance.hosts.frame import Input
        from balance.hosts.protocol import Launch
        from balance.kinds.pygame.host import PygameHost

        host = PygameHost(script).in_copy()
        code = host.code()
        child.allow(30)

        def held(given, frame):
            if isinstance(given, str):
                return Input(frozenset(given.split()))
            key, place = given
            if isinstance(place, str):
                x, y, width, height = next(text[1:] for text in frame.texts if text[0] == place)
                place = int(x + width / 2), int(y + height / 2)
            return Input(frozenset(key.split()), place)

        def once():
            with closing(host.start(Launch(0, draws=draws))) as run, run:
                for given in inputs:
                    if (frame := run.step(held(given, run.frame))).is_finished:
                        break
                    list(frame.things)
                code.note(run)
                return SimpleNamespace(
                    **frame._asdict() | {"things": list(frame.things), "variables": list(frame.variables)},
                    strings=frame.strings,
                    values=[frame.variables[path] for path in reads],
                    keys=code.keys(),
                    reads_buttons=code.reads_buttons,
                    picture=run.thumbnail(8).tolist() if draws else None,
                )

        return once(), once()

    first, second = child.call(workspace, twice, spec.read(reference, None))
    assert first == second
    return first
