"""The `balance` command, and the one place where errors become messages and exit codes."""

import io
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

import click

from balance.cli import (
    calibrate,
    check,
    clean,
    completion,
    curriculum,
    diff,
    games,
    levels,
    play,
    report,
    review,
    solve,
    study,
    sweep,
    tournament,
    train,
    tune,
    watch,
)
from balance.errors import BalanceError, InputError, shorten
from balance.version import __version__

BAD_INPUT, FAILED, INTERRUPTED, TERMINATED = 2, 3, 130, 143


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="balance")
@click.option("--debug", is_flag=True, expose_value=False, help="Show a traceback if something fails.")
def cli() -> None:
    """How hard is your game, for whom, and which values should ship?

    \b
    Start with:
      balance sweep --game flappy --param gap 50:400:25
    """


for _module in (
    games,
    train,
    sweep,
    report,
    review,
    solve,
    calibrate,
    diff,
    check,
    tune,
    levels,
    curriculum,
    tournament,
    play,
    watch,
    study,
    clean,
):
    cli.add_command(completion.teach(_module.command))


class _Terminated(KeyboardInterrupt):
    pass


def _terminate(*_: Any) -> NoReturn:
    raise _Terminated


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Windows pipes default to a code page
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    signal.signal(signal.SIGTERM, _terminate)
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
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
        return _fail(f"Error: {error.format_message()} See `{command} --help`.", BAD_INPUT)
    except click.Abort as error:
        code = TERMINATED if isinstance(error.__cause__, _Terminated) else INTERRUPTED
        return _fail("Stopped. Finished work is kept.", code)
    except Exception as error:
        if "--debug" in arguments:
            traceback.print_exc()
        if isinstance(error, BalanceError):
            return _fail(f"Error: {error}", BAD_INPUT if isinstance(error, InputError) else FAILED)
        return _fail(f"Error: {shorten(repr(error), 300)}. Run again with --debug to see where.", FAILED)


def _fail(message: str, code: int) -> int:
    click.echo(" ".join(message.splitlines()), err=True)
    return code
