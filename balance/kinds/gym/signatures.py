"""Finding the arguments of a game's class or factory, including those that `**kwargs` or `*args` pass on."""

import ast
import copy
import functools
import inspect
import textwrap
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from inspect import Parameter
from keyword import iskeyword
from typing import Any

import gymnasium
from gymnasium.envs import registration

from balance import usercode

WORKED_OUT = ...  # a default that is known only once the game has been made
_MAX_DEPTH = 12
_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIABLE = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def defaults_of(creator: Any) -> dict[str, Any]:
    """Return each argument of a class or factory with its default, or `Parameter.empty` if it has none."""
    return {parameter.name: parameter.default for parameter in _of_creator(creator)}


def call(creator: Any, arguments: Mapping[str, Any]) -> Any:
    """Call a class or factory with these arguments, passing by position those that it takes no other way."""
    named = dict(arguments)
    ordered = [parameter for parameter in _of_creator(creator) if parameter.kind in _BY_POSITION]
    while ordered and not (ordered[-1].kind == Parameter.POSITIONAL_ONLY and ordered[-1].name in named):
        ordered.pop()
    return creator(*[named.pop(parameter.name, parameter.default) for parameter in ordered], **named)


def _of_creator(creator: Any) -> list[Parameter]:
    return _remembered(creator) if isinstance(creator, Hashable) else _of(creator)


def _of(creator: Any, depth: int = 0) -> list[Parameter]:
    if isinstance(creator, functools.partial):
        return _with_defaults(_without(_of(creator.func, depth), len(creator.args), set()), creator.keywords)
    if isinstance(creator, type):
        return _of_classes(creator.__mro__[:-1], depth)
    return _follow(creator, None, depth)


_remembered = functools.lru_cache(1)(_of)


def _of_classes(classes: tuple[type, ...], depth: int) -> list[Parameter]:
    for at, kind in enumerate(classes):
        if "__init__" in vars(kind):
            return _follow(vars(kind)["__init__"], classes[at + 1 :], depth)
    return []


def _follow(function: Any, parents: tuple[type, ...] | None, depth: int) -> list[Parameter]:
    """Return a function's parameters, plus those of the callees that get its `*args` or `**kwargs`.

    If it is an `__init__`, `parents` are the base classes of its class.
    """
    try:
        declared = list(inspect.signature(function).parameters.values())[parents is not None :]
    except (TypeError, ValueError):  # it is compiled, or no function
        return []
    found = {parameter.name: parameter for parameter in declared if parameter.kind not in _VARIABLE}
    args, kwargs = (next((p.name for p in declared if p.kind == kind), "") for kind in _VARIABLE)
    if (args or kwargs) and depth < _MAX_DEPTH:
        function, parents = inspect.unwrap(function), parents or ()
        calls = _calls_in(function)
        passed_on = list(_taken(calls, function, kwargs))
        passed_on += _passed_on(calls, function, args, kwargs, parents, depth + 1)
        if kwargs and not any(_is_init(node) and _spreads(node, kwargs) for node in calls):
            # They may still reach the parent, in a way that cannot be followed.
            passed_on += map(_by_name, _of_classes(parents, depth + 1))
        for parameter in passed_on:
            # One without a default may be filled in on the way. If it is not, making the game says so.
            if parameter.default is not Parameter.empty or parameter.kind == Parameter.POSITIONAL_ONLY:
                with suppress(*usercode.FAILURES):  # one whose default cannot be copied is left to the game
                    default = copy.deepcopy(parameter.default)
                    found.setdefault(parameter.name, parameter.replace(default=default))
    return list(found.values())


def _taken(calls: list[ast.Call], function: Any, kwargs: str) -> Iterator[Parameter]:
    """Yield the arguments that a function reads from its `kwargs` by `get`, `pop` or `setdefault`."""
    for node in calls:
        is_taken = ast.unparse(node.func) in (f"{kwargs}.{verb}" for verb in ("get", "pop", "setdefault"))
        if is_taken and node.args and isinstance(name := _value(node.args[0], function), str):
            default = _value(node.args[1], function) if node.args[1:] else None
            if name.isidentifier() and not iskeyword(name):
                yield Parameter(name, Parameter.KEYWORD_ONLY, default=default)


def _passed_on(
    calls: list[ast.Call], function: Any, args: str, kwargs: str, parents: tuple[type, ...], depth: int
) -> Iterator[Parameter]:
    """Yield the parameters that `function` can reach by forwarding its `*args` or `**kwargs` in `calls`.

    Those that a call already supplies itself are left out.
    """
    for node in calls:
        by_position = any(isinstance(a, ast.Starred) and ast.unparse(a.value) == args for a in node.args)
        if not ((by_name := _spreads(node, kwargs)) or by_position):
            continue
        count = sum(not isinstance(argument, ast.Starred) for argument in node.args)
        count -= _is_init(node) and not _is_super(node)  # the first is `self`
        theirs = _of_call(node, function, parents, depth)
        for parameter in _without(theirs, count, {keyword.arg for keyword in node.keywords}):
            if by_name and parameter.kind != Parameter.POSITIONAL_ONLY:
                yield _by_name(_preset(parameter, _spread(node), function))
            elif by_position and parameter.kind in _BY_POSITION:
                yield parameter.replace(kind=Parameter.POSITIONAL_ONLY)


def _spread(node: ast.Call) -> list[ast.AST]:
    return [part for keyword in node.keywords if not keyword.arg for part in ast.walk(keyword.value)]


def _spreads(node: ast.Call, name: str) -> bool:
    return any(isinstance(part, ast.Name) and part.id == name for part in _spread(node))


def _is_init(node: ast.Call) -> bool:
    return isinstance(node.func, ast.Attribute) and node.func.attr == "__init__"


def _of_call(node: ast.Call, function: Any, parents: tuple[type, ...], depth: int) -> list[Parameter]:
    if _is_super(node):
        return _of_classes(parents, depth)
    called = _value(node.func.value if _is_init(node) else node.func, function)  # type: ignore[attr-defined]
    if called is gymnasium.make and node.args:
        if not (entry := gymnasium.registry.get(str(_value(node.args[0], function)))):
            return []
        point: Any = entry.entry_point
        theirs = _of(point if callable(point) else registration.load_env_creator(point), depth)
        return [_by_name(parameter) for parameter in _with_defaults(theirs, entry.kwargs)]
    return _of(called, depth) if callable(called) else []


def _is_super(node: ast.Call) -> bool:
    return ast.unparse(node.func).startswith("super(")


def _calls_in(function: Callable[..., Any]) -> list[ast.Call]:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call)]


def _value(node: ast.expr, function: Any) -> Any:
    """Evaluate an AST node that is a literal or a global of `function`; `...` for any other expression."""
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    with suppress(KeyError, AttributeError):
        return usercode.get_at(function.__globals__, ast.unparse(node))
    return WORKED_OUT


def _preset(parameter: Parameter, spread: list[ast.AST], function: Any) -> Parameter:
    """Return the parameter with the default that a call such as `Game(**{"lives": 3, **kwargs})` gives it."""
    for part in spread:
        if isinstance(part, ast.Name) and isinstance(table := _value(part, function), Mapping):
            parameter = _with_defaults([parameter], table)[0]
        for key, value in zip(part.keys, part.values, strict=True) if isinstance(part, ast.Dict) else ():
            if key and _value(key, function) == parameter.name:
                parameter = parameter.replace(default=_value(value, function))
    return parameter


def _by_name(parameter: Parameter) -> Parameter:
    return parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _with_defaults(parameters: list[Parameter], defaults: Mapping[str, Any]) -> list[Parameter]:
    return [each.replace(default=defaults.get(each.name, each.default)) for each in parameters]


def _without(parameters: list[Parameter], count: int, names: set[str | None]) -> list[Parameter]:
    """Return the parameters that are left once `count` positional arguments and `names` have been given."""
    given = [parameter.name for parameter in parameters if parameter.kind in _BY_POSITION][: max(count, 0)]
    return [parameter for parameter in parameters if parameter.name not in {*given, *names}]
