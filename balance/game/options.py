"""A player's options (named actions or groups of actions), and the `ban` parameter that forbids one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from balance.errors import pick
from balance.params import Param, Value
from balance.spaces import Spaces

BAN, NO_BAN = "ban", "none"
Options = Mapping[str, tuple[int, ...]]  # from an option's name to its actions, counted from 0
_MOST_LISTED = 30


def _by_label(spaces: Spaces, names: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Map each action name to the indices that have it. If `names` is incomplete, use numbers as names."""
    start, count = spaces.action[0].starts[0], spaces.action[0].counts[0]
    actions: dict[str, tuple[int, ...]] = {}
    for at, label in enumerate(names if len(names) == count else map(str, range(start, start + count))):
        actions[label] = (*actions.get(label, ()), at)
    return actions


def grouped(spaces: Spaces, names: Sequence[str], groups: Mapping[str, Sequence[str | int]]) -> Options:
    """Map the name of each group of actions to its action indices.

    An action outside `groups` forms a group of its own. Raises InputError if a group lists an unknown action.
    """
    if not spaces.is_one_choice:
        return {}
    single = _by_label(spaces, names)
    known = _by_label(spaces, ()) | single
    options = {
        name: tuple(at for each in members for at in known[pick(f"action of {name}", str(each), known)])
        for name, members in groups.items()
    }
    taken = {at for actions in options.values() for at in actions}
    return options | {name: at for name, at in single.items() if not taken & {*at} and name not in options}


@dataclass(frozen=True)
class BanParam(Param):
    """The `ban` parameter, which forbids the agent one action or one named group of actions.

    Its value is `none`, the name of the action or group, or the action's number.
    """

    actions: Options = field(default_factory=dict, compare=False)  # by name; `numbers` has them by number
    numbers: Options = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, spaces: Spaces, names: Sequence[str], options: Options) -> "BanParam":
        """Return the parameter that forbids an action, given the actions' `names` and named groups."""
        actions = {**_by_label(spaces, names), **options}
        actions = {name: at for name, at in actions.items() if name.casefold() != NO_BAN} | {NO_BAN: ()}
        return cls(
            BAN,
            NO_BAN,
            help="an action that the agent may not take",
            choices=tuple(dict.fromkeys([NO_BAN, *options])) if len(options) <= _MOST_LISTED else (),
            actions=actions,
            numbers=_by_label(spaces, ()),
        )

    def check(self, value: Any) -> Value:
        text = str(value).strip()
        return text if text in self.numbers else pick("action to ban", text, self.actions, ", or its number")

    def banned(self, value: Value) -> frozenset[int]:
        """Return the indices, from 0, of the actions forbidden when `ban` is set to `value`."""
        return frozenset(self.actions.get(str(value), self.numbers.get(str(value), ())))
