"""Finding a user's game's parameters and spaces by making it once. Runs only in the game's own process."""

import copy
import dataclasses
import hashlib
import inspect
import math
import pickle
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from balance import files, usercode
from balance.envs.own import build
from balance.envs.own.arguments import Arguments, defaults_of
from balance.envs.own.game import DEFAULT_MAX_STEPS, TERMS, Binding, OwnGame
from balance.envs.own.parameters import GYMNASIUMS_OWN, as_attribute, declare, is_part, scalars
from balance.envs.own.pristine import PRISTINE
from balance.envs.own.spec import Source
from balance.errors import InputError, pick
from balance.schema import CONTROLS, Score
from balance.spaces import Spaces


def discover(source: Source, score: str, score_is_chosen: bool, session: str) -> OwnGame:
    build.seed_globals(0)
    spec, entry, creator = source.spec, build.entry(source), build.creator(source)
    PRISTINE.restore(source)
    defaults = copy.deepcopy(defaults_of(creator) | entry.kwargs)
    arguments = _spec_arguments(source, defaults)
    if missing := [
        name for name, value in (defaults | arguments).items() if value is inspect.Parameter.empty
    ]:
        raise InputError(
            f"{source.name} needs the argument '{missing[0]}'. Give it under [args] in a game spec."
        )
    build.seed_globals(0)
    env = None
    try:
        env = build.construct(source, copy.deepcopy(arguments))
        attributes = dict(scalars(build.core(env), ""))
        spaces = Spaces.of(build.wrap(source, env))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        fix = (
            "Fix the game."
            if isinstance(env, gymnasium.Env)
            else "It should be a Gymnasium environment or a balance.Adapter that can be made with no "
            "arguments, or with a spec's [args]."
        )
        raise InputError(f"Making {source.name} failed with {usercode.explain(error)}. {fix}") from error
    game = build.core(env)
    if not score_is_chosen and hasattr(game, "frames_per_step") and hasattr(game, "merit"):  # an Adapter
        score, score_is_chosen = "info.score", True
    tables = _tables(defaults | arguments, game)
    found = {name: (as_attribute(name), value) for name, value in attributes.items()}
    for name, value in scalars(defaults | arguments | tables, "", none_too=True):
        mirrors = [key for key in (name, f"_{name}") if key in attributes and attributes[key] == value]
        found[name] = Binding("argument", name, mirror=next(iter(mirrors), "")), value
    params, bindings = declare(source, found, attributes)
    frame_rate = getattr(game, "metadata", {}).get("render_fps")
    known_seconds = getattr(game, "step_seconds", None) or (frame_rate and 1 / frame_rate)
    controls = _controls(spec.controls, game, spaces)
    build.close(env)

    about = (creator.__doc__ or "").strip().partition("\n")[0] if source.gym_id is None else ""
    own = OwnGame(
        name=source.name,
        title=spec.title or source.name,
        summary=source.hosting.summary if source.hosting else about,
        params=tuple(params.values()),
        presets={},
        score=Score(spec.score_unit),
        max_steps=spec.max_steps or entry.max_episode_steps or DEFAULT_MAX_STEPS,
        causes=("ended",),
        controls=controls,
        metrics={"reward": "sum of the game's rewards"} | spec.place,
        win_score=spec.win_score,
        place=tuple(spec.place),
        terms=TERMS,
        starts_slowly=bool(source.hosting and source.hosting.starts_slowly),
        source=source,
        bindings=bindings,
        arguments=cloudpickle.dumps(Arguments(arguments, tables, _own_keys(source, arguments, tables))),
        takes_render_mode="render_mode" in defaults,
        always={},
        spaces=spaces,
        score_key=score,
        score_is_chosen=score_is_chosen,
        step_seconds=spec.step_seconds or (known_seconds if isinstance(known_seconds, float) else math.nan),
        code_digest=_code_digest(source),
        session=session,
    )
    presets = {
        pick("preset", name, ("easy", "normal", "hard")): own.checked(row)
        for name, row in spec.presets.items()
    }
    chosen = {name: params[name].default for name, given in spec.params.items() if given.default is not None}
    own = own.with_normal(own.checked(chosen) | presets.get("normal", {}), spaces)
    if presets:
        presets["normal"] = {name: own.param(name).default for row in presets.values() for name in row}  # type: ignore[misc]
    return dataclasses.replace(
        own, presets={n: presets[n] for n in ("easy", "normal", "hard") if n in presets}
    )


def _spec_arguments(source: Source, defaults: dict[str, Any]) -> dict[str, Any]:
    signature = inspect.signature(build.creator(source)).parameters.values()
    takes_anything = any(one.kind == one.VAR_KEYWORD for one in signature)
    given = {n if takes_anything else pick("argument", n, defaults): v for n, v in source.spec.args.items()}
    merged = files.merged({name: value for name, value in defaults.items() if name in given}, given)
    # Where the game would open a window by default, it is asked not to.
    return merged | ({"render_mode": None} if (defaults | merged).get("render_mode") == "human" else {})


def _kept(game: Any, name: str) -> Any:
    return getattr(game, name, getattr(game, f"_{name}", None))


def _tables(arguments: Mapping[str, Any], game: Any) -> dict[str, Any]:
    """Arguments that hold several values or an Enum, with what the game fills in for itself."""
    tables = {}
    for name, given in arguments.items():
        kept = _kept(game, name)
        whole = kept if given is None else given
        if isinstance(kept, dict) and isinstance(given, dict):
            whole = files.merged(kept, given)
        if name not in GYMNASIUMS_OWN and (isinstance(whole, dict | Enum) or is_part(whole)):
            with suppress(Exception):  # one that cannot be copied is left to the game
                tables[name] = pickle.loads(cloudpickle.dumps(whole))
    return tables


def _own_keys(source: Source, arguments: dict[str, Any], tables: Mapping[str, Any]) -> dict[str, set[str]]:
    """Found by making the game without each key in turn."""
    found: dict[str, set[str]] = {name: set() for name in tables}
    for name, table in tables.items():
        for key in table if isinstance(table, dict) else ():
            with suppress(Exception, SystemExit):
                rest = {other: value for other, value in table.items() if other != key}
                env = build.construct(source, copy.deepcopy(arguments | {name: rest}))
                found[name] |= {key} & set(_kept(build.core(env), name))
                build.close(env)
    return found


def _controls(given: str | None, game: Any, spaces: Spaces) -> str:
    if given is None:  # an Adapter shows whether its first action presses nothing
        return "hold" if hasattr(game, "frames_per_step") and game.keys[0] in ([], ()) else "steer"
    controls = pick("kind of controls", given, CONTROLS)
    if controls != "steer" and not spaces.is_one_choice:
        raise InputError(f'controls = "{controls}" needs a Discrete action space. Leave it out.')
    return controls


def _code_digest(source: Source) -> str:
    digest = hashlib.sha256(f"{version('gymnasium')} {np.__version__}".encode())
    paths = {
        getattr(module, "__file__", None)
        for module in (*build.home_modules(source), *build.family(source), *usercode.users_modules())
    }
    for content in sorted(Path(path).read_bytes() for path in paths if path and Path(path).is_file()):
        digest.update(content)
    if source.registered:
        digest.update(cloudpickle.dumps((source.registered.entry_point, source.registered.kwargs)))
    return digest.hexdigest()[:16]
