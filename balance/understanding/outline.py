"""Following calls and conditions in a game's source, to find branches that may end a game, life or level."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from balance.hosts.code import BlockFacts, Change
from balance.understanding import words

TURNING = 3  # the weight from which a branch may end a game, a life or a stage
_MOST_NAMESAKES = 3  # a call is not followed if more functions have its name
_DEPTH = 3  # of calls within calls that are followed
_GATED_LINES = 6  # a core branch that has this many lines may be what switches play on and off
_SCENE = words.Words(r"states?|scenes?")
_ONLY_ASKS = words.Words(r"check\w*|is|has|test|detect|width|height|size")
_ALSO_PLAY = words.Words(r"reset \w+|load|back|close|home|save|controls")  # as in `reset_cooldown`


class Outline:
    """Answers questions about a game's source, divided into blocks: runs of statements that execute together.

    `core` names the blocks that run in every frame of play, and `setup` those that ran before play began.
    """

    def __init__(self, facts: dict[str, BlockFacts], core: frozenset[str], setup: frozenset[str]) -> None:
        self.facts, self._core = facts, core
        self._children: dict[str | None, list[str]] = defaultdict(list)
        self._changes: dict[str, list[tuple[str, Change]]] = defaultdict(list)
        self._bodies: dict[str, list[str]] = defaultdict(list)  # of the functions with each name
        for name, block in facts.items():
            self._children[block.parent].append(name)
            for change in block.changes:
                self._changes[words.spaced(change.name)].append((name, change))
            if block.parent is None and block.function:
                self._bodies[block.function].append(name)
        self._setup_functions = {facts[name].function for name in setup - core if facts[name].parent is None}
        self._loop_functions = {
            (facts[name].file, facts[name].function) for name in core if facts[name].waits
        }
        self._mentioned = {
            name for block in facts.values() for name in (*block.names, *block.calls, *block.reads)
        }
        self.body, self.reach = cache(self._body), cache(self._reach)
        self.gates: set[str] = set()  # the variables that decide whether play goes on
        self._find_gates()

    def _body(self, name: str) -> tuple[str, ...]:
        """Return the code block `name`, and the blocks nested in it that are behind no further `if`."""
        plain = (
            child
            for child in self._children[name]
            if self.facts[child].is_loop or self.facts[child].ends_loop or not self.facts[child].holds
        )
        return (name, *(block for child in plain for block in self.body(child)))

    def _reach(self, name: str, depth: int = _DEPTH) -> tuple[BlockFacts, ...]:
        """Return the facts of the code that the block `name` always runs, following calls `depth` deep."""
        found = [self.facts[block] for block in self.body(name)]
        for call in sorted({call for block in found for call in block.calls} if depth else ()):
            bodies = [body for body in self._bodies.get(call, ()) if body not in self._core]
            if len(self._bodies.get(call, ())) <= _MOST_NAMESAKES:
                found += [block for body in bodies for block in self.reach(body, depth - 1)]
        return tuple(found)

    def all_within(self, name: str) -> set[str]:
        """Return every code block nested in the block `name`, or in the functions that it calls."""
        found, waiting = set(), [name]
        while waiting:
            if (block := waiting.pop()) not in found:
                found.add(block)
                waiting += self._children[block]
                waiting += [body for call in self.facts[block].calls for body in self._bodies.get(call, ())]
        return found

    def ancestors(self, name: str) -> Iterator[str]:
        """Yield the code blocks that enclose the block `name`, the innermost first."""
        while (parent := self.facts[name].parent) is not None:
            yield (name := parent)

    def outermost(self, names: Collection[str]) -> list[str]:
        """Return the code blocks in `names` that are not nested in another of them, the longest first."""
        among = set(names)
        outermost = [name for name in among if among.isdisjoint(self.ancestors(name))]
        return sorted(outermost, key=lambda name: (-self.facts[name].lines, name))

    def branch_of(self, name: str) -> str:
        """Return the code block that starts the innermost branch around `name`; `name` if it is in none."""
        return next((block for block in (name, *self.ancestors(name)) if self.facts[block].holds), name)

    def is_used(self, name: str) -> bool:
        """Return whether the function around a code block is ever mentioned, or is a hook like `update`."""
        function = self.facts[name].function
        return (
            not function or function in self._mentioned or function.startswith(("on_", "_", "update", "draw"))
        )

    def changes_of(self, variable: str) -> list[tuple[str, Change]]:
        """Return (code block's name, change) for each assignment to a variable or attribute of this name."""
        return self._changes.get(words.spaced(variable), [])

    def adding_to(self, kind: words.Words) -> list[str]:
        """Return the code blocks, except input handlers, that add 1 to a variable named as in `kind`."""
        changes = (each for name, found in self._changes.items() if kind.are_all_of(name) for each in found)
        adding = (name for name, change in changes if (change.sign, change.value) == (1, "1"))
        return [name for name in adding if self.is_used(name) and not self.facts[name].handles_input]

    def is_displayed(self, variable: str) -> bool:
        """Return whether some statement seems to format a variable or attribute of this name as text."""
        shows = re.compile(rf"(str\(|\{{|format\(|% ?\(?)[^}}]{{0,30}}\b{re.escape(variable)}\b")
        return any(shows.search(code) for block in self.facts.values() for code in block.code)

    def labels_of(self, variable: str) -> list[str]:
        """Return the words that the source puts before a variable when it shows it, such as `Hits`."""
        labelled = re.compile(
            rf"([^\W\d][\w ]*)[:=\s]*(?:\{{|' \+ str\(|(?:\{{\}}|%\w)'(?:\.format\(| % \(?))"
            rf"(?:int\()?[\w.]*\b{re.escape(variable)}\b"
        )
        codes = (
            code for block in self.facts.values() if block.strings for code in block.code if variable in code
        )
        return [label for code in codes for label in labelled.findall(code)]

    def _find_gates(self) -> None:
        for name in self._core:
            block = self.facts[name]
            if block.is_loop:
                self.gates |= block.reads
            elif block.lines >= _GATED_LINES and not block.handles_input:
                self.gates |= _states_in(block)
        waiting = [child for name in self._core for child in self._children[name] if child not in self._core]
        for _ in range(2):  # a flag may lead to an ending through another
            for name in waiting:
                block = self.facts[name]
                if (block.leaves or self._effect(name) >= TURNING) and not block.handles_input:
                    self.gates |= _states_in(block)

    def sets_gate(self, blocks: Iterable[BlockFacts]) -> bool:
        """Return whether any of `blocks` sets a gate: a variable that decides whether play goes on."""
        changes = (change for block in blocks for change in block.changes if change.name in self.gates)
        return any(
            c.sign == 0 and (c.is_constant or c.value[:1].isupper()) and len(c.name) > 1 for c in changes
        )

    def can_lose_in(self, name: str) -> bool:
        """Return whether a code block has a branch that ends the game when lives or health run out."""
        branches = (child for child in self._children[name] if any(map(words.LIVES, self.facts[child].holds)))
        return any(self.says(child) - {"won"} and self.sets_gate(self.reach(child)) for child in branches)

    def starts_again(self, name: str) -> bool:
        """Return whether a code block restarts the game: it zeroes the score, or reruns setup or the loop."""
        reach = self.reach(name)
        calls = {call for block in reach for call in block.calls}
        zeroes = any(
            words.SCORE(c.name) and c.value == "0" and not c.sign for block in reach for c in block.changes
        )
        loops = {function for _, function in self._loop_functions}
        setting_up = (call for call in calls & self._setup_functions if words.NEW_GAME(call))
        return zeroes or not loops.isdisjoint(calls) or any(map(self._does_much, setting_up))

    def _does_much(self, function: str) -> bool:
        """Return whether a function runs more than one statement, counting the functions that it calls."""
        return any(sum(each.statements for each in self.reach(body)) > 1 for body in self._bodies[function])

    def copies_setup(self, blocks: Iterable[str]) -> bool:
        """Return whether any of the code blocks creates an object of a class that setup also created."""
        made = {call for name in blocks for each in self.body(name) for call in self.facts[each].calls}
        return any(call[:1].isupper() for call in made & self._setup_functions)

    def says(self, name: str) -> set[str]:
        """Return what a branch's texts and names say of the game's end: any of `won`, `lost` and `over`."""
        body = [self.facts[block] for block in self.body(name)]
        tests = [
            test for test in body[0].holds if not re.search(r"^not |!=| is not | or |[<>(]|== (0|None)", test)
        ]
        set_here = {change.name for block in body for change in block.changes}
        used = (word for block in body for word in block.names)
        names = [*tests, *(word for word in used if word in set_here or not _ONLY_ASKS(word))]
        strings = [text for block in body for text in block.strings]
        names += [text for text in strings if " " not in text]  # a state or a file
        said = {words.outcome(text) for text in strings} & {"won", "lost", "over"}
        kinds = {"won": words.WIN_NAME, "lost": words.LOSS_NAME, "over": words.OVER}
        return said | {kind for kind, matches in kinds.items() if any(map(matches, names))}

    def _effect(self, name: str) -> int:
        """Return a score for how strongly a branch's statements suggest the end of a game, life or level."""
        block, reach = self.facts[name], self.reach(name)
        leaves = any(self.facts[each].leaves for each in self.body(name))
        reaches_outcome = any(words.outcome(text) for each in reach for text in each.strings)
        signs = (
            4 if self.says(name) else 3 if reaches_outcome else 0,
            3 if any(each.exits for each in reach) else 0,
            3 if any(each.waits for each in reach) else 0,
            3 if self.sets_gate(reach) else 0,
            3 if self.starts_again(name) else 0,
            3 if leaves and (block.file, block.function) in self._loop_functions else 0,
        )
        return max(signs) + sum(map(bool, signs)) // 2

    def weight(self, name: str, counters: Collection[str] = ()) -> int:
        """Return a score for how likely a branch is to end a game, life or level, or change `counters`.

        `counters` are names of variables. From `TURNING` up, the branch is worth testing.
        """
        block = self.facts[name]
        changes = [change for each in self.reach(name) for change in each.changes if change.name in counters]
        may_turn = (
            changes
            or (block.leaves and block.function in self._gate_functions)
            or (block.ends_loop and block.parent in self._core)
            or any(words.is_cleared(test) and not words.LIVES(test) for test in block.holds)
            or any(_SCENE(word) for word in block.names if block.calls)
        )
        weight = max(self._effect(name), TURNING if may_turn else 0)
        is_stage = any(words.STAGE(change.name) for change in changes)
        return weight + 2 * is_stage + bool(weight and not block.reads.isdisjoint(counters))

    def is_a_collision(self, name: str) -> bool:
        """Return whether a branch runs when things touch, and does something then."""
        block = self.facts[name]
        return bool(block.code) and any(
            "collid" in test.casefold() and not test.startswith("not ") for test in block.holds
        )

    @cached_property
    def _gate_functions(self) -> set[str]:
        """The functions whose results decide whether play goes on."""
        blocks = (self.facts[name] for name in self._core)
        setting = (block for block in blocks if any(change.name in self.gates for change in block.changes))
        return {call for block in setting for call in block.calls} | self.gates

    def is_not_play(self, blocks: Iterable[str]) -> bool:
        """Return whether any of these code blocks quits, pauses, restarts or changes a setting."""
        for name in blocks:
            body = [self.facts[block] for block in self.body(name)]
            names = [call for block in body for call in block.calls]
            names += [change.name for block in body for change in block.changes]
            names += [text for block in body for text in block.strings if "." in text]  # files
            toggles = any(
                c.value.startswith("not ") and c.name in c.value for block in body for c in block.changes
            )
            if any(block.exits for block in body) or self.starts_again(name) or toggles:
                return True
            if any(words.NOT_PLAY(word) and not _ALSO_PLAY(word) for word in names):
                return True
        return False


def _states_in(block: BlockFacts) -> set[str]:
    """Return the variables that a block's condition tests as a flag or a state, and not as a quantity."""
    tests = (
        test for whole in block.holds for test in whole.split(" or ") if not re.search(r"[<>]|collid", test)
    )
    tested = (re.split(r" (?:==|!=|in|not in|is) ", test.removeprefix("not "))[0] for test in tests)
    return {
        words.last_name(path) for path in tested if re.fullmatch(r"[\w.]*[^\W\d]\w+(\(.*\)|\['\w+'\])?", path)
    } & block.reads
