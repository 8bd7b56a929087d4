"""Finding a user's game's parameters and spaces by making it once. Runs only in the game's own process."""

import copy
import dataclasses
import hashlib
import inspect
import math
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from balance import files, usercode
from balance.envs.own import build, constants
from balance.envs.own.arguments import Arguments, defaults_of
from balance.envs.own.game import DEFAULT_MAX_STEPS, TERMS, Binding, OwnGame
from balance.envs.own.pristine import PRISTINE
from balance.envs.own.spec import PLACES, ParamSpec, Source
from balance.errors import InputError, pick
from balance.params import Param
from balance.schema import CONTROLS, Score
from balance.spaces import Spaces

_MAX_DEPTH = 4
_MAX_FOUND = 5000
_GYMNASIUMS_OWN = {
    "render_mode",
    "metadata",
    "spec",
    "action_space",
    "observation_space",
    "_np_random_seed",
    "_is_protocol",
}

Found = dict[str, tuple[Binding, Any]]  # name to its place and default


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
    try:
        env = build.construct(source, copy.deepcopy(arguments))
        attributes = dict(_scalars(build.core(env), ""))
        spaces = Spaces.of(build.wrap(source, env))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Making {source.name} failed with {usercode.explain(error)}. It should be a Gymnasium "
            "environment or a balance.Adapter that can be made with no arguments, or with a spec's [args]."
        ) from error
    game = build.core(env)
    if not score_is_chosen and hasattr(game, "frames_per_step") and hasattr(game, "merit"):  # an Adapter
        score, score_is_chosen = "info.score", True
    tables = _tables(defaults | arguments, game)
    found = {name: (_attribute(name), value) for name, value in attributes.items()}
    for name, value in _scalars(defaults | arguments | tables, "", none_too=True):
        mirrors = [key for key in (name, f"_{name}") if key in attributes and attributes[key] == value]
        found[name] = Binding("argument", name, mirror=next(iter(mirrors), "")), value
    params, bindings = _declare(source, found, attributes)
    frame_rate = getattr(game, "metadata", {}).get("render_fps")
    known_seconds = getattr(game, "step_seconds", None) or (frame_rate and 1 / frame_rate)
    controls = _controls(spec.controls, game, spaces)
    build.close(env)

    about = (inspect.getdoc(creator) or "").strip().partition("\n")[0] if source.gym_id is None else ""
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
        if name not in _GYMNASIUMS_OWN and (isinstance(whole, dict | Enum) or _is_part(whole)):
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


def _scalars(holder: Any, prefix: str, none_too: bool = False) -> Iterator[tuple[str, Any]]:
    """Numbers, switches and words by dotted name, within dicts and the game's own objects."""
    if isinstance(holder, Mapping):
        members = dict(holder)
    else:
        members = {}
        for name in dir(holder):
            declared = inspect.getattr_static(holder, name, None)
            if not name.startswith("__") and not (isinstance(declared, property) and declared.fset is None):
                with suppress(Exception):
                    members[name] = getattr(holder, name)
    for name, value in list(members.items())[:_MAX_FOUND]:
        if not isinstance(name, str) or (not prefix and name in _GYMNASIUMS_OWN):
            continue
        value = (
            value.name
            if isinstance(value, Enum)
            else value.item()
            if isinstance(value, np.generic)
            else value
        )
        if type(value) in (bool, int, float, str) or (value is None and none_too):
            yield prefix + name, value
        elif prefix.count(".") < _MAX_DEPTH - 1 and (isinstance(value, dict) or _is_part(value)):
            yield from _scalars(value, f"{prefix}{name}.", none_too)


def _is_part(value: Any) -> bool:
    module = sys.modules.get(type(value).__module__)
    is_settings = dataclasses.is_dataclass(value) or type(value).__name__ in ("SimpleNamespace", "Namespace")
    is_theirs = usercode.is_users(getattr(module, "__file__", None)) and not hasattr(
        value, "observation_space"
    )
    return not isinstance(value, type) and (is_settings or is_theirs)


def _controls(given: str | None, game: Any, spaces: Spaces) -> str:
    if given is None:  # an Adapter shows whether its first action presses nothing
        return "hold" if hasattr(game, "frames_per_step") and game.keys[0] in ([], ()) else "steer"
    controls = pick("kind of controls", given, CONTROLS)
    if controls != "steer" and not spaces.is_one_choice:
        raise InputError(f'controls = "{controls}" needs a Discrete action space. Leave it out.')
    return controls


def _attribute(target: str) -> Binding:
    caveat = (
        "is set as an attribute after the game is made, so anything that the constructor worked out from it "
        "keeps its old value. If there is such a thing, give it a `setter` in a game spec."
    )
    return Binding("attribute", target, mirror=target, caveat=caveat)


def _declare(
    source: Source, found: Found, attributes: Mapping[str, Any]
) -> tuple[dict[str, Param], dict[str, Binding]]:
    """The spec's parameters first, then all that were found, constructor arguments before attributes."""
    params, bindings = {}, {}
    for name, given in source.spec.params.items():
        bindings[name], default = _bind(source, name, given, found, attributes)
        params[name] = _param(name, default if given.default is None else given.default, given)
    # What a spec has renamed or given a setter must not be reachable around it.
    taken = {binding.target for binding in bindings.values()} | set(params)
    for name, (binding, default) in sorted(found.items(), key=lambda item: item[1][0].place != "argument"):
        if name not in taken and not source.hosting:
            bindings[name], params[name] = binding, _param(name, default, ParamSpec(help=binding.place))
    return params, bindings


def _bind(
    source: Source, name: str, given: ParamSpec, found: Found, attributes: Mapping[str, Any]
) -> tuple[Binding, Any]:
    place = next((place for place in PLACES if getattr(given, place)), None)
    target = getattr(given, place) if place else name
    if place is None:
        return found[pick(f"{source.name} parameter", name, found, ", or say in the spec where it is")]
    if place == "attribute":
        target = pick("attribute", target, attributes)
        return _attribute(target), attributes[target]
    if place == "constant":
        return _constant(source, target)
    if place == "setter":
        usercode.find(target, source.root)
        return Binding(place, target), attributes.get(name)
    if place == "option":
        return Binding(place, target), dict(_scalars(source.spec.options, "")).get(target)
    arguments = [key for key, (binding, _) in found.items() if binding.place == "argument"]
    if target not in arguments and given.default is not None:  # one that only `**kwargs` or a dict takes
        return Binding(place, target), None
    return found[pick("argument", target, arguments, ", or give it a default")]


def _constant(source: Source, target: str) -> tuple[Binding, Any]:
    module, dotted = build.constant_home(source, target)
    plain = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    with suppress(AttributeError, KeyError):
        value = build.get_at(module, dotted)
        uses = list(constants.uses_on_import(module, dotted))
        caveat = (
            f"is also read once, on import ({min(uses)}), and what is worked out there keeps its old value. "
            "Move that into a function, or sweep it too."
            if uses
            else ""
        )
        return Binding("constant", target, caveat=caveat), value.name if isinstance(value, Enum) else value
    pick(f"constant in {module.__name__}", dotted, dict(_scalars(plain, "")))
    raise InputError(f"Write the constant {target} in the letter case that the game uses.")


def _param(name: str, default: Any, given: ParamSpec) -> Param:
    if default is not None and type(default) not in (bool, int, float, str):
        raise InputError(
            f"{name} is a {type(default).__name__}. Only numbers, true or false, and text can be swept."
        )
    # A default of 10 is as often a speed as a count, so only a spec can insist on whole numbers.
    kind = given.type or ("number" if type(default) is int else "")
    low, high = (
        limit if bound is None else bound for bound, limit in ((given.low, -math.inf), (given.high, math.inf))
    )
    return Param(name, default, low, high, given.unit, given.help, kind)


def _code_digest(source: Source) -> str:
    digest = hashlib.sha256(f"{version('gymnasium')} {np.__version__}".encode())
    packages = {module.__name__.partition(".")[0] for module in build.home_modules(source)}
    packages -= {"gymnasium", "balance"}
    family = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]
    paths = {
        getattr(module, "__file__", None)
        for module in (*build.home_modules(source), *family, *usercode.users_modules())
    }
    for content in sorted(Path(path).read_bytes() for path in paths if path and Path(path).is_file()):
        digest.update(content)
    if source.registered:
        digest.update(cloudpickle.dumps((source.registered.entry_point, source.registered.kwargs)))
    return digest.hexdigest()[:16]
