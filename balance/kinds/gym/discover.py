"""Finding a user's game's parameters and spaces by making it once."""

import copy
import inspect
import math
import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from typing import Any

import cloudpickle
import gymnasium

from balance import files, usercode
from balance.agents.masks import can_mask, mask_method
from balance.errors import TRY_PLAINLY, InputError, pick
from balance.game import seats
from balance.game.episode import REWARD
from balance.game.match import SeatedMatch
from balance.game.protocol import LOADING_SECONDS
from balance.game.seats import SEAT, SeatedEnv
from balance.isolation import child
from balance.isolation.snapshot import SNAPSHOT
from balance.kinds.gym import actions, build, classes, constants, endings, old_gym
from balance.kinds.gym.game import GymGame
from balance.kinds.gym.parameters import EPISODE, GYMNASIUMS_OWN, Binding, declare, is_part, scalars
from balance.kinds.gym.signatures import WORKED_OUT, defaults_of
from balance.kinds.gym.spec import Source
from balance.schema import CONTROLS, Actions, Endings, Score, Seating
from balance.seeds import seed_globals
from balance.spaces import Spaces
from balance.workspace import Workspace, current

_DEFAULT_MAX_STEPS = 10_000


def load(source: Source) -> GymGame:
    """Return the game, whose parameters and spaces are found by making it in a new child process."""
    try:
        is_own = source.gym_id is None or source.reference.lower().endswith(".toml")
        game = child.call(Workspace.of(source.root if is_own else None), _discover, source, source.score_key)
    except child.Lost as lost:
        raise InputError(
            f"Importing and making {source.name} did not finish: {lost}. If its file starts the game when "
            'imported, put that under `if __name__ == "__main__":`.'
        ) from None
    return game.surveyed()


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
        whole = build.wrap(source, env)
        whole = SeatedEnv(whole) if isinstance(whole, SeatedMatch) else whole
        spaces = Spaces.of(whole)
    except InputError:
        raise
    except usercode.FAILURES as error:
        fix = _advice(error, env)
        raise InputError(f"Making {source.name} failed with {usercode.explain(error)}. {fix}") from error
    game = usercode.unwrapped(env)
    score_is_chosen = source.score_is_chosen
    if not score_is_chosen and hasattr(game, "frames_per_step") and hasattr(game, "merit"):  # an Adapter
        score, score_is_chosen = "info.score", True
    players = whole.match.seats if isinstance(whole, SeatedEnv) else 1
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
    names = actions.declared_names(env, spaces, spec.action_names, source.name)
    is_masked = can_mask(spaces.action) and mask_method(whole) is not None
    build.close(env)

    about = (creator.__doc__ or "").strip().partition("\n")[0] if source.gym_id is None else ""
    optional_keys = _optional_keys(source, arguments, tables)
    registered = source.registered
    registration = cloudpickle.dumps((registered.entry_point, registered.kwargs)) if registered else b""
    tells_success = any(endings.SUCCESS in text for text in build.source_texts(source).values())
    wins = ("won",) if tells_success else ()
    solved = None if spec.args or spec.wrappers or score != "return" else entry.reward_threshold
    loaded = GymGame(
        name=source.name,
        title=spec.title or source.name,
        summary=about,
        params=tuple(params.values()),
        presets={},
        score=Score(
            spec.score_unit,
            only_rises=None,
            lower_is_better=bool(spec.lower_is_better),
            key=score,
            solved=solved,
        ),
        endings=Endings(("ended", *wins), wins, spec.win_score, place=tuple(spec.place)),
        score_is_chosen=score_is_chosen,
        max_steps=spec.max_steps or entry.max_episode_steps or _DEFAULT_MAX_STEPS,
        step_seconds=spec.step_seconds or (known_seconds if isinstance(known_seconds, float) else math.nan),
        actions=Actions(names, controls, is_masked),
        seating=Seating(matchup=classes.matchup(params, bindings, [creator, *build.home_modules(source)])),
        metrics=REWARD | spec.place,
        spaces=spaces,
        workspace=current.required().workspace,
        source=source,
        bindings=bindings,
        pickled_arguments=current.dumps(build.Arguments(arguments, tables, optional_keys)),
        takes_render_mode="render_mode" in defaults,
        code_digest=build.code_digest(source, registration),
    )
    if isinstance(whole, SeatedEnv):
        loaded = _with_seats(loaded, whole, metadata)
    defaults = {name: param.default for name, param in spec.params.items() if param.default is not None}
    return loaded.with_ban().with_presets(spec.presets, defaults)


def _advice(error: BaseException, env: Any) -> str:
    if isinstance(error, OSError):
        return TRY_PLAINLY
    if isinstance(env, gymnasium.Env):
        return "Fix the game."
    return (
        "It should be a Gymnasium or PettingZoo environment, or a balance.Adapter, that can be made with no "
        "arguments, or with a spec's [args]."
    )


def _with_seats(game: GymGame, env: SeatedEnv, metadata: Mapping[str, Any]) -> GymGame:
    """Return `game` with the facts of a PettingZoo env added, such as its number of players.

    It also gains a `seat` parameter, the agent's position in the turn order, unless it has its own.
    """
    match = env.match
    is_sequential = not (match.is_simultaneous or metadata.get("is_parallelizable"))
    usual = seats.ENDINGS if match.seats > 1 else Endings()
    game = replace(
        game,
        seating=replace(game.seating, count=match.seats, is_chosen=True, are_alike=env.seats_are_alike),
        actions=replace(game.actions, is_masked=can_mask(game.spaces.action)),
        is_turn_based=game.spaces.is_one_choice and (is_sequential or seats.is_slow(game.step_seconds)),
        score=seats.SCORE if game.score.key == seats.WINS else game.score,
        endings=replace(usual, score=game.endings.score, place=game.endings.place),
    )
    if SEAT.name in game.bindings:
        return game
    bindings = {**game.bindings, SEAT.name: Binding(EPISODE, SEAT.name)}
    return replace(game, params=(*game.params, SEAT), bindings=bindings)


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
    """Return the constructor arguments that are dicts, settings objects or Enums, by name.

    Each includes any defaults that the env `game` filled in when it was made.
    """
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
    """Return, for each dict argument, the keys that the game has defaults for, found by omitting each."""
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
