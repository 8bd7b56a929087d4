"""What the shell offers for each flag's value."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import click
from click.shell_completion import CompletionItem

from balance import builtin
from balance.errors import InputError

Offer = Callable[[click.Context], Iterable[str]]
_ALGORITHMS = ("ppo", "a2c", "trpo", "rppo", "dqn")


def _games(_: click.Context) -> Iterable[str]:
    from balance.envs import hosted

    return (*builtin.names(), *hosted.names())


def _parameters(context: click.Context) -> Iterable[str]:
    """Of a built-in game only: a user's would have to be run."""
    with suppress(InputError):
        return [param.name for param in builtin.load(context.params.get("game") or "").params]
    return ()


def _words(*words: str) -> Offer:
    return lambda _: words


_OFFERS: dict[str, Offer] = {
    "--game": _games,
    "game": _games,
    "--param": _parameters,
    "--set": _parameters,
    "--algo": _words(*_ALGORITHMS),
    "--agent": _words(*_ALGORITHMS, "random", "scripted"),
    "--opponent": _words(*_ALGORITHMS, "random", "scripted"),
    "--player": _words("perfect", "expert", "casual", "novice"),
    "--actions": _words("deterministic", "sampled"),
    "--format": _words("round-robin", "double-elimination", "challenge"),
}


class _Text(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        """Known words that fit, or else files."""
        words = _OFFERS.get(param.opts[0], _words())(ctx)
        fitting = [CompletionItem(word) for word in words if word.startswith(incomplete)]
        return fitting or [CompletionItem(incomplete, type="file")]


def teach(command: click.Command) -> click.Command:
    for param in command.params:
        if param.type is click.STRING:
            param.type = _Text()
    return command
