"""Writing a person's answers to the open questions about a game into its spec."""

import itertools
import os
from pathlib import Path

from balance import files
from balance.errors import InputError, OpenQuestion
from balance.files import toml_text
from balance.isolation import child
from balance.studies.init import default_spec, host_of, is_spec_of
from balance.unedited import load, questions, spec_text


def spec_for(reference: str) -> Path:
    """Return the spec for answers about a game: the one named, its own if it has one, or else a free name."""
    if reference.lower().endswith(".toml"):
        return Path(reference).expanduser()
    project = host_of(reference).project
    first = default_spec(project)
    paths = itertools.chain([first], (first.with_stem(f"{first.stem}-{n}") for n in itertools.count(2)))
    return next(path for path in paths if not os.path.lexists(path) or is_spec_of(path, project))


@child.closing()
def answer(reference: str, spec: Path, question: OpenQuestion, typed: str) -> list[OpenQuestion]:
    """Write a typed answer in a game's spec, understand the game again, and return what is still open.

    If the game cannot be played with that answer, raises InputError and leaves the spec as it was.
    """
    host = host_of(reference)
    value = questions.parse_answer(question, typed, host.key_names)
    files.require_writable(spec)
    before = files.read_bytes(spec, files.MAX_TEXT_BYTES) if spec.exists() else None
    if before is None:
        files.write(spec, spec_text.bare(host.project, spec.resolve().parent))
    try:
        toml_text.set_key(spec, question["key"], value)
        return questions.listed(load.examine(host_of(spec))[1])
    except InputError:
        if before is None:
            spec.unlink()
        else:
            files.write(spec, before)
        raise
