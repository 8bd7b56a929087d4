"""Builds each command from its function in `balance.api`, the table of flags, and a function that prints."""

import inspect
from collections.abc import Callable
from typing import Any

import click

from balance import api
from balance.cli import asking, output
from balance.cli.completion import CompletedText
from balance.cli.flags import FLAGS, Flag, Positional
from balance.errors import InputError, OpenQuestions
from balance.version import __version__

_debug = click.option(
    "--debug", is_flag=True, expose_value=False, help="Show a traceback if something fails."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="balance")
@_debug
def cli() -> None:
    """How hard is your game, for whom, and which values should ship?

    \b
    Start with:
      balance sweep --game flappy --param gap 50:400:25
    """


def _without_table(result: Any) -> Any:
    """Return an API result without its "_table" key, which is for terminal output and not for `--json`."""
    return {key: result[key] for key in result if key != "_table"} if isinstance(result, dict) else result


def command(
    to_json: Callable[[Any], Any] | None = _without_table,
    failed: Callable[[Any], bool] = lambda _: False,
    **overrides: str | Flag | Positional,
) -> Callable[[Callable[[Any], None]], click.Command]:
    """Return a decorator that adds a command for the function of the same name in `balance.api`.

    The decorated function prints the result as text, and its docstring is the command's help.

    `to_json(result)` is what `--json` prints; pass None to omit that flag. The command exits with 1 if
    `failed(result)` is true. `overrides` replace the help text or flag declaration of the arguments that they
    name.
    """

    def add(print_text: Callable[[Any], None]) -> click.Command:
        name = print_text.__name__
        arguments = inspect.signature(getattr(api, name)).parameters.values()
        starred = [argument.name for argument in arguments if argument.kind == argument.VAR_POSITIONAL]

        def call_and_print(as_json: bool = False, **values: Any) -> int:
            unnamed = values.pop(starred[0]) if starred else ()
            # What was not typed is left to the function's defaults.
            named = {key: value for key, value in values.items() if value not in (None, ())}
            result = _call(getattr(api, name), unnamed, named, may_ask=not as_json and asking.has_person())
            if as_json and to_json:
                output.print_json(to_json(result))
            else:
                print_text(result)
            return int(bool(failed(result)))

        params = [_parameter(argument, overrides.get(argument.name)) for argument in arguments]
        if to_json:
            params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."))
        return _debug(cli.command(name, params=params, help=print_text.__doc__)(call_and_print))

    return add


def _call(function: Callable[..., Any], unnamed: Any, named: dict[str, Any], may_ask: bool) -> Any:
    """Call a command's function. With `may_ask`, open questions about its game are asked, and it goes on."""
    from balance.cli.terminal import showing_progress

    try:
        with showing_progress():
            return function(*unnamed, **named)
    except OpenQuestions as unsure:
        if not may_ask:
            raise
        spec, goes_on = asking.ask(unsure.game, unsure.questions)
        if spec is None:
            raise
        if named.get("game") == unsure.game:
            named = named | {"game": str(spec)}
        elif not unsure.game.lower().endswith(".toml"):  # another file, such as a sweep's, names the script
            raise InputError(
                f"Name {spec} as the game in place of {unsure.game}, and run this again."
            ) from None
    return _call(function, unnamed, named, may_ask=goes_on)


def typed_value(name: str) -> Any:
    """Return what was typed for an argument of the running command, or None."""
    return click.get_current_context().params[name]


def _parameter(argument: inspect.Parameter, override: str | Flag | Positional | None) -> click.Parameter:
    name, required = argument.name, argument.default is argument.empty
    if isinstance(override, Positional):
        nargs = -1 if override.repeatable else 1
        return click.Argument([name], required, metavar=override.metavar, nargs=nargs, type=CompletedText())
    flag = FLAGS[name]._replace(help=override) if isinstance(override, str) else override or FLAGS[name]
    settings: dict[str, Any] = {"metavar": flag.metavar, "multiple": flag.repeatable, "required": required}
    if not flag.metavar:
        settings |= {"is_flag": True, "default": argument.default}
    else:
        settings["type"] = CompletedText() if flag.type is str else flag.type
        if " " in flag.metavar:
            settings |= {"nargs": 2, "multiple": True, "callback": _pairs_to_dict}
    spelling = FLAGS[name].spelling or f"--{name.replace('_', '-')}"
    return click.Option([spelling, name], help=flag.help, **settings)


def _pairs_to_dict(_: click.Context, option: click.Parameter, pairs: Any) -> dict[str, str] | None:
    flag = option.opts[0]
    values: dict[str, str] = {}
    for name, value in pairs:
        if name.startswith("--") or value.startswith("--") or "=" in name:
            message = f"{flag} takes two words, {option.metavar}, not '{name} {value}'."
            if value.startswith("--"):
                message += f" If that is the value, write ' {value}', with the space."
            raise click.UsageError(message)
        if name in values:
            raise click.UsageError(f"{flag} {name} is given twice. Give it once.")
        values[name] = value
    return values or None
