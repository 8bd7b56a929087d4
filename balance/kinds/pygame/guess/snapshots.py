"""Reading the same many variables in every frame, faster than one by one."""

import re
from typing import Any

from balance.kinds.pygame.variables import UNREADABLE, Variables


class Snapshots:
    """Reads expressions that are each a path, such as `game.player.score`, or the length of one."""

    def __init__(self, expressions: list[str]) -> None:
        self._roots = [re.findall(r"\w+", expression.removeprefix("len("))[0] for expression in expressions]
        self._readers = [
            eval(f"lambda {root}: {expression}")
            for root, expression in zip(self._roots, expressions, strict=True)
        ]

    def take(self, variables: Variables) -> list[float]:
        """Return each one's value; NaN for those that cannot be read."""
        roots: dict[str, Any] = dict.fromkeys(self._roots)
        for root in roots:
            try:
                roots[root] = variables[root]
            except KeyError:
                continue
        values = []
        for root, read in zip(self._roots, self._readers, strict=True):
            try:
                values.append(float(read(roots[root])))
            except UNREADABLE:
                values.append(float("nan"))
        return values
