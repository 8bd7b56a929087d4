"""From what `--game` says to a game, built in or the user's."""

import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from balance import builtin
from balance.builtin.definition import Definition
from balance.envs import hosted
from balance.envs.own import build, spec
from balance.envs.own.discover import discover
from balance.envs.own.game import OwnGame
from balance.errors import InputError, pick
from balance.evaluation import child
from balance.params import Values, show_all
from balance.spaces import Spaces

AnyGame = Definition | OwnGame
LOADING_SECONDS = 45.0


def load(given: str, score: str | None = None) -> AnyGame:
    """`score` says what counts as the score of a user's game, in place of what its spec says."""
    if spec.is_own(given):
        source = spec.read(given, score)
    else:
        also = "; or give your own as gym:ID, file.py:CLASS or a .toml spec"
        if (name := pick("game", given, (*builtin.names(), *hosted.names()), also)) in builtin.names():
            return builtin.load(name)
        source = hosted.source(name, score)
    session = secrets.token_hex(8)
    key = (score or source.spec.score).strip()
    key = (
        f"info.{key[5:]}"
        if key[:5].lower() == "info."
        else pick("score", key, ("return", "steps"), ", or info.KEY")
    )
    try:
        return child.call(
            session, _discover, source, key, bool(score) or "score" in source.spec.model_fields_set, session
        )
    except child.Lost as lost:
        raise InputError(
            f"Importing and making {source.name} did not finish: {lost}. If its file starts the game when "
            'imported, put that under `if __name__ == "__main__":`.'
        ) from None


def _discover(source: spec.Source, score: str, is_chosen: bool, session: str) -> OwnGame:
    child.allow(max(source.spec.timeout, LOADING_SECONDS))
    return discover(source, score, is_chosen, session)


def require_real_time(game: AnyGame) -> None:
    if not isinstance(game, Definition) and math.isnan(game.step_seconds):
        raise InputError(
            f"A player's limits are in milliseconds, and {game.name} does not say how long a step lasts. "
            'Give it `step_seconds` in a game spec, or `metadata = {"render_fps": 60}` in its class.'
        )


def settled(game: AnyGame, fixed: Values) -> AnyGame:
    """Values that change what an agent sees or does become part of Normal, since no agent could span both."""
    if isinstance(game, Definition) or not fixed:
        return game
    try:
        return child.call(game.session, _settle, game, fixed)
    except child.Lost as lost:
        raise InputError(f"Making {game.name} with {show_all(fixed)} did not finish: {lost}.") from None


def _settle(game: OwnGame, fixed: Values) -> OwnGame:
    def spaces(changes: Values) -> Spaces | None:
        with suppress(Exception, SystemExit), build.made(game, changes) as (env, _):
            return Spaces.of(env)
        return None

    child.allow(max(game.source.spec.timeout, LOADING_SECONDS))
    whole = spaces(fixed)
    if whole is None or whole == game.spaces:
        return game
    shaping = {name: value for name, value in fixed.items() if spaces({name: value}) != game.spaces}
    return game.with_normal(shaping if spaces(shaping) == whole else fixed, whole)


@contextmanager
def closing() -> Iterator[None]:
    """Ends the process of any user's game when the block does."""
    try:
        yield
    finally:
        child.close()
