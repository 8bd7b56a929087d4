"""Which of the user's files a game has read, so that stored work is reused only while they are unchanged."""

import contextlib
import hashlib
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from balance import usercode

digests: dict[str, str] = {}  # path to its digest when it was first read

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib")
_KERNEL_CACHE = (".nbi", ".nbc")
_LARGEST_HASHED = 200_000_000


def digest(path: str) -> str:
    """A digest of a file's content, or of its size and date if it is very large."""
    try:
        facts = Path(path).stat()
        if facts.st_size > _LARGEST_HASHED or not Path(path).is_file():
            return f"{facts.st_size} {facts.st_mtime_ns}"
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]
    except OSError:
        return "absent"


def start_recording() -> None:
    """Note in `digests` each of the user's files that this process reads from now on."""
    usercode.is_users(__file__)  # its first call imports, which inside the hook would call the hook again
    sys.addaudithook(_audit)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    load = pygame.image.load  # opens its file in C, unseen by the hook

    def load_and_note(file: Any, *arguments: Any) -> pygame.Surface:
        _note(file)
        return load(file, *arguments)

    pygame.image.load = load_and_note  # type: ignore[assignment]


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_CREAT):
        _note(arguments[0])


def _note(file: Any) -> None:
    if not isinstance(file, str | os.PathLike):
        return
    path = os.path.abspath(file)  # noqa: PTH100
    if path.endswith(".pyc"):
        with contextlib.suppress(ValueError):
            path = importlib.util.source_from_cache(path)
    is_ours = path.startswith(_SYSTEM) or path.endswith(_KERNEL_CACHE) or not usercode.is_users(path)
    if path not in digests and not is_ours and not Path(path).is_dir():
        digests[path] = ""  # first, since hashing opens it again
        digests[path] = digest(path)
