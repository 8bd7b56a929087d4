"""Noting the files that a game reads."""

import subprocess
import sys


def test_the_hook_that_notes_opened_files_imports_nothing():
    """An import opens files, and so calls the hook again. On Python 3.13 that kills the game's process."""
    script = (
        "import sys; from balance.isolation import files_read\n"
        "hooks = []; sys.addaudithook = hooks.append; files_read.start_recording()\n"
        "before = set(sys.modules); hooks[0]('open', ('a', 'r', 0))\n"
        "print(set(sys.modules) - before, len(files_read.PROCESS.reads.digests))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set() 1"
