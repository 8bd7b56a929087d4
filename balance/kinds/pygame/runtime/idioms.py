"""Recognising in a script's source the idioms whose meaning depends on real time passing."""

import ast

from balance.kinds.pygame.runtime.source import assignments

_SEEDERS = {"seed", "Random", "default_rng", "RandomState"}
_TICKS = {"tick", "tick_busy_loop"}
_WAITS = {*_TICKS, "wait", "delay", "sleep"}
# Calls that change nothing, so that a loop which only makes them is waiting.
_QUESTIONS = {"len", "is_set", "is_alive", "empty", "full", "qsize", "locked", "done", "get_busy"}
_ACTING = ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom


def last_name(node: ast.AST) -> str:
    """Return the name of a variable node, or the last name of an attribute node such as `a.b`; else empty."""
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _only_asks(test: ast.expr) -> bool:
    """Return whether evaluating an expression has no side effects."""
    return all(
        last_name(node.func) in _QUESTIONS if isinstance(node, ast.Call) else not isinstance(node, _ACTING)
        for node in ast.walk(test)
    )


def _idle_branch(body: list[ast.stmt]) -> list[ast.stmt] | None:
    """Return the statements that a loop's body runs when it has nothing to do; None if it always acts."""
    if all(isinstance(statement, ast.Pass | ast.Continue) for statement in body):
        return body
    if isinstance(first := body[0], ast.If) and _only_asks(first.test):
        if isinstance(first.body[0], ast.Continue):
            return first.body
        return _idle_branch(first.orelse) if len(body) == 1 else None
    return None


def idle_branch(loop: ast.While) -> list[ast.stmt] | None:
    """Return the statements that a busy-waiting loop runs while it waits; None for any other loop."""
    return _idle_branch(loop.body) if _only_asks(loop.test) else None


def loops_over_pieces(loop: ast.While) -> list[ast.For]:
    """Return the `for` loops in a game loop that flip the display for each thing that they draw."""
    if not any(last_name(call.func) in _TICKS and call.args for call in _calls(loop)):
        return []
    return [
        inner
        for inner in ast.walk(loop)
        if isinstance(inner, ast.For)
        and any(ast.unparse(call.func).endswith(("display.flip", "display.update")) for call in _calls(inner))
        and not any(last_name(call.func) in _WAITS for call in _calls(inner))
        and not any(isinstance(part, ast.While) for part in ast.walk(inner))
    ]


def _calls(node: ast.AST) -> list[ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Call)]


def seeds_from_ticks(call: ast.Call, module: ast.AST) -> bool:
    """Whether a call seeds a generator from `get_ticks`."""
    if last_name(call.func) not in _SEEDERS or not call.args or isinstance(call.args[0], ast.Starred):
        return False
    return not _names_for_ticks(module).isdisjoint(map(last_name, ast.walk(call.args[0])))


def _names_for_ticks(tree: ast.AST) -> set[str]:
    """Return the name `get_ticks`, and the names of the variables that are only ever set from it."""
    from_ticks: dict[str, bool] = {}
    for target, value in (pair for node in ast.walk(tree) for pair in assignments(node)):
        name = last_name(target)
        from_ticks[name] = from_ticks.get(name, True) and "get_ticks" in map(last_name, ast.walk(value))
    return {"get_ticks", *(name for name, is_from_ticks in from_ticks.items() if name and is_from_ticks)}
