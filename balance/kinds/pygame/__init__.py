"""A pygame script, played as its author wrote it. docs/pygame.md says how."""

from pathlib import Path

from balance.game.protocol import Game
from balance.kinds import InitResult, Kind
from balance.kinds.pygame import spec


def _load(reference: str, score: str | None) -> Game:
    from balance.kinds.pygame import load

    return load.load(spec.read(reference, score))


def _init(reference: str, out: Path | None) -> InitResult:
    from balance.kinds.pygame import init

    return init.init(spec.read(reference, None), out)


KIND = Kind(_load, recognises=spec.recognises, syntax="a pygame script such as game.py", init=_init)
