"""The files that users may upload as bots (.py, .ipynb, .zip), their size limits, and a starter bot."""

import io
import json
import zipfile
import zlib
from pathlib import PurePosixPath

from balance.errors import InputError
from balance.site.options import About

BOT, NOTEBOOK, AGENT = ".py", ".ipynb", ".zip"
MAX_BYTES = {BOT: 1_000_000, NOTEBOOK: 5_000_000, AGENT: 20_000_000}
MAX_REQUEST_BYTES = 2 * max(MAX_BYTES.values())  # so that a file a little too large gets the form's message
MAX_UNPACKED_BYTES, MAX_MEMBERS = 100_000_000, 1000
_NOT_A_ZIP = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)


def text_of(content: bytes) -> str:
    """Return a bot's or a notebook's text."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("This is not UTF-8 text. Save it with the encoding UTF-8.") from None


def members(content: bytes) -> dict[PurePosixPath, bytes]:
    """Return the files in a zip. Their names are never used as paths to write to."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            listed = archive.infolist()
            if len(listed) > MAX_MEMBERS or sum(each.file_size for each in listed) > MAX_UNPACKED_BYTES:
                limit = f"{MAX_MEMBERS:,} files and {MAX_UNPACKED_BYTES // 10**6} MB"
                raise InputError(f"Unpacked, this is over the limit of {limit}. Zip only the agent.")
            if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in listed):
                raise NotImplementedError  # other methods may unpack to any size in one step
            return {
                PurePosixPath(each.filename.replace("\\", "/")): archive.open(each).read(each.file_size)
                for each in listed
            }
    except InputError:
        raise
    except _NOT_A_ZIP:
        raise InputError("This is not a zip file that can be read. Zip the agent's folder again.") from None


def template(about: About) -> str:
    """Return the source of a bot that plays at random, with comments that describe the game."""
    facts = [f"A bot for {about.title}. {about.summary}", "", f"The game {about.spaces}."]
    facts += [f"  observation {line}" for line in about.observation_help]
    facts += [f"  action {number}: {name}" for number, name in enumerate(about.actions[:100])]
    comments = "".join(f"# {' '.join(line.splitlines())}".rstrip() + "\n" for line in facts)
    choice = f"random.randrange({len(about.actions)})" if about.actions else "0"
    return f'''{comments}
import random


def act(observation, action_mask):
    """Return the action to take. Where only some are legal, action_mask says which."""
    if action_mask is not None:
        return random.choice([action for action, is_legal in enumerate(action_mask) if is_legal])
    return {choice}
'''


def notebook_template(about: About) -> str:
    """Return the template bot as the JSON of a Jupyter notebook."""
    note = "Only the cells that are tagged `bot` are run, so the others are free for your experiments."
    code = {"cell_type": "code", "metadata": {"tags": ["bot"]}, "source": template(about)}
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": note},
        {**code, "execution_count": None, "outputs": []},
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)
