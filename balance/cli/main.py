"""The `balance` command, and the one place where errors become messages and exit codes."""

import gc
import io
import os
import signal
import sys
import threading
import traceback
from typing import Any, NoReturn

import click

from balance.cli import (  # noqa: F401 (importing them adds their commands)
    agents,
    catalogue,
    changes,
    contests,
    experiments,
    people,
    reviews,
    sweeps,
    targets,
    windows,
)
from balance.cli.command import cli
from balance.errors import BalanceError, InputError, OpenQuestions, shorten

_BAD_INPUT, _FAILED, _INTERRUPTED, _TERMINATED = 2, 3, 130, 143
_was_terminated = threading.Event()  # an exception could not tell: Ray replaces it with one of its own


def _terminate(*_: Any) -> NoReturn:
    _was_terminated.set()
    raise KeyboardInterrupt


def main() -> NoReturn:
    """Set the process up, execute its command line, and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Windows pipes default to a code page
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    signal.signal(signal.SIGTERM, _terminate)
    gc.set_threshold(20_000)  # by default, a sixth of the time to import libraries goes on collecting
    code = execute(sys.argv[1:])
    # A Ctrl-C that passed through an `exec` of text, as in a dataclass's import, counts as unhandled until
    # the next `exec`. Python would then die of SIGINT, and lose the exit code.
    exec("")
    gc.freeze()  # or Python would search all the libraries for garbage on its way out
    sys.exit(code)


def execute(arguments: list[str]) -> int:
    """Execute a command line and return its exit code. An error becomes one line on stderr."""
    # Click would take --help as the missing value of the option before it.
    if "--help" in arguments:
        arguments = [*[word for word in arguments if word in cli.commands][:1], "--help"]
    try:
        return cli.main(arguments, "balance", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "balance"
        return _fail(f"Error: {error.format_message()} See `{command} --help`.", _BAD_INPUT)
    except click.Abort:
        code = _TERMINATED if _was_terminated.is_set() else _INTERRUPTED
        return _fail("Stopped. Finished work is kept.", code)
    except Exception as error:
        if "--debug" in arguments:
            traceback.print_exc()
        if isinstance(error, OpenQuestions):  # whose lines are there to be copied into a spec
            click.echo(f"Error: {error}", err=True)
            return _BAD_INPUT
        if isinstance(error, BalanceError):
            return _fail(f"Error: {error}", _BAD_INPUT if isinstance(error, InputError) else _FAILED)
        return _fail(f"Error: {shorten(repr(error), 300)}. Run again with --debug to see where.", _FAILED)


def _fail(message: str, code: int) -> int:
    click.echo(" ".join(message.splitlines()), err=True)
    return code
