"""Estimating how strongly a value affects gameplay, by following it through the variables it flows into."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from balance.kinds.pygame.code import vocabulary as words
from balance.kinds.pygame.code.program import ANY_OBJECT, RESULT, Program, Variable
from balance.kinds.pygame.code.uses import Purpose, Use, Uses, is_position

WEAK, STRONG = 1.0, 3.0  # the bearing of a position, and of a speed or a spawn rate; that of a colour is 0
_BEARINGS = {
    Purpose.LOOKS: 0.0,
    Purpose.SIZE: 0.5,
    Purpose.UNKNOWN: 0.5,
    Purpose.PLACE: WEAK,
    Purpose.PACE: WEAK,
}
_BEARINGS |= {Purpose.TEST: 1.5, Purpose.PROGRESS: 2.0, Purpose.COUNT: 2.5}
_BEARINGS |= dict.fromkeys((Purpose.MOTION, Purpose.TIMING, Purpose.CHANCE), STRONG)
_FADING = 0.9  # with each variable that a value passes through
_READ_BY_PYGAME = ("rect", "radius")  # of a sprite, to find its collisions


class Flow:
    """Rates how strongly each variable in a script affects gameplay (its bearing), from 0 to `STRONG`."""

    def __init__(self, program: Program) -> None:
        self.program, self.uses = program, Uses(program)
        self._reads: dict[str, list[tuple[Variable, ast.AST]]] = defaultdict(list)  # by the variable's name
        for node in program.nodes:
            is_read = isinstance(node, ast.Call) or isinstance(getattr(node, "ctx", None), ast.Load)
            if is_read and (variable := program.variable(node)):
                self._reads[variable[1]].append((variable, node))
        self._bearings: dict[Variable, float] = {}
        self._variables_uses: dict[Variable, list[Use]] = {}

    def reads(self, variable: Variable) -> Iterator[ast.AST]:
        """Yield the expressions that may read a variable."""
        for other, node in self._reads.get(variable[1], ()):
            holders = variable[0], other[0]
            are_attributes = all(each == ANY_OBJECT or isinstance(each, ast.ClassDef) for each in holders)
            if other == variable or (are_attributes and ANY_OBJECT in holders):
                yield node

    def bearing(self, use: Use) -> float:
        """Return how strongly a value that is used in this way affects gameplay, from 0 to `STRONG`."""
        self._solve(use.into)
        return self._of_use(use)

    def reached(self, variables: list[Variable], depth: int) -> list[Use]:
        """Return the uses of these variables, and of those that they are copied to in up to `depth` steps."""
        self._solve(variables)
        uses = [use for variable in dict.fromkeys(variables) for use in self._variables_uses[variable]]
        onward = [each for use in uses if use.purpose is Purpose.STORED for each in use.into]
        return uses + (self.reached(onward, depth - 1) if depth and onward else [])

    def _solve(self, variables: list[Variable]) -> None:
        """Rate the effect on gameplay of these variables and all they flow into, iterating until stable."""
        pending, new = list(variables), []
        while pending:
            if (variable := pending.pop()) not in self._variables_uses:
                uses = self._variables_uses[variable] = [self.uses.of(node) for node in self.reads(variable)]
                pending += [onward for use in uses for onward in use.into]
                new.append(variable)
        is_settled = False
        while not is_settled:  # bearings only rise, and take few values
            is_settled = True
            for variable in reversed(new):
                if (bearing := self._of_variable(variable)) > self._bearings.get(variable, 0.0):
                    self._bearings[variable], is_settled = bearing, False

    def _of_use(self, use: Use) -> float:
        if use.purpose is not Purpose.STORED:
            matters = use.acts or any(map(self._bearings.get, use.into))
            return _BEARINGS[use.purpose] if matters else 0.0
        # A dict's entry is read by its key. Only if the key is never written out does the whole dict count.
        is_keyed = use.items and use.into and use.into[0][1] == use.items[-1] and use.items[-1] in self._reads
        into = use.into[:1] if is_keyed else use.into
        onward = max((self._bearings.get(each, 0.0) for each in into), default=0.0)
        return max(_FADING * onward, min(onward, WEAK))

    def _of_variable(self, variable: Variable) -> float:
        name, uses = variable[1], self._variables_uses[variable]
        bearing = max(map(self._of_use, uses), default=0.0)
        if name in words.LOOKS and variable[0] != RESULT:
            return 0.0
        if name in _READ_BY_PYGAME and isinstance(variable[0], ast.ClassDef):
            bearing = max(bearing, WEAK)
        if is_position(name):
            return min(bearing, WEAK)
        if words.is_of_rules(name):
            is_only_shown = all(use.purpose is Purpose.LOOKS for use in uses)
            return STRONG if bearing else 0.0 if is_only_shown else WEAK  # its way into play may be hidden
        if name in words.POINTS:
            return min(max(bearing, WEAK), _BEARINGS[Purpose.PROGRESS])
        return bearing
