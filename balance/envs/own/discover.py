"""Finding a user's game's parameters and spaces by making it once. Runs only in the game's own process."""

import ast
import copy
import dataclasses
import hashlib
import inspect
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from balance import files, usercode
from balance.envs.own import build
from balance.envs.own.game import DEFAULT_MAX_STEPS, TERMS, Binding, OwnGame
from balance.envs.own.pristine import PRISTINE
from balance.envs.own.spec import PLACES, ParamSpec, Source
from balance.errors import InputError, pick
from balance.params import Param
from balance.schema import Score
from balance.spaces import Spaces

_MAX_DEPTH = 4
_MAX_FOUND = 5000
_GYMNASIUMS_OWN = {"render_mode", "metadata", "spec", "action_space", "observation_space", "_np_random_seed"}

Found = dict[str, tuple[Binding, Any]]  # name to its place and default


def home_modules(source: Source) -> list[Any]:
    """The modules that define the game, wherever they are installed."""
    creator = build.creator(source)
    names = {getattr(part, "__module__", "") for part in getattr(creator, "__mro__", [creator])}
    names -= {"builtins", "typing", "abc", "gymnasium.core", "__main__", "balance.envs.adapter"}
    return [sys.modules[name] for name in sorted(names) if name in sys.modules]


def discover(source: Source, score: str, score_is_chosen: bool, session: str) -> OwnGame:
    spec, entry, creator = source.spec, build.entry(source), build.creator(source)
    PRISTINE.restore(*home_modules(source))
    defaults = _constructor_defaults(creator) | entry.kwargs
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
    build.close(env)

    own = OwnGame(
        name=source.name,
        title=spec.title or source.name,
        summary=(inspect.getdoc(creator) or "").strip().partition("\n")[0] if source.gym_id is None else "",
        params=tuple(params.values()),
        presets={},
        score=Score(spec.score_unit),
        max_steps=spec.max_steps or entry.max_episode_steps or DEFAULT_MAX_STEPS,
        causes=("ended",),
        metrics={"reward": "sum of the game's rewards"},
        terms=TERMS,
        source=source,
        bindings=bindings,
        arguments=arguments,
        tables=tables,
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


def _constructor_defaults(creator: Any) -> dict[str, Any]:
    """Follows `**kwargs` up to the classes that name them, so that a misspelt one is never passed on."""
    defaults: dict[str, Any] = {}
    inits = (
        [vars(cls)["__init__"] for cls in creator.__mro__[:-1] if "__init__" in vars(cls)]
        if isinstance(creator, type)
        else [creator]
    )
    for level, function in enumerate(inits):
        parameters = list(inspect.signature(function).parameters.values())[isinstance(creator, type) :]
        for one in parameters:
            named = one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
            if named and (level == 0 or one.default is not one.empty):
                defaults.setdefault(one.name, one.default)
        if not any(one.kind == one.VAR_KEYWORD for one in parameters):
            break
    return defaults


def _spec_arguments(source: Source, defaults: dict[str, Any]) -> dict[str, Any]:
    signature = inspect.signature(build.creator(source)).parameters.values()
    takes_anything = any(one.kind == one.VAR_KEYWORD for one in signature)
    given = {n if takes_anything else pick("argument", n, defaults): v for n, v in source.spec.args.items()}
    merged = files.merged({name: value for name, value in defaults.items() if name in given}, given)
    # Where the game would open a window by default, it is asked not to.
    return merged | ({"render_mode": None} if (defaults | merged).get("render_mode") == "human" else {})


def _tables(arguments: Mapping[str, Any], game: Any) -> dict[str, Any]:
    """Arguments that hold several values, with the keys that the game fills in for itself."""
    tables = {}
    for name, given in arguments.items():
        kept = getattr(game, name, getattr(game, f"_{name}", None))
        if isinstance(kept, dict) and (given is None or isinstance(given, dict)):
            tables[name] = files.merged(kept, given or {})
        elif isinstance(given, dict):
            tables[name] = given
    return tables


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
        value = value.item() if isinstance(value, np.generic) else value
        if type(value) in (bool, int, float, str) or (value is None and none_too):
            yield prefix + name, value
        elif prefix.count(".") < _MAX_DEPTH - 1 and (
            isinstance(value, dict) or (not none_too and _is_part(value))
        ):
            yield from _scalars(value, f"{prefix}{name}.", none_too)


def _is_part(value: Any) -> bool:
    module = sys.modules.get(type(value).__module__)
    is_settings = dataclasses.is_dataclass(value) or type(value).__name__ in ("SimpleNamespace", "Namespace")
    is_theirs = usercode.is_users(getattr(module, "__file__", None)) and not hasattr(
        value, "observation_space"
    )
    return not isinstance(value, type) and (is_settings or is_theirs)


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
        if name not in taken:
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
        uses = [
            use for other in {module, *usercode.users_modules()} for use in _uses_on_import(other, dotted)
        ]
        caveat = (
            f"is also read once, on import ({min(uses)}), and what is worked out there keeps its old value. "
            "Move that into a function, or sweep it too."
            if uses
            else ""
        )
        return Binding("constant", target, caveat=caveat), value
    pick(f"constant in {module.__name__}", dotted, dict(_scalars(plain, "")))
    raise InputError(f"Write the constant {target} in the letter case that the game uses.")


def _uses_on_import(module: Any, dotted: str) -> Iterator[str]:
    """Where a name is read outside any function's body: in other constants, class bodies and defaults."""
    name = dotted.rpartition(".")[2]
    try:
        waiting: list[ast.AST] = [ast.parse(inspect.getsource(module))]
    except (OSError, TypeError, SyntaxError):
        return
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            waiting.append(node.args)
        elif not (isinstance(node, ast.If) and "__main__" in ast.dump(node.test)):
            waiting.extend(ast.iter_child_nodes(node))
        if (
            isinstance(node, ast.Name | ast.Attribute)
            and isinstance(node.ctx, ast.Load)
            and name == (node.id if isinstance(node, ast.Name) else node.attr)
        ):
            yield f"{Path(module.__file__).name}, line {node.lineno}"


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
    packages = {module.__name__.partition(".")[0] for module in home_modules(source)} - {"gymnasium"}
    family = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]
    paths = {
        getattr(module, "__file__", None)
        for module in (*home_modules(source), *family, *usercode.users_modules())
    }
    for content in sorted(Path(path).read_bytes() for path in paths if path and Path(path).is_file()):
        digest.update(content)
    if source.registered:
        digest.update(cloudpickle.dumps((source.registered.entry_point, source.registered.kwargs)))
    return digest.hexdigest()[:16]
