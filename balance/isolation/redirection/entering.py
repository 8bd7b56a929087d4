"""Setting a child process up to run in its own private copy of the user's files."""

import multiprocessing
import os
import site
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from balance import places
from balance.isolation.linux import landlock
from balance.isolation.redirection import access, finder, programs, redirect
from balance.usercode import scopes
from balance.workspace import Workspace, current
from balance.workspace.copy import Copy


def enter_copy(workspace: Workspace, output: str | None) -> None:
    """Make a private copy of the user's files, and permanently redirect this process's file access to it.

    After this, only balance's own code can write to the user's disk, and only in the folder `output`.
    """
    origin, cache = workspace.origin, places.cache_folder().resolve()
    copy = current.copy = Copy(workspace)
    # Pin what would otherwise be looked for in the copy's home folder.
    os.environ |= {"BALANCE_CACHE": str(cache), "PYTHONUSERBASE": site.getuserbase()}
    os.environ.setdefault("XAUTHORITY", os.path.join(origin.own_folders["HOME"], ".Xauthority"))
    places.library_folders()
    os.environ |= {name: copy.locate(folder) for name, folder in origin.own_folders.items()}
    os.environ |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), copy.temporary)
    tempfile.tempdir = None
    multiprocessing.current_process()._config["tempdir"] = copy.lasting  # type: ignore[attr-defined]
    os.chdir(copy.mirror(origin.cwd))
    os.environ["PWD"] = os.getcwd()
    sys.path += [entry for entry in origin.search_path if entry not in sys.path]
    if output:
        Path(output).mkdir(parents=True, exist_ok=True)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_parent=copy.note_fork)
    _keep_caching_bytecode()
    landlock.confine([str(cache), "/dev", "/proc", *filter(None, [output])])
    finder.install(access.open_gate(copy, output))
    redirect.install()
    programs.install()
    scopes.follow_imports()


def _keep_caching_bytecode() -> None:
    """Exempt libraries' .pyc files from the ban on writes, or every child process would recompile them."""
    set_data = SourceFileLoader.set_data

    def for_libraries(loader: SourceFileLoader, path: str, data: bytes, **options: Any) -> None:
        if not places.is_users(path):
            landlock.unconfined(lambda: set_data(loader, path, data, **options))

    SourceFileLoader.set_data = for_libraries  # type: ignore[method-assign, assignment]
