"""The errors that users see. Each message names the cause and the fix."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TypedDict

# For a failure that may come from the way that we run a game.
TRY_PLAINLY = "See whether it also fails outside balance."


class BalanceError(Exception):
    """Base of every error that balance raises on purpose."""


class InputError(BalanceError, ValueError):
    """The request cannot be carried out as given."""


class OpenQuestion(TypedDict):
    """Something about a game that trial play did not settle, and that one line of its spec answers."""

    key: str  # of the spec
    question: str
    candidates: list[str | bool | list[str]]  # values for the key, the likeliest first


class OpenQuestions(InputError):
    """A game cannot be played until `questions` about it are answered. `game` names its script or spec."""

    def __init__(self, message: str, questions: Sequence[OpenQuestion] = (), game: str = "") -> None:
        super().__init__(message)
        self.questions, self.game = list(questions), game


class RunError(BalanceError, RuntimeError):
    """A valid request failed while it ran."""


class Failure(Exception):
    """An error that ends one episode, with a message that is shown as it is.

    `cause` is one of `schema.FAILURES`.
    """

    def __init__(self, message: str, cause: str = "error") -> None:
        super().__init__(message)
        self.cause = cause


class BotFailure(Failure):
    """A failure of an episode that a sandboxed bot is to blame for."""


class BalanceWarning(UserWarning):
    """A warning that the run goes on, but that its result may mislead."""


def shorten(text: object, width: int = 80) -> str:
    """Return the text on one line of at most `width` characters, for quoting in a message."""
    line = " ".join(str(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def pick(kind: str, name: str, options: Iterable[str], also: str = "") -> str:
    """Return the option that matches `name` in any letter case, or raise InputError naming the closest.

    In the error message, `kind` is the noun for an option, such as "game", and the text `also` follows the
    list of options.
    """
    known = list(options)
    if name in known:
        return name
    typed = name.strip().casefold()
    matches = [option for option in known if option.casefold() == typed]
    if len(matches) == 1:
        return matches[0]
    folded = {option.casefold(): option for option in known}
    if "," in typed and all(part.strip() in folded for part in typed.split(",")):
        raise InputError(f"'{shorten(name)}' is a list. Name one {kind}; to give several, repeat the flag.")
    near = get_close_matches(typed[:200], folded, n=1, cutoff=0.55)
    guess = f" Did you mean '{folded[near[0]]}'?" if near else ""
    choices = f"Choose from: {shorten(', '.join(known), 400)}" if known else "There are none"
    raise InputError(f"Unknown {kind} '{shorten(name)}'.{guess} {choices}{also}.")
