"""Following an expression outwards to what it is used for, such as moving a thing or timing a spawn."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from balance.kinds.pygame.code import vocabulary as words
from balance.kinds.pygame.code.program import ANY_OBJECT, COMPONENTS, RESULT, Program, Variable, path_of
from balance.kinds.pygame.runtime.rewrite import last_name
from balance.kinds.pygame.runtime.source import assignments

_SHOWING = {"render", "render_to", "Font", "SysFont", "Color", "fill", "blit", "blits", "set_alpha", "set_at"}
_SHOWING |= {
    "set_colorkey",
    "set_mode",
    "set_caption",
    "subsurface",
    "load",
    "print",
    "format",
    "str",
    "flip",
}
_SHOWING |= {"set_volume", "fadeout", "play", "init", "pre_init", "Channel", "set_num_channels", "rotozoom"}
_SIZING = {"Surface", "scale", "smoothscale", "scale_by", "inflate", "inflate_ip"}
_DRAWS = {"randint", "randrange", "uniform", "random", "choice", "choices", "gauss", "triangular", "rand"}
_RANGES = {"randint", "randrange", "uniform", "triangular"}
_STORING = {"append", "add", "insert", "extend", "appendleft"}
_ACTING = {"kill", "remove", "pop", "exit", "quit", "post", "move_ip", "empty", "clear", "set_timer"}
_WAITING = {"wait", "delay", "sleep"}
_Clause = ast.arguments | ast.pattern | ast.withitem | ast.ExceptHandler | ast.match_case
_Ending = ast.stmt | _Clause | ast.NamedExpr | ast.FormattedValue | ast.Dict  # where a value stops
_RECTANGLE = ("x", "y", "width", "height")


class Purpose(Enum):
    """What a value does where it is used."""

    LOOKS = auto()  # it is only drawn, printed or heard
    STORED = auto()  # in other variables, whose own uses then decide
    SIZE = auto()  # of a picture, which may be that of a thing
    PLACE = auto()  # a position, or an edge that one is tested against
    TEST = auto()  # any other condition
    PROGRESS = auto()  # a score or level to reach
    MOTION = auto()
    TIMING = auto()
    CHANCE = auto()
    COUNT = auto()  # of things that are made
    PACE = auto()  # of the whole game: its frame rate, or a wait
    UNKNOWN = auto()


@dataclass
class Use:
    """What one expression is used for, and the words to name it by, such as `ship.x` and `step`."""

    purpose: Purpose = Purpose.STORED
    into: list[Variable] = field(default_factory=list)  # that it is stored in, or whose setting it decides
    acts: bool = False  # it bears on play, whatever becomes of `into`
    subject: list[str] = field(default_factory=list)
    role: str = ""
    is_local: bool = False  # the subject starts with a variable of the code around it
    items: list[str] = field(default_factory=list)  # its indexes and keys in the lists and dicts around it
    operand: ast.AST | None = None  # the other side of the first operator that it meets
    operation: str = ""  # its role in that operator, such as `factor`
    addends: list[ast.AST] = field(default_factory=list)  # all that it is added to or taken from
    is_subtracted: bool = False
    is_drawn: bool = False  # it is an end of the range of a random number
    is_control: bool = False  # it decides whether, or how often, `into` is set
    comparison: ast.Compare | None = None

    def call_it(self, node: ast.AST | None, role: str = "") -> None:
        """Set `subject` from the variable in `node`, and set `role`, unless each is already set."""
        self.role = self.role or role
        if not self.subject and node:
            self.subject, self.is_local = main_path(node), True

    def call_after_operand(self) -> None:
        """If `subject` is unset, take it from the other operand: `ship.x` for the 5 in `(ship.x + 5, y)`."""
        if not self.subject:
            self.call_it(self.operand)
            self.items = [] if self.subject else self.items

    def settle(self, purpose: Purpose) -> None:
        """Set the purpose, unless an operation nearer to the expression has already set one."""
        if self.purpose is Purpose.STORED:
            self.purpose = purpose


def is_position(name: str) -> bool:
    """Return whether a name, such as `ship.rect.x`, is that of a position and not of a velocity."""
    return name in words.POSITIONS and name not in words.MOTION


class Uses:
    """Works out the `Use` of expressions in one script."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._effects: dict[ast.AST, tuple[list[Variable], bool]] = {}
        self._found: dict[ast.AST, Use] = {}

    def of(self, node: ast.AST) -> Use:
        """Return what the value of an expression is used for."""
        if node not in self._found:
            use, inner = Use(), node
            while self._passes_on(inner, use):
                inner = self._program.parents[inner]
            self._found[node] = use
        return self._found[node]

    def _passes_on(self, node: ast.AST, use: Use) -> bool:
        """Add to `use` what the parent of `node` does with it. Return whether the value flows further out."""
        match parent := self._program.parents[node]:
            case ast.BinOp(left, operator, right):
                other = right if node is left else left
                if isinstance(operator, ast.Add | ast.Sub):
                    use.addends.append(other)
                use.operand = use.operand or other
                use.is_subtracted ^= isinstance(operator, ast.Sub) and node is right
                use.operation = use.operation or _role_in(operator, node is left)
                use.role = use.role or use.operation
            case ast.Compare():
                self._compare(parent, node, use)
            case ast.Tuple(items) | ast.List(items) if node in items:
                if target := self._unpacked(parent, items.index(node)):
                    self._store([target], use)
                    return False
                use.items.insert(0, str(items.index(node)))
            case ast.Dict(keys, values) if node in values:
                key = getattr(keys[values.index(node)], "value", None)
                if isinstance(key, str) and not use.items:
                    use.into.append((ANY_OBJECT, key))
                if isinstance(key, str | int):
                    use.items.insert(0, str(key))
            case ast.Subscript(slice=index) if node is index:
                use.purpose, use.role = Purpose.PLACE, "index"
            case ast.Call(function) if node is not function:
                return self._argument(parent, node, use)
            case ast.Call(ast.Attribute(_, name)) if name in _SHOWING or name.startswith("collide"):
                return self._argument(parent, node, use)
            case ast.IfExp(test) if node is test:
                use.settle(Purpose.TEST)
            case ast.comprehension(target, items) if node is items and use.role != "count":
                self._loop_over(target, use)
                return False
            case ast.ListComp(ast.Call() as made) | ast.GeneratorExp(ast.Call() as made):
                use.acts = use.acts or (use.role == "count" and self._is_acting(made))
            case _ if isinstance(parent, _Ending):
                self._end_in(parent, node, use)
                return False
        return True

    def _end_in(self, parent: ast.AST, node: ast.AST, use: Use) -> None:
        """Complete `use` when the value of `node` ends up in `parent`, such as an assignment or an `if`."""
        match parent:
            case ast.Assign(targets):
                self._store(targets, use)
            case ast.AnnAssign(target) | ast.NamedExpr(target):
                self._store([target], use)
            case ast.AugAssign(target, operator):
                is_step = isinstance(operator, ast.Add | ast.Sub)
                use.is_subtracted ^= isinstance(operator, ast.Sub)
                if not is_step:
                    use.operation = use.operation or _role_in(operator, False)
                    use.role = use.role or use.operation
                use.addends = [target] if is_step else []
                self._store([target], use)
            case ast.arguments():
                function = self._program.parents[parent]
                use.into += [(function, arg.arg) for arg, default in defaults_of(parent) if default is node]
            case ast.Return():
                name = self._program.block_of(parent).scope[-1].name
                use.into.append((RESULT, name))
                use.call_it(ast.Name(name))
            case ast.For(target) if use.role != "count":
                self._loop_over(target, use)
            case ast.If() | ast.While() | ast.For():
                self._decide(parent, use)
            case ast.FormattedValue() | ast.Expr() | ast.Assert() | ast.Dict() | ast.MatchValue():
                use.purpose, use.into = Purpose.LOOKS, []
            case _:
                use.purpose, use.acts = Purpose.UNKNOWN, True

    def _loop_over(self, target: ast.expr, use: Use) -> None:
        """Complete `use` for a list whose items a loop assigns to `target`."""
        if isinstance(target, ast.Tuple) and use.role.isdigit():  # its place in a `zip`
            target = target.elts[min(int(use.role), len(target.elts) - 1)]
        use.addends = []
        self._store([target], use)

    def _unpacked(self, items: ast.AST, index: int) -> ast.expr | None:
        """Return the target of one of the values in an assignment such as `a, b = 1, 2`."""
        match self._program.parents[items]:
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)]) if index < len(targets):
                return targets[index]
        return None

    def _store(self, targets: Iterable[ast.expr], use: Use) -> None:
        for target in (part for whole in targets for part in getattr(whole, "elts", [whole])):
            if not (variable := self._program.variable(target)):
                continue
            path = path_of(target)
            use.into.append(variable)
            is_step = any(path_of(part)[: len(path)] == path for each in use.addends for part in _terms(each))
            if is_step and use.purpose is Purpose.STORED:
                use.role = f"step_{use.role}" if use.role in ("min", "max", "divisor") else "step"
            is_in_list = path[-1:] in (["0"], ["1"]) and variable[1] not in words.MOTION  # as in `shot[1]`
            if (is_step and is_in_list) or is_position(variable[1]):
                is_moved = is_step and use.purpose is Purpose.STORED
                use.acts = use.acts or (is_moved and not isinstance(target, ast.Name))
                use.settle(Purpose.MOTION if is_moved else Purpose.PLACE)
            if use.role == "plus" and (use.items or use.purpose is Purpose.PLACE):
                use.call_after_operand()
            use.call_it(target)

    def _argument(self, call: ast.Call, node: ast.AST, use: Use) -> bool:
        """Add to `use` what a call does with its argument `node`. Return whether the result carries it on."""
        program, name, path = self._program, last_name(call.func), path_of(call.func)
        position = call.args.index(node) if node in call.args else -1
        keyword, holder = getattr(node, "arg", None) or "", getattr(call.func, "value", None)
        is_discarded = isinstance(program.parents[call], ast.Expr)
        is_shape = "draw" in path[:-1] or "gfxdraw" in path
        if node is not call.func and not is_shape and (parameters := program.parameters(call, node)):
            return self._own_argument(call, parameters, use)
        if (
            name in _SHOWING
            or (is_shape and (is_discarded or position < 2))
            or path[-2:] == ["transform", "rotate"]
        ):
            use.purpose, use.into = Purpose.LOOKS, []
        elif name in _SIZING:
            use.purpose, use.acts = Purpose.SIZE, True
        elif name == "set_timer" or name.startswith("schedule"):  # the second is Pygame Zero's
            is_delay = position == 1 or keyword in ("millis", "delay")
            use.purpose, use.acts = Purpose.TIMING if is_delay else Purpose.LOOKS, True
            event = [part for part in main_path(call.args[0]) if part != "self"][-1:] if call.args else []
            use.subject = ["timer"] if event in ([], ["USEREVENT"]) else event
            use.role = use.role or "interval"
        elif name.startswith("tick") or name in _WAITING:
            use.purpose, use.acts = Purpose.PACE, True
            use.subject, use.is_local = ["wait" if name in _WAITING else "frame_rate"], name in _WAITING
        elif name in ("move_ip", "move") and holder:
            use.acts = True
            use.settle(Purpose.MOTION if name == "move_ip" or not use.role else Purpose.PLACE)
            axis = "y" if position == 1 or use.items == ["1"] else "x"
            use.role, use.items = "step", []
            use.call_it(ast.Attribute(holder, axis))
        elif name in _STORING and holder:
            use.addends = []
            self._store([holder], use)
            use.role = use.role or ("" if use.items else "item")
        elif is_discarded:
            use.settle(Purpose.UNKNOWN)
            use.acts = True
            use.call_it(call.func, keyword)
        else:
            loop = program.parents[call]
            counter = loop.target if isinstance(loop, ast.For | ast.comprehension) else None
            _pass_through(call, position, keyword, is_shape, counter, use)
            return True
        return False

    def _own_argument(self, call: ast.Call, parameters: list[Variable], use: Use) -> bool:
        use.into += parameters
        if not use.subject:
            callee = path_of(call.func)
            if callee[-1:] == ["__init__"]:
                callee = ["self"]
            elif callee[-1:] and callee[-1] in self._program.classes:
                callee = callee[-1:]
            use.subject, use.is_local = [*callee, parameters[0][1]], callee[:1] == ["self"]
        if (name := last_name(call.func)) in self._program.classes:
            if name in words.LOOKS:
                use.purpose, use.into = Purpose.LOOKS, []
            elif is_position(parameters[0][1]):
                use.settle(Purpose.PLACE)
        return False

    def _compare(self, comparison: ast.Compare, node: ast.AST, use: Use) -> None:
        sides = [comparison.left, *comparison.comparators]
        other = next(side for side in sorted(sides, key=lambda side: not main_path(side)) if side is not node)
        parts = [part for side in sides for part in ast.walk(side)]
        called = {last_name(part.func) for part in parts if isinstance(part, ast.Call)}
        tested = node if use.role == "every" or not main_path(other) else other
        name = ".".join(main_path(tested)[-2:])
        variables = {self._program.variable(part) for part in ast.walk(tested)}
        use.comparison, use.items = comparison, []
        if called & _DRAWS or variables & self._drawn:
            use.purpose, use.role = Purpose.CHANCE, "odds" if use.role in ("min", "max") else "chance"
            return
        if name in words.POINTS:
            use.settle(Purpose.PROGRESS)
        elif is_position(name):
            use.settle(Purpose.PLACE)
        elif "len" in called:
            use.settle(Purpose.COUNT)
        elif name in words.CLOCKS or variables & self._counters or called & {"get_ticks", "time"}:
            use.settle(Purpose.TIMING)
        use.settle(Purpose.TEST)
        use.role = {"": "limit", "plus": "margin", "minus": "margin"}.get(use.role, use.role)
        use.call_it(tested)

    def _decide(self, statement: ast.If | ast.While | ast.For, use: Use) -> None:
        """Complete `use` for a value that decides whether, or how often, a statement's body runs."""
        into, acts = self._effects_of(statement)
        use.into, use.acts, use.is_control = into, acts or isinstance(statement, ast.While), True
        use.settle(Purpose.TEST)
        made = next(self._things_made(statement.body), None)
        if isinstance(statement, ast.For):
            is_for_looks = made is not None and ".".join(path_of(made)) in words.LOOKS
            use.purpose = Purpose.LOOKS if is_for_looks else use.purpose if made else Purpose.TEST
        use.call_it(made or next(targets_in(statement.body), None))

    def _things_made(self, body: list[ast.stmt]) -> Iterator[ast.AST]:
        """Yield the script's own classes that some statements call, and then the lists that they add to."""
        calls = [node for statement in body for node in ast.walk(statement) if isinstance(node, ast.Call)]
        yield from (
            ast.Name(name) for call in calls if (name := last_name(call.func)) in self._program.classes
        )
        for call in calls:
            if isinstance(call.func, ast.Attribute) and call.func.attr in _STORING:
                yield call.func.value
            elif words.words_of(last_name(call.func)).startswith(("spawn", "add", "create", "new", "make")):
                yield call.func

    def _effects_of(self, statement: ast.If | ast.While | ast.For) -> tuple[list[Variable], bool]:
        """Return the variables that a statement's body sets, and whether it affects gameplay otherwise."""
        if statement not in self._effects:
            is_elif = len(statement.orelse) == 1 and isinstance(statement.orelse[0], ast.If)
            body = statement.body if is_elif else statement.body + statement.orelse
            nodes = [node for inner in body for node in ast.walk(inner)]
            stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
            calls = [node for node in nodes if isinstance(node, ast.Call)]
            stored += [call.func.value for call in calls if getattr(call.func, "attr", "") in _STORING]  # type: ignore[attr-defined]
            acts = (
                any(isinstance(node, ast.Return | ast.Break | ast.Continue | ast.Raise) for node in nodes)
                or any(getattr(node, "attr", "") in COMPONENTS for node in stored)
                or any(map(self._is_acting, calls))
            )
            self._effects[statement] = list(filter(None, map(self._program.variable, stored))), acts
        return self._effects[statement]

    def _is_acting(self, call: ast.Call) -> bool:
        is_own = bool(self._program.callees(call))
        return (is_own or last_name(call.func) in _ACTING) and ".".join(path_of(call.func)) not in words.LOOKS

    @cached_property
    def _counters(self) -> set[Variable | None]:
        """The variables that count up or down by one, or by a frame's time."""
        steps = (node for node in self._program.nodes if isinstance(node, ast.AugAssign))
        counting = (
            step for step in steps if getattr(step.value, "value", 0) == 1 or last_name(step.value) == "dt"
        )
        return {self._program.variable(step.target) for step in counting} - {None}

    @cached_property
    def _drawn(self) -> set[Variable | None]:
        """The local variables, other than positions, that are only ever set straight to a random number."""
        is_drawn: dict[Variable | None, bool] = {}
        for node in self._program.nodes:
            pairs = [(node.target, node)] if isinstance(node, ast.AugAssign) else assignments(node)
            for target, value in pairs:
                if isinstance(target, ast.Name) and not is_position(target.id):
                    variable, callee = self._program.variable(target), getattr(value, "func", value)
                    is_drawn[variable] = is_drawn.get(variable, True) and last_name(callee) in _DRAWS
        return {variable for variable in is_drawn if is_drawn[variable]}


def _pass_through(
    call: ast.Call, position: int, keyword: str, is_shape: bool, counter: ast.expr | None, use: Use
) -> None:
    """Add to `use` the role of an argument in a library call whose result carries it on, such as `min`.

    `counter` is the variable of the loop that runs over the result, if one does.
    """
    name, count = last_name(call.func), len(call.args)
    if name in ("min", "max"):
        use.role = use.role or ("max" if name == "min" else "min")
    elif name in _RANGES or (name == "range" and not counter):
        use.is_drawn = True
        if count == 2 and ast.unparse(call.args[0]) == f"-{ast.unparse(call.args[1])}":
            use.role = use.role or "spread"
        use.role = use.role or (
            "min" if position == 0 and count > 1 else "max" if position < 2 else "spacing"
        )
    elif name == "range":
        use.role = "count" if position == min(count - 1, 1) else "index"
        if counter and len(word := last_name(counter)) > 2:  # such as `row`
            use.items = [word]
        use.settle(Purpose.COUNT if use.role == "count" else Purpose.PLACE)
    elif name == "zip":
        use.role = use.role or str(position)
    elif name.endswith("Rect") or is_shape:
        slot = "".join(use.items[:1])  # in a tuple
        index = position if count == len(_RECTANGLE) and not is_shape else int(slot) if slot.isdigit() else -1
        index += 2 * (count == 2 and position == 1 and not is_shape)
        if use.role in ("plus", "minus"):
            use.call_after_operand()
        use.items = [_RECTANGLE[index]] if 0 <= index < len(_RECTANGLE) and not use.subject else []
        use.settle(Purpose.PLACE)
    elif name.startswith("collide") or keyword in COMPONENTS:
        use.items = [keyword, *use.items] if keyword else use.items
        use.settle(Purpose.PLACE)
    elif keyword:
        use.items.insert(0, keyword)
        use.into.append((ANY_OBJECT, keyword))
    elif name.startswith(("Vec", "vec")) and count == 2:
        use.items.insert(0, "xy"[position])


def _role_in(operator: ast.operator, is_first: bool) -> str:
    match operator:
        case ast.Add() | ast.Sub() if is_first:
            return "base"
        case ast.Add():
            return "plus"
        case ast.Sub():
            return "minus"
        case ast.Div() | ast.FloorDiv() if not is_first:
            return "divisor"
        case ast.Mod() if not is_first:
            return "every"
        case ast.Pow():
            return "power"
    return "factor"


def _terms(node: ast.AST) -> list[ast.AST]:
    """Return the terms of a sum, or the node itself if it is no sum."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return [*_terms(node.left), *_terms(node.right)]
    return [node]


def main_path(node: ast.AST) -> list[str]:
    """Return the names of the variable that an expression is most about: `shot_at` in `now - shot_at`."""
    match node:
        case ast.BinOp(left, ast.Sub(), right) if ".".join(main_path(left)) in words.CLOCKS:
            return main_path(right) or main_path(left)
        case ast.BinOp(left, _, right):
            return main_path(left) or main_path(right)
        case ast.UnaryOp(_, inner) | ast.Call(ast.Name("abs" | "len" | "int" | "round"), [inner, *_]):
            return main_path(inner)
    return path_of(node)


def targets_in(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Yield what each simple statement of a body sets or calls."""
    for statement in body:
        match statement:
            case ast.Assign([target, *_]) | ast.AugAssign(target) | ast.Expr(ast.Call(target)):
                yield target


def defaults_of(arguments: ast.arguments) -> list[tuple[ast.arg, ast.expr]]:
    """Return each parameter of a function that has a default, with that default."""
    by_keyword = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    by_position = zip([*arguments.posonlyargs, *arguments.args][::-1], arguments.defaults[::-1], strict=False)
    return [(parameter, default) for parameter, default in (*by_keyword, *by_position) if default]
