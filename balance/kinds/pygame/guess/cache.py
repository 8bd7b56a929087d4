"""Keeping a script's guesses for as long as all that it read is unchanged."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from balance import files
from balance.errors import RunError
from balance.isolation import files_read
from balance.isolation.stand_ins import pygame
from balance.kinds.pygame.guess.guesses import Guesses
from balance.kinds.pygame.spec import Script
from balance.places import cache_folder
from balance.usercode import reads

_NOT_GUESSED_FROM = {
    "title",
    "score_unit",
    "win_score",
    "max_steps",
    "timeout",
    "scripted",
    "params",
    "presets",
}


@cache
def _our_code() -> str:
    package = Path(__file__).parents[3]
    paths = sorted([*(package / "kinds" / "pygame").rglob("*.py"), package / "isolation" / "stand_ins.py"])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def guesses_for(script: Script) -> Guesses:
    """Return the script's guesses, from the cache if they are there.

    Call it in a new child process: the files that guessing read then count as read by that process.
    """
    spec = script.spec.model_dump(exclude=_NOT_GUESSED_FROM)
    facts = [_our_code(), pygame.__version__, str(script.path), script.package, script.score, spec]
    path = cache_folder() / "guesses" / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):  # there are none, or they are damaged
        kept = json.loads(path.read_bytes())
        were_read = reads.Reads.from_json(kept["reads"])
        if all(reads.digest(use) == answer for use, answer in were_read.digests.items()):
            guesses = Guesses.model_validate(kept["guesses"])
            files_read.PROCESS.reads.update(were_read)
            return guesses
    from balance.kinds.pygame.guess.guess import guess

    as_json = guess(script).model_dump(mode="json")
    with suppress(RunError):  # they will be guessed again
        were_read = files_read.PROCESS.checked()
        files.write(path, json.dumps({"reads": were_read.to_json(), "guesses": as_json}))
    return Guesses.model_validate(as_json)  # as they will be read next time, so that the fingerprint stays
