"""Following a game from one of its scripts into another, as when a menu starts `python level.py`.

The other script is run in the same playthrough, to its end, and the first then goes on.
"""

import builtins
import importlib.util
import os
import runpy
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

from balance import usercode
from balance.kinds.pygame.runtime import assets
from balance.kinds.pygame.runtime.modules import Modules
from balance.kinds.pygame.runtime.threads import ProcessExit
from balance.workspace import current
from balance.workspace.watching import unwatched

ROUTED = ("os.system", "os.execv", "os.execve")
_STARTERS = ("run", "call", "check_call", "check_output", "Popen")
_RUNNERS = ("py", "start", "pgzrun", "cmd")  # how the name of a program that runs a script may begin


def _own_script(file: Any, folder: Any = None) -> str | None:
    """Return the path of one of the game's Python files; None for any other name."""
    name = os.fsdecode(file).strip("\"'")
    if not name.lower().endswith((".py", ".pyw")):
        return None
    asset = assets.find(Path(folder or "", name))
    return asset.path if asset and usercode.is_users(asset.path) else None


def _script_in(command: Any, folder: Any = None) -> list[str] | None:
    """Return the script and its arguments, if a command runs one of the game's own with Python."""
    if isinstance(command, str | bytes | os.PathLike):
        try:
            command = shlex.split(os.fsdecode(command), posix=False)  # which keeps backslashes
        except ValueError:  # an odd quote
            return None
    words = [os.fsdecode(word).strip("\"'") for word in command]
    for at, word in enumerate(words):
        is_run = at == 0 or Path(words[0]).name.lower().startswith(_RUNNERS)
        if is_run and (script := _own_script(word, folder)):
            return [script, *words[at + 1 :]]
    return None


def _copy_of(module: ModuleType, **replaced: Any) -> ModuleType:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module), **replaced)
    return copy


class OtherScripts:
    """Stand-ins for `os.system`, `subprocess`, `runpy`, etc. that run the game's other scripts in-process.

    `as_program` calls a function as if it were a new process, and returns the exit status.
    """

    def __init__(self, modules: Modules, as_program: Callable[[Callable[[], None]], int]) -> None:
        self._modules, self._as_program = modules, as_program
        self.table = dict(zip(ROUTED, (self._system, self._replace, self._replace), strict=True))
        self.imports = {"subprocess": self._subprocess, "runpy": self._runpy}

    def _run(self, argv: Sequence[str], folder: Any = None) -> int:
        return self._as_program(partial(self._modules.run_program, argv, folder))

    def _system(self, command: Any) -> int:
        """Stand in for `os.system`: run one of the game's scripts, and ignore other commands, like `cls`."""
        argv = _script_in(command)
        if argv is None or ("pgzrun" in str(command) and argv[0] == self._modules.main_file):
            return 0  # a script that starts Pygame Zero on itself is played when it ends
        return self._run(argv)

    def _replace(self, program: Any, words: Sequence[Any], environment: Any = None) -> NoReturn:
        argv = _script_in([program, *words[1:]])
        raise ProcessExit(self._run(argv) if argv else 0)

    def _subprocess(self) -> ModuleType:
        return _copy_of(subprocess, **{name: partial(self._start, name) for name in _STARTERS})

    def _start(self, name: str, /, args: Any, *more: Any, **options: Any) -> Any:
        if (argv := _script_in(args, options.get("cwd"))) is None:
            return getattr(subprocess, name)(args, *more, **options)
        code, said = self._run(argv, options.get("cwd")), "" if options.get("text") else b""
        done = subprocess.CompletedProcess(args, code, said, said)
        if name.startswith("check") or options.get("check"):
            done.check_returncode()
        if name == "Popen":
            ended = dict.fromkeys(("wait", "poll", "kill", "terminate"), lambda *_, **__: code)
            return SimpleNamespace(**vars(done), **ended, communicate=lambda *_, **__: (said, said))
        return {"run": done, "check_output": said}.get(name, code)

    def _runpy(self) -> ModuleType:
        return _copy_of(runpy, run_path=self._run_path, run_module=self._run_module)

    def _run_path(self, path_name: Any, init_globals: Any = None, run_name: str | None = None) -> Any:
        if (script := _own_script(path_name)) is None:
            return runpy.run_path(path_name, init_globals, run_name)
        return self._modules.run_file(script, run_name or "<run_path>", init_globals or {})

    def _run_module(
        self, mod_name: str, init_globals: Any = None, run_name: str | None = None, alter_sys: bool = False
    ) -> Any:
        found = importlib.util.find_spec(mod_name)
        if found and found.submodule_search_locations:
            found = importlib.util.find_spec(f"{mod_name}.__main__")
        if found is None or (script := _own_script(found.origin or "")) is None:
            return runpy.run_module(mod_name, init_globals, run_name, alter_sys)
        names = {**(init_globals or {}), "__package__": found.parent}
        return self._modules.run_file(script, run_name or found.name, names)

    def exec(self, source: Any, globals: Any = None, locals: Any = None, **options: Any) -> None:
        """Stand in for `exec`. If `source` is one of the game's files, run it with balance's hooks added."""
        caller = sys._getframe(1)
        if globals is None:
            globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
        globals.setdefault("__builtins__", caller.f_builtins)
        file = _file_holding(source)
        builtins.exec(self._modules.code_of(file) if file else source, globals, locals, **options)


def _file_holding(source: Any) -> str | None:
    """Return the path of the game's file that `source`, a code object or a text, came from; else None."""
    if isinstance(source, CodeType):
        return _own_script(source.co_filename) if source.co_name == "<module>" else None
    lines, copy = (
        (source.encode() if isinstance(source, str) else bytes(source)).splitlines(),
        current.required(),
    )
    scripts = (copy.locate(real) for real in sorted(copy.opened) if real.endswith((".py", ".pyw")))
    with unwatched:
        return next((script for script in scripts if Path(script).read_bytes().splitlines() == lines), None)
