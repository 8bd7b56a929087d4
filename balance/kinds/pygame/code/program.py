"""An index of a script's syntax trees: each node's parent, and which variable or function a name means."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from balance.kinds.pygame.runtime.rewrite import last_name
from balance.kinds.pygame.runtime.source import Block, Function, Source

# The attributes of a vector or rectangle. They count as parts of the variable that holds it.
COMPONENTS = {"x", "y", "left", "right", "top", "bottom", "center", "centerx", "centery", "topleft"}
COMPONENTS |= {"topright", "bottomleft", "bottomright", "midtop", "midbottom", "midleft", "midright"}
_LIBRARIES = {"pygame", "pg", "random", "math", "time", "np", "numpy", "os", "sys"}

# A variable is (its holder, its name). The holder is a function, the first base of a class, or one of these:
GLOBAL, ANY_OBJECT, RESULT = "<global>", "<any object>", "<result>"
Variable = tuple[ast.AST | str, str]


class Program:
    """An index of all of a script's source files. Types are unknown, so attributes are matched by name."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources
        self.parents: dict[ast.AST, ast.AST] = {}
        self.classes: dict[str, ast.ClassDef] = {}
        self.mentions: dict[str, list[ast.expr]] = defaultdict(list)  # every read of a name or an attribute
        self._functions: dict[str, list[Function]] = defaultdict(list)
        self._homes: dict[ast.AST, tuple[Source, Block]] = {}
        self._locals: dict[ast.AST, set[str]] = defaultdict(set)
        self._modules: dict[Source, set[str]] = defaultdict(set)  # the names of own modules that each imports
        self.nodes = [node for source in sources for node in self._index(source)]
        stems = {PurePosixPath(source.label).stem for source in sources}
        shared = []
        for node in self.nodes:
            match node:
                case ast.ClassDef(name=name):
                    self.classes[name] = node
                case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                    self._functions[name].append(node)
                    self._locals[node] |= {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
                case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                    self.mentions[last_name(node)].append(node)
                case ast.Name(id=name) if scope := self.block_of(node).scope:
                    self._locals[scope[-1]].add(name)
                case ast.Global(names=names) | ast.Nonlocal(names=names) if self.block_of(node).scope:
                    shared.append((self.block_of(node).scope[-1], names))
                case ast.alias(name=name) if name.rpartition(".")[2] in stems:
                    self._modules[self.source_of(node)].add(node.asname or name.rpartition(".")[2])
        for function, names in shared:
            self._locals[function] -= set(names)

    def _index(self, source: Source) -> Iterator[ast.AST]:
        """Yield the nodes of a file's statements, in the order of the text, and record where each belongs."""
        blocks = {statement: block for block in source.blocks.values() for statement in block.statements}
        pending: list[tuple[ast.AST, Block | None]] = [(source.tree, None)]
        while pending:
            node, block = pending.pop()
            if block := blocks.get(node, block):  # type: ignore[call-overload]
                self._homes[node] = source, block
                yield node
            for child in reversed(list(ast.iter_child_nodes(node))):
                if child._fields:  # an operator's node is shared
                    self.parents[child] = node
                    pending.append((child, block))

    def source_of(self, node: ast.AST) -> Source:
        """Return the file that a node is in."""
        return self._homes[node][0]

    def block_of(self, node: ast.AST) -> Block:
        """Return the run of statements that a node is in."""
        return self._homes[node][1]

    def statement_of(self, node: ast.AST) -> ast.stmt:
        """Return the innermost statement that an expression is in."""
        return next(outer for outer in self.ancestors(node) if isinstance(outer, ast.stmt))

    def is_run(self, statement: ast.stmt) -> bool:
        """Return whether a statement is code that runs, unlike a docstring."""
        return statement in self.block_of(statement).statements

    def is_local(self, name: str, function: ast.AST) -> bool:
        """Return whether a name is a parameter or a local variable of a function."""
        return name in self._locals[function]

    def class_of(self, node: ast.AST) -> ast.ClassDef | None:
        """Return the innermost class whose definition a node is in."""
        return next(
            (each for each in self.block_of(node).scope[::-1] if isinstance(each, ast.ClassDef)), None
        )

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the nodes that contain a node, from the innermost."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def lineage(self, cls: ast.ClassDef) -> list[ast.ClassDef]:
        """Return a class, and then its first base class and so on, as far as they are the script's own."""
        found = [cls]
        while bases := [base for each in found[-1].bases if (base := self.classes.get(last_name(each)))]:
            if bases[0] in found:
                break
            found.append(bases[0])
        return found

    def variable(self, node: ast.AST) -> Variable | None:
        """Return the variable of an expression such as `self.velocity[0]`; None if it is no variable."""
        match node:
            case ast.Name(id=name):
                scope = self.block_of(node).scope
                if scope and isinstance(scope[-1], ast.ClassDef) and name in self._locals[scope[-1]]:
                    return self.lineage(scope[-1])[-1], name
                functions = (each for each in scope[::-1] if isinstance(each, Function))
                return next((each for each in functions if name in self._locals[each]), GLOBAL), name
            case ast.Attribute(ast.Name(id="self" | "cls"), name) if cls := self.class_of(node):
                return self.lineage(cls)[-1], name
            case ast.Attribute(ast.Name(id=holder), name) if holder in self.classes:
                return self.lineage(self.classes[holder])[-1], name
            case ast.Attribute(holder, name) if name in COMPONENTS and not isinstance(holder, ast.Name):
                return self.variable(holder)
            case ast.Attribute(holder, name):
                return GLOBAL if last_name(holder) in self._modules[
                    self.source_of(node)
                ] else ANY_OBJECT, name
            case ast.Subscript(_, ast.Constant(str(key))):
                return ANY_OBJECT, key
            case ast.Call(ast.Attribute(_, "get"), [ast.Constant(str(key)), *_]):
                return ANY_OBJECT, key
            case ast.Subscript(holder) | ast.Starred(holder):
                return self.variable(holder)
            case ast.Call(function) if self.callees(node):
                return RESULT, last_name(function)
        return None

    def callees(self, call: ast.Call) -> list[Function | ast.ClassDef]:
        """Return the script's functions that a call may run; for a class with no `__init__`, the class."""
        name, root = last_name(call.func), call.func
        while isinstance(root, ast.Attribute):
            root = root.value
        if last_name(root) in _LIBRARIES and root is not call.func:
            return []
        holder, own = getattr(call.func, "value", None), self.class_of(call)
        if name in self.classes:
            return self._inherited(self.lineage(self.classes[name]), "__init__") or [self.classes[name]]
        if own and isinstance(holder, ast.Call) and last_name(holder.func) == "super":
            return self._inherited(self.lineage(own)[1:], name)
        if holder and last_name(holder) in self.classes:
            return self._inherited(self.lineage(self.classes[last_name(holder)]), name)
        if (
            own
            and holder
            and last_name(holder) == "self"
            and (found := self._inherited(self.lineage(own), name))
        ):
            return found
        return [] if name == "__init__" else list(self._functions.get(name, ()))

    def _inherited(self, lineage: list[ast.ClassDef], name: str) -> list[Function | ast.ClassDef]:
        methods = (item for cls in lineage for item in cls.body if isinstance(item, Function))
        return [method for method in methods if method.name == name][:1]  # type: ignore[return-value]

    def parameters(self, call: ast.Call, argument: ast.AST) -> list[Variable]:
        """Return the parameters of the script's own functions that an argument of a call may be given to."""
        found: list[Variable] = []
        for callee in self.callees(call):
            if isinstance(callee, ast.ClassDef):
                holder: ast.AST = self.lineage(callee)[-1]
                names = [last_name(item.target) for item in callee.body if isinstance(item, ast.AnnAssign)]
            else:
                holder, names = callee, [arg.arg for arg in (*callee.args.posonlyargs, *callee.args.args)]
                passes_self = bool(call.args) and last_name(call.args[0]) == "self"
                is_unbound = passes_self and last_name(getattr(call.func, "value", call)) in self.classes
                names = names[1:] if names[:1] in (["self"], ["cls"]) and not is_unbound else names
            if isinstance(argument, ast.keyword):
                found += [(holder, argument.arg)] if argument.arg else []
            elif (position := call.args.index(argument)) < len(names):  # type: ignore[arg-type]
                found.append((holder, names[position]))
        return found


def path_of(node: ast.AST) -> list[str]:
    """Return the names in an expression such as `self.ship.pos[0]`: here `self`, `ship`, `pos` and `0`."""
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Attribute(holder, name):
            return [*path_of(holder), name]
        case ast.Subscript(holder, ast.Constant(str(key) | int(key))) if (
            str(key).isalnum() or str(key).isidentifier()
        ):
            return [*path_of(holder), str(key)]
        case ast.Subscript(holder) | ast.Starred(holder) | ast.Call(holder):
            return path_of(holder)
    return []
