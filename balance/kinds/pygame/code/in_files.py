"""The numbers in the settings files that a script reads."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from balance import usercode
from balance.hosts.code import Number
from balance.kinds.pygame.runtime import settings_files
from balance.workspace import current, inside

_MOST_BYTES, _MOST_NUMBERS = 200_000, 300  # of a file; more is a map or an atlas of sprites


def numbers_in_files(opened: set[str], root: Path) -> Iterator[Number]:
    """Yield the numbers of the opened settings files, named by file and keys. Saved games are left out."""
    read = sorted(filter(settings_files.is_settings_file, opened - current.required().saves))
    for path in (inside(Path(name)) for name in read):
        if usercode.is_users(str(path)) and path.is_file() and path.stat().st_size <= _MOST_BYTES:
            with suppress(ValueError, RecursionError):  # it is not what its name says
                yield from itertools.islice(_numbers_in(path, root), _MOST_NUMBERS)


def _numbers_in(path: Path, root: Path) -> Iterator[Number]:
    text, label, position = path.read_text("utf-8-sig"), Path(os.path.relpath(path, root)).as_posix(), 0
    for keys, value in settings_files.numbers_in(text, path.suffix):
        name = re.sub(r"[^\w.]", "_", ".".join([path.stem, *keys]))
        if mention := re.compile(rf"(?<!\w){re.escape(keys[-1])}\W?\s*[:=]").search(text, position):
            position = mention.end()  # the numbers come in the order of the text
        line = text.count("\n", 0, position) + 1
        yield Number(name, value, (settings_files.place_of(label, keys),), label, line, long_name=name)
