"""Compiling a script with added calls (hooks) that record its drawing and supply swept parameter values.

The file itself is never changed. The hooks are named `_balance_...`, and are supplied as built-ins.
"""

import ast
import itertools
import re
from collections import Counter
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from balance.kinds.pygame.runtime import gfx_shapes, picture_loaders
from balance.kinds.pygame.runtime.source import Function, Source, assignments, bodies

_SHAPES = {"rect", "circle", "aacircle", "ellipse", "arc", "polygon", "line", "aaline", "lines", "aalines"}
_SURFACE_METHODS = {"blit", "blits", "fblits", "fill"}
_COPYING_METHODS = {"convert", "convert_alpha", "copy", "premul_alpha"}
_TRANSFORMS = {"scale", "smoothscale", "scale_by", "smoothscale_by", "scale2x", "rotate", "rotozoom", "flip"}
_MENTIONS_THREADS = re.compile(r"thread|concurrent", re.IGNORECASE)
_SEEDERS = {"seed", "Random", "default_rng", "RandomState"}
_TICKS = {"tick", "tick_busy_loop"}
_WAITS = {*_TICKS, "wait", "delay", "sleep"}
# Calls that change nothing, so that a loop which only makes them is waiting.
_QUESTIONS = {"len", "is_set", "is_alive", "empty", "full", "qsize", "locked", "done", "get_busy"}
_ACTING = ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom


class Hooks(NamedTuple):
    """Which optional calls to compile into a script, such as to replace numbers or record coverage."""

    values: frozenset[str] = frozenset()  # the places of the numbers that are replaced
    marked: frozenset[str] | None = None  # the blocks that note when they run; None for all
    pauses: frozenset[str] = frozenset()  # the blocks before which a frame ends
    unseen: frozenset[str] = frozenset()  # the calls whose drawing no one looks at
    most_turns: int = 0  # of `while` loops in one frame; with 0 no loop's turns are counted


def place_of(label: str, node: ast.expr) -> str:
    """Return an expression's file, lines and columns, as a text that identifies it within a script."""
    return f"{label}:{node.lineno}:{node.col_offset}:{node.end_lineno}:{node.end_col_offset}"


@lru_cache(maxsize=2000)
def compiled(source: Source, hooks: Hooks) -> CodeType:
    """Compile a source file, adding calls that record its drawing and any others that `hooks` asks for."""
    tree = _Rewriter(source, hooks).visit(source.parse())
    return compile(ast.fix_missing_locations(tree), source.path, "exec", dont_inherit=True)


def _call(hook: str, *arguments: Any, like: ast.AST, keywords: Any = ()) -> ast.Call:
    values = [value if isinstance(value, ast.AST) else ast.Constant(value) for value in arguments]
    call = ast.Call(ast.Name(f"_balance_{hook}", ast.Load()), values, list(keywords))  # type: ignore[arg-type]
    return ast.copy_location(call, like)


def _statement(hook: str, like: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Expr(_call(hook, like=like)), like)


def _holder(call: ast.Call) -> ast.expr | None:
    """Return the expression whose method is called; None for a call of a plain function."""
    return call.func.value if isinstance(call.func, ast.Attribute) else None


def _is_unbound(node: ast.Attribute) -> bool:
    """Return whether a method is taken from the class, as in `Surface.get_at(screen, place)`."""
    return last_name(node.value) == "Surface" and isinstance(node.ctx, ast.Load)


def _is_on_super(call: ast.Call) -> bool:
    holder = _holder(call)
    return isinstance(holder, ast.Call) and ast.unparse(holder.func) == "super"


def _is_plain_load(call: ast.Call) -> bool:
    has_one_argument = len(call.args) == 1 and not (call.keywords or isinstance(call.args[0], ast.Starred))
    return last_name(call.func) == "load" and has_one_argument


def _surface_call(call: ast.Call, name: str) -> ast.Call:
    """Rewrite a call that creates, transforms or copies a surface so that balance can track the result.

    Any other call is returned unchanged.
    """
    holder = _holder(call)
    has_subject = bool(call.args) and not isinstance(call.args[0], ast.Starred)
    if name in _TRANSFORMS and has_subject and (holder is None or "transform" in ast.unparse(holder)):
        return _call("transform", call.func, *call.args, like=call, keywords=call.keywords)
    if isinstance(call.func, ast.Attribute) and not _is_on_super(call):
        if name in _COPYING_METHODS and not call.args and not call.keywords:
            if name == "convert_alpha" and isinstance(holder, ast.Call) and _is_plain_load(holder):
                return _call("load_with_alpha", holder.func, *holder.args, like=call)
            return _call("copy", holder, name, like=call)
        if name == "to_surface":  # a mask's, which may take its colours from other surfaces
            return _call("reading", call.func, *call.args, like=call, keywords=call.keywords)
    if "Surface" in (name, last_name(call.func)):
        return _call("new_surface", call.func, *call.args, like=call, keywords=call.keywords)
    return call


def _allow_own_size(cls: ast.ClassDef) -> None:
    """Edit a `Surface` subclass so that it can assign `self.width` etc., which pygame-ce makes read-only."""
    if "Surface" in map(last_name, cls.bases):
        stored = {
            n.attr for n in ast.walk(cls) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
        }
        for name in sorted(stored & {"width", "height", "size"}):
            cls.body.append(
                ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], ast.Constant(None)), cls)
            )


class _Rewriter(ast.NodeTransformer):
    def __init__(self, source: Source, hooks: Hooks) -> None:
        self._source, self._hooks = source, hooks
        self._scope: list[Function | ast.ClassDef] = []
        self._unused: ast.expr | None = None  # the call whose result is being thrown away
        self._loops: dict[str, str] = {}  # what each loop's variable runs over, which names a thing better
        self._uncounted: set[ast.For] = set()
        self._site_counts: Counter[str] = Counter()
        self._shapes = _SHAPES | gfx_shapes.NAMES if "gfxdraw" in source.text else _SHAPES
        self._has_threads = bool(_MENTIONS_THREADS.search(source.text))
        self._imported = {
            alias.asname or alias.name: alias.name
            for node in ast.walk(source.tree)
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("pygame")
            for alias in node.names
        }

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr):
            if self._hooks.values and (place := place_of(self._source.label, node)) in self._hooks.values:
                return _call("value", place, like=node)
            return super().visit(node)
        is_definition = isinstance(node, Function | ast.ClassDef)
        if is_definition and any("jit" in ast.unparse(decorator) for decorator in node.decorator_list):  # type: ignore[attr-defined]
            return node  # Numba could not compile the hooks
        self._scope += [node] if is_definition else []  # type: ignore[list-item]
        if isinstance(node, ast.For) and isinstance(node.target, ast.Name):
            is_named = isinstance(node.iter, ast.Name | ast.Attribute)
            self._loops[node.target.id] = ast.unparse(node.iter) if is_named else ""
        self._unused = node.value if isinstance(node, ast.Expr) else None
        openings = self._openings(node)
        decorator = self._loader_decorator(node)
        if decorator:  # it runs only when its result is not remembered, and the count must not tell when
            self._uncounted = {part for part in ast.walk(node) if isinstance(part, ast.For)}
        self.generic_visit(node)
        if isinstance(node, ast.ClassDef):
            _allow_own_size(node)
        if isinstance(node, ast.If) and self._hooks.marked is None:
            node.test = self._forcible(node)
        for body in bodies(node):
            for loop, following in itertools.pairwise(body if self._hooks.marked is None else ()):
                if isinstance(loop, ast.While) and not isinstance(loop.test, ast.Constant):
                    goes_on = ast.UnaryOp(ast.Not(), self._is_forced(following, loop.test))
                    loop.test = ast.copy_location(ast.BoolOp(ast.And(), [goes_on, loop.test]), loop.test)
            body[:] = [line for statement in body for line in (*self._marks(statement), statement)]
        for body, hook in openings:
            body.insert(0, _statement(hook, node))
        if decorator:
            node.decorator_list.append(decorator)  # type: ignore[attr-defined]
        del self._scope[len(self._scope) - is_definition :]
        return node

    def _loader_decorator(self, node: ast.AST) -> ast.Call | None:
        """Return a caching decorator if `node` defines a function that only loads pictures; else None."""
        if not isinstance(node, ast.FunctionDef) or len(self._scope) > 1:
            return None
        if not (names := picture_loaders.outside_names(node)):
            return None
        source, parts = self._source, list(ast.walk(node))
        blocks = {source.name_at(part) for part in parts if isinstance(part, ast.stmt)}
        places = {place_of(source.label, part) for part in parts if isinstance(part, ast.expr)}
        if blocks & self._hooks.pauses:
            return None
        swept = places & self._hooks.values
        return _call("loader", names, tuple(sorted(swept)), tuple(sorted(blocks)), like=node)

    def _forcible(self, branch: ast.If) -> ast.expr:
        """Return the test of an `if`, changed so that `Run.force` can send it either way."""
        test = ast.BoolOp(ast.Or(), [self._is_forced(branch.body[0], branch.test), branch.test])
        if branch.orelse:
            test = ast.BoolOp(
                ast.And(), [ast.UnaryOp(ast.Not(), self._is_forced(branch.orelse[0], branch.test)), test]
            )
        return ast.copy_location(test, branch.test)

    def _is_forced(self, first: ast.stmt, like: ast.AST) -> ast.expr:
        asks = _call("force", self._source.name_at(first), like=like)
        return ast.BoolOp(ast.And(), [ast.Name("_balance_forced", ast.Load()), asks])

    def _openings(self, node: ast.AST) -> list[tuple[list[ast.stmt], str]]:
        """Return (body, hook name) for each loop or `except` body that must begin by calling a hook."""
        if isinstance(node, ast.ExceptHandler):
            return [(node.body, "check_failure")]
        if isinstance(node, ast.For) and self._hooks.most_turns and node not in self._uncounted:
            return [(node.body, "count")]
        if not isinstance(node, ast.While):
            return []
        openings = [(loop.body, "piece") for loop in _loops_over_pieces(node)]
        if self._hooks.most_turns:
            openings.append((node.body, "turn"))
        if self._has_threads:
            idle = _idle_branch(node.body) if _only_asks(node.test) else None
            openings += [(node.body, "loop")] if idle is None else [(idle, "idle"), (node.body, "loop")]
        return openings

    def _marks(self, statement: ast.stmt) -> list[ast.stmt]:
        name, hooks = self._source.name_at(statement), self._hooks
        is_marked = name in (self._source.blocks if hooks.marked is None else hooks.marked)
        calls = [hook for hook, wanted in (("pause", name in hooks.pauses), ("hit", is_marked)) if wanted]
        return [ast.copy_location(ast.Expr(_call(hook, name, like=statement)), statement) for hook in calls]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_used, name = node is not self._unused, self._name_called(node)
        is_method = isinstance(node.func, ast.Attribute)
        draws = name in self._shapes or (is_method and name in _SURFACE_METHODS)
        site = self._site(name, node) if draws and not _is_on_super(node) else None
        if _seeds_from_ticks(node, self._source.tree):
            node.args[0] = _call("vary", node.args[0], like=node)
        if isinstance(node.func, ast.Attribute) and (draws or not _is_unbound(node.func)):
            # Visited whole, it would be taken for a method that is kept
            node.func.value = self.visit(node.func.value)
        else:
            node.func = self.visit(node.func)
        node.args, node.keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        if (
            name == "collidepoint"
            and self._hooks.marked is None
            and not (node.keywords or _is_on_super(node))
        ):
            return _call("collidepoint", _holder(node), *node.args, like=node)
        return self._drawing_call(node, name, site, is_used) if site else _surface_call(node, name)

    def _name_called(self, call: ast.Call) -> str:
        """Return the called method's name, or the original name of a function imported from pygame."""
        if isinstance(call.func, ast.Attribute):
            return call.func.attr
        return self._imported.get(getattr(call.func, "id", ""), "")

    def _drawing_call(self, call: ast.Call, name: str, site: tuple[str, ast.expr], is_used: bool) -> ast.Call:
        rest: dict[str, Any] = {"like": call, "keywords": call.keywords}
        is_unseen = site[0] in self._hooks.unseen and not is_used
        is_plain = len(call.args) == 2 and not call.keywords and ast.Starred not in map(type, call.args)
        if name == "blit" and is_plain and not is_used:
            hook = "unseen_blit" if is_unseen else "plain_blit"
            this = [ast.Name("self", ast.Load())] if self._is_in_method() else []
            return _call(hook, *site, _holder(call), *call.args, *this, **rest)
        if name not in self._shapes:
            return _call(name, *site, is_used, _holder(call), *call.args, **rest)
        if is_unseen:
            return _call("unseen", call.func, *call.args, **rest)
        return _call("shape", *site, is_used, call.func, *call.args, **rest)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr == "blit" and isinstance(node.ctx, ast.Load):  # as in `blit = screen.blit`
            return _call("blitter", self._named_site("blit"), node.value, like=node)
        return _call("unbound", node.value, node.attr, like=node) if _is_unbound(node) else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if "Surface" in map(last_name, ast.walk(node)):  # as in `type(picture) == pygame.Surface`
            for side in (node.left, *node.comparators):
                if isinstance(side, ast.Call) and ast.unparse(side.func) == "type" and len(side.args) == 1:
                    side.func = ast.copy_location(ast.Name("_balance_type_of", ast.Load()), side)
        return node

    def _site(self, name: str, call: ast.Call) -> tuple[str, ast.expr]:
        """Return an identifier for a drawing call, and an AST node for the object that it seems to draw."""
        subjects = call.args[1:3][::-1] if name in _SHAPES else call.args[:2]
        owners = [
            subject.value.id
            for subject in subjects
            if isinstance(subject, ast.Attribute) and isinstance(subject.value, ast.Name)
        ]
        if self._is_in_method():
            owners.append("self")
        owner = ast.Name(owners[0], ast.Load()) if owners else ast.Constant(None)
        words = self._words_for(subjects[0]) if subjects else ""
        return self._named_site(f"{name} {words[:40].replace('|', '')}".strip()), owner

    def _is_in_method(self) -> bool:
        function = self._scope[-1] if self._scope else None
        return isinstance(function, Function) and [arg.arg for arg in function.args.args[:1]] == ["self"]

    def _words_for(self, subject: ast.expr) -> str:
        """Return a name for a drawn object: `enemies` within `for e in enemies`, else its variable's name."""
        root = next((node.id for node in ast.walk(subject) if isinstance(node, ast.Name)), "")
        is_a_name = isinstance(subject, ast.Name | ast.Attribute | ast.Subscript)
        return self._loops.get(root) or (ast.unparse(subject) if is_a_name else "")

    def _named_site(self, what: str) -> str:
        """Return a unique identifier for a drawing call, in the form `file|function|what|occurrence`.

        It has no line number, so that edits elsewhere in the file do not change what agents observe.
        """
        site = f"{self._source.label}|{'.'.join(definition.name for definition in self._scope)}|{what}"
        self._site_counts[site] += 1
        return f"{site}|{self._site_counts[site]}"


# What follows recognises the idioms whose meaning depends on real time passing.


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


def _loops_over_pieces(loop: ast.While) -> list[ast.For]:
    """Return the `for` loops in a game loop that update the display after each item that they draw."""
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


def _seeds_from_ticks(call: ast.Call, module: ast.AST) -> bool:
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
