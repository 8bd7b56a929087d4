"""Finding a user's game's parameters and spaces by making it once."""

import copy
import inspect
import math
import pickle
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

import cloudpickle
import gymnasium

from balance import files, usercode
from balance.agents.legal import can_mask, mask_method
from balance.errors import TRY_PLAINLY, InputError, pick
from balance.game import presets, seats
from balance.game.protocol import LOADING_SECONDS
from balance.isolation import child
from balance.isolation.identity import code_digest
from balance.isolation.snapshot import SNAPSHOT
from balance.kinds.gym import build, classes, constants, endings, old_gym, score_direction, turns
from balance.kinds.gym.arguments import Arguments
from balance.kinds.gym.game import GymGame
from balance.kinds.gym.parameters import GYMNASIUMS_OWN, Binding, declare, is_part, is_private, scalars
from balance.kinds.gym.signatures import WORKED_OUT, defaults_of
from balance.kinds.gym.spec import Source
from balance.schema import CONTROLS, Score
from balance.seeds import seed_globals
from balance.spaces import Spaces
from balance.workspace import Workspace, current

_DEFAULT_MAX_STEPS = 10_000


def load(source: Source) -> GymGame:
    """The game, as found by making it in a new child process."""
    key = (source.score or source.spec.score).strip()
    is_in_info = key[:5].lower() == "info."
    known = ("return", "steps", *[seats.WINS] * (key.casefold() == seats.WINS))
    key = f"info.{key[5:]}" if is_in_info else pick("score", key, known, ", or info.KEY")
    try:
        is_own = source.gym_id is None or source.reference.lower().endswith(".toml")
        game = child.call(Workspace.of(source.root if is_own else None), _discover, source, key)
    except child.Lost as lost:
        raise InputError(
            f"Importing and making {source.name} did not finish: {lost}. If its file starts the game when "
            'imported, put that under `if __name__ == "__main__":`.'
        ) from None
    game = turns.surveyed(game)
    is_open = key not in ("return", seats.WINS) and source.spec.lower_is_better is None
    return score_direction.detected(game) if is_open else game


def _discover(source: Source, score: str) -> GymGame:
    child.allow(max(source.spec.timeout, LOADING_SECONDS))
    seed_globals(0)
    try:
        spec, entry, creator = source.spec, build.entry(source), build.creator(source)
    except InputError as error:
        if old_gym.is_missing(error):
            raise InputError(f"{source.name} cannot be imported. {old_gym.CURE}") from error
        raise
    SNAPSHOT.restore(lambda: build.home_modules(source))
    defaults = copy.deepcopy(defaults_of(creator) | entry.kwargs)
    arguments = _spec_arguments(source, defaults)
    missing = [name for name, value in (defaults | arguments).items() if value is inspect.Parameter.empty]
    if missing:
        raise InputError(
            f"{source.name} needs the argument '{missing[0]}'. Give it under [args] in a game spec."
        )
    seed_globals(0)
    env = None
    try:
        env = build.construct(source, copy.deepcopy(arguments))
        attributes = dict(scalars(usercode.unwrapped(env), ""))
        spaces = Spaces.of(whole := build.seated(build.wrap(source, env)))
    except InputError:
        raise
    except usercode.FAILURES as error:
        fix = (
            TRY_PLAINLY
            if isinstance(error, OSError)
            else "Fix the game."
            if isinstance(env, gymnasium.Env)
            else "It should be a Gymnasium or PettingZoo environment, or a balance.Adapter, that can be "
            "made with no arguments, or with a spec's [args]."
        )
        raise InputError(f"Making {source.name} failed with {usercode.explain(error)}. {fix}") from error
    game = usercode.unwrapped(env)
    score_is_chosen = bool(source.score) or "score" in spec.model_fields_set
    if not score_is_chosen and hasattr(game, "frames_per_step") and hasattr(game, "merit"):  # an Adapter
        score, score_is_chosen = "info.score", True
    players = whole.match.seats if isinstance(whole, seats.SeatedEnv) else 1
    if players > 1 and not score_is_chosen:
        score, score_is_chosen = seats.WINS, True
    elif players == 1 and score == seats.WINS:
        raise InputError(f"{source.name} is for one player, so its score is return, steps or info.KEY.")
    defaults |= {name: attributes.get(name) for name, value in defaults.items() if value is WORKED_OUT}
    tables = _tables(defaults | arguments, game)
    read = constants.reads_when_made(type(game))
    discovered = {
        name: (Binding("attribute", name, name, read.get(name.rpartition(".")[2], "")), value)
        for name, value in attributes.items()
    }
    for name, value in scalars(defaults | arguments | tables, "", none_too=True):
        holders = [key for key in (name, f"_{name}") if key in attributes and attributes[key] == value]
        discovered[name] = Binding("argument", name, next(iter(holders), "")), value
    params, bindings = declare(source, discovered, attributes)
    metadata = getattr(game, "metadata", {})
    frame_rate = metadata.get("render_fps") or metadata.get("video.frames_per_second")  # the old gym's name
    known_seconds = getattr(game, "step_seconds", None) or (frame_rate and 1 / frame_rate)
    controls = _controls(spec.controls, game, spaces)
    names = turns.declared_names(env, spaces, spec.action_names, source.name)
    is_masked = can_mask(spaces.action) and mask_method(whole) is not None
    build.close(env)

    about = (creator.__doc__ or "").strip().partition("\n")[0] if source.gym_id is None else ""
    optional_keys = _optional_keys(source, arguments, tables)
    registered = source.registered
    registration = cloudpickle.dumps((registered.entry_point, registered.kwargs)) if registered else b""
    tells_success = any(endings.SUCCESS in text for text in build.source_texts(source).values())
    loaded = GymGame(
        name=source.name,
        title=spec.title or source.name,
        summary=about,
        params=tuple(params.values()),
        unlisted=frozenset(filter(is_private, params.keys() - spec.params.keys())),
        presets={},
        score=Score(spec.score_unit, only_rises=None, lower_is_better=bool(spec.lower_is_better)),
        causes=("ended", "won") if tells_success else ("ended",),
        wins=("won",) if tells_success else (),
        score_key=score,
        score_is_chosen=score_is_chosen,
        max_steps=spec.max_steps or entry.max_episode_steps or _DEFAULT_MAX_STEPS,
        step_seconds=spec.step_seconds or (known_seconds if isinstance(known_seconds, float) else math.nan),
        controls=controls,
        actions=names,
        matchup=classes.matchup(params, bindings, [creator, *build.home_modules(source)]),
        is_masked=is_masked,
        metrics={"reward": "sum of the game's rewards"} | spec.place,
        win_score=spec.win_score,
        solved_score=None if spec.args or spec.wrappers or score != "return" else entry.reward_threshold,
        place=tuple(spec.place),
        spaces=spaces,
        workspace=current.required().workspace,
        timeout=spec.timeout,
        has_scripted_player=bool(spec.scripted),
        source=source,
        bindings=bindings,
        pickled_arguments=current.dumps(Arguments(arguments, tables, optional_keys)),
        takes_render_mode="render_mode" in defaults,
        overrides={},
        code_digest=code_digest(build.home_modules(source), registration),
    )
    if isinstance(whole, seats.SeatedEnv):
        loaded = turns.with_seats(loaded, whole, metadata)
    loaded = turns.with_ban(loaded)
    defaults = {name: param.default for name, param in spec.params.items() if param.default is not None}
    return presets.applied(loaded, spec.presets, defaults)


def _spec_arguments(source: Source, defaults: dict[str, Any]) -> dict[str, Any]:
    signature = inspect.signature(build.creator(source)).parameters.values()
    takes_anything = any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature)
    passed = {n if takes_anything else pick("argument", n, defaults): v for n, v in source.spec.args.items()}
    merged = files.merged({name: value for name, value in defaults.items() if name in passed}, passed)
    # Where the game would open a window by default, it is asked not to.
    return merged | ({"render_mode": None} if (defaults | merged).get("render_mode") == "human" else {})


def _kept(game: Any, name: str) -> Any:
    return getattr(game, name, getattr(game, f"_{name}", None))


def _tables(arguments: Mapping[str, Any], game: Any) -> dict[str, object]:
    """Arguments that hold several values or an Enum, with what the game fills in for itself."""
    tables = {}
    for name, passed in arguments.items():
        kept = _kept(game, name)
        whole = kept if passed is None else passed
        if isinstance(kept, dict) and isinstance(passed, dict):
            whole = files.merged(kept, passed)
        if name not in GYMNASIUMS_OWN and (isinstance(whole, dict | Enum) or is_part(whole)):
            with suppress(*usercode.FAILURES):  # one that cannot be copied is left to the game
                tables[name] = pickle.loads(cloudpickle.dumps(whole))
    return tables


def _optional_keys(
    source: Source, arguments: dict[str, Any], tables: Mapping[str, Any]
) -> dict[str, set[str]]:
    """The keys of each table that the game fills in by itself, found by leaving each out in turn."""
    keys: dict[str, set[str]] = {name: set() for name in tables}
    for name, table in tables.items():
        for key in table if isinstance(table, dict) else ():
            with suppress(*usercode.FAILURES):  # then the game needs the key
                rest = {other: value for other, value in table.items() if other != key}
                env = build.construct(source, copy.deepcopy(arguments | {name: rest}))
                keys[name] |= {key} & set(_kept(usercode.unwrapped(env), name))
                build.close(env)
    return keys


def _controls(passed: str | None, game: Any, spaces: Spaces) -> str:
    if passed is None:  # an Adapter shows whether its first action presses nothing
        return "hold" if hasattr(game, "frames_per_step") and game.keys[0] in ([], ()) else "steer"
    controls = pick("kind of controls", passed, CONTROLS)
    if controls != "steer" and not spaces.is_one_choice:
        raise InputError(f'controls = "{controls}" needs a Discrete action space. Leave it out.')
    return controls
