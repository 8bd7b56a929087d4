"""What the shell offers for each flag's value."""

from contextlib import suppress

from click import Context, Parameter
from click.shell_completion import CompletionItem
from click.types import StringParamType

from balance import builtin
from balance.errors import InputError

_ALGORITHMS = ("auto", "ppo", "a2c", "trpo", "rppo", "dqn")
_FIXED_WORDS = {
    "--algo": _ALGORITHMS,
    "--agent": (*_ALGORITHMS, "random", "scripted", "search", "solver"),
    "--opponent": (*_ALGORITHMS, "random", "scripted", "search"),
    "--player": ("perfect", "expert", "casual", "novice"),
    "--actions": ("auto", "deterministic", "sampled"),
    "--format": ("round-robin", "double-elimination", "challenge"),
}


class CompletedText(StringParamType):
    """A click type for text arguments, with shell completion of known names."""

    def shell_complete(self, ctx: Context, param: Parameter, incomplete: str) -> list[CompletionItem]:
        """Return the known words that start with what was typed, or else ask the shell for files."""
        words = _known_words(param.opts[0], ctx.params.get("game") or "")
        matches = [CompletionItem(word) for word in words if word.startswith(incomplete)]
        return matches or [CompletionItem(incomplete, type="file")]


def _known_words(flag: str, game: str) -> tuple[str, ...]:
    if flag in ("--game", "game"):
        from balance import kinds

        return tuple(kinds.names())
    if flag in ("--param", "--set"):
        with suppress(InputError):  # Built-in games only: a user's would have to be run.
            return tuple(param.name for param in builtin.load(game).params)
    return _FIXED_WORDS.get(flag, ())
