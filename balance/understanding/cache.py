"""Caching on disk what was guessed about a game, until any file that the game read changes."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from balance import files
from balance.errors import RunError
from balance.hosts.protocol import Host
from balance.places import cache_folder
from balance.understanding.rules import Guesses
from balance.workspace import current, outside, uses

_NOT_GUESSED_FROM = {"title", "score_unit", "win_score", "max_steps", "timeout", "scripted"}
_NOT_GUESSED_FROM |= {"params", "presets"}


@cache
def _our_code() -> str:
    package = Path(__file__).parents[1]
    paths = sorted([*(package / "hosts").rglob("*.py"), *(package / "understanding").rglob("*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def guesses_for(host: Host) -> Guesses:
    """Return a game's guessed controls, score and ending, from the disk cache or else by playing it.

    Call it in a fresh private copy of the game's folder.
    """
    workspace, project = current.required().workspace, host.project
    spec = project.spec.model_dump(exclude=_NOT_GUESSED_FROM)
    facts = [_our_code(), host.version, str(outside(project.root)), project.entry, project.score, spec]
    path = cache_folder() / "guesses" / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):  # there are none, or they are damaged
        kept = json.loads(path.read_bytes())
        if workspace.holds(were_read := uses.from_json(kept["reads"])):
            guesses = Guesses.model_validate(kept["guesses"])
            workspace.note(were_read)
            return guesses
    from balance.understanding.guess import guess

    as_json = guess(host).model_dump(mode="json")
    with suppress(RunError):  # they will be guessed again
        current.required().reset(everything=True)  # which finds what compiled code has read
        were_read = {read: workspace.answer(read[1]) for read in workspace.reads}
        files.write(path, json.dumps({"reads": uses.to_json(were_read), "guesses": as_json}))
    return Guesses.model_validate(as_json)  # as they will be read next time, so that the fingerprint stays
