"""A script that runs beside a local Ray. When its stdin closes, it kills that Ray and deletes its folder.

Its stdin closes when the process that started Ray ends, even if that process is killed. Without this
script, Ray's background processes would then linger for a minute or more.
"""

import contextlib
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import psutil


def _belongs(process: psutil.Process, folder: str) -> bool:
    """Return whether a process belongs to the Ray instance whose files are in `folder`.

    This is judged by its command line or its open log files.
    """
    with contextlib.suppress(psutil.Error):
        command = " ".join(process.cmdline())
        if command.startswith("ray::"):
            return any(folder in file.path for file in process.open_files())
        return folder in command and f"{os.sep}ray{os.sep}" in command
    return False


def _main(folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    was_orderly = bool(sys.stdin.read())
    # A process that is only starting shows neither sign for a moment, so after a kill, look for a while.
    for _ in range(1 if was_orderly else 12):
        for process in psutil.process_iter():
            if process.pid != os.getpid() and _belongs(process, Path(folder).name):
                with contextlib.suppress(psutil.Error):
                    process.kill()
        time.sleep(0 if was_orderly else 0.25)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _main(sys.argv[1])
