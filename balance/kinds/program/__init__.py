"""A program in any language, which reads and writes JSON lines. docs/programs.md has the protocol."""

from balance.game.protocol import Game
from balance.kinds import Kind
from balance.kinds.program import init, spec


def _load(reference: str, score: str | None) -> Game:
    from balance.kinds.program import load

    init.require_spec(reference)
    return load.load(spec.read(reference, score))


KIND = Kind(
    _load,
    recognises=lambda reference: spec.recognises(reference) or init.language_of(reference) is not None,
    syntax="a program in javascript, lua or csharp",
    init=init.init,
)
