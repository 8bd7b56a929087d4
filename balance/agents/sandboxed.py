"""Untrusted bots. Each episode is played by a new process, in a sandbox of its own."""

import ast
import hashlib
import json
import re
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from balance.agents.agent import Agent, Code, Untrusted
from balance.agents.policy import Policy, Seat
from balance.errors import BotFailure, InputError, shorten
from balance.isolation.sandbox import Limits, Sandbox
from balance.workspace import Workspace

EXPORTED = "bot"  # the tag of the cells to run, in a notebook that has others


def agent(name: str, file: str, text: str, function: str, limits: Limits, workspace: Workspace) -> Agent:
    """Return a Python file's or notebook's bot as an agent, without running it. `function` may be empty."""
    parts = cells(text) if file.lower().endswith(".ipynb") else ((file, text),)
    digest = f"{function}-{hashlib.sha256(repr([source for _, source in parts]).encode()).hexdigest()[:16]}"
    code = Code("", Path(), digest, workspace, untrusted=Untrusted(parts, function, limits))
    return Agent(name, "function", code=code, algorithm="function", origin=f"{file}, in a sandbox")


def cells(notebook: str) -> tuple[tuple[str, str], ...]:
    """Return the name and source of a notebook's code cells, without IPython's % and ! lines."""
    try:
        numbered = enumerate(json.loads(notebook)["cells"], 1)
        code = {at: cell for at, cell in numbered if cell["cell_type"] == "code"}
        tagged = {at: code[at] for at in code if EXPORTED in code[at].get("metadata", {}).get("tags", ())}
        sources = {at: "".join(cell["source"]) for at, cell in (tagged or code).items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("This is not a Jupyter notebook. Save it again, as an .ipynb file.") from None
    return tuple((f"cell {at}", _without_magics(source)) for at, source in sources.items())


def _without_magics(source: str) -> str:
    """Replace IPython's % and ! lines by `pass`, keeping the line numbers."""
    if source.startswith("%%") and not source.startswith(("%%time", "%%capture", "%%writefile")):
        return ""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        ast.parse(source)
        return source  # valid Python, so any such line is part of a string or an expression
    return re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", source)


class SandboxedPolicy(Policy):
    """A policy that sends observations to a bot in a sandbox, and checks each action that it returns."""

    def __init__(self, untrusted: Untrusted) -> None:
        self._untrusted, self._open = untrusted, ExitStack()

    def begin(self, seat: Seat) -> None:
        parts, function, limits = self._untrusted
        self.close()
        self._seat, self._sandbox = seat, self._open.enter_context(closing(Sandbox(limits)))
        # Not the episode's seed, from which a bot could predict the game's random draws.
        own_seed = int.from_bytes(hashlib.sha256(b"bot %d" % seat.seed).digest()[:4])
        self._sandbox.ask((parts, function, own_seed, dict(seat.planning)), is_move=False)

    def act(self, observation: Any) -> Any:
        legal, space = self._seat.legal, self._seat.env.action_space
        answer = self._sandbox.ask((observation, legal() if legal else None))
        try:
            given = np.array(answer, float).reshape(space.shape)
            with np.errstate(invalid="ignore", over="ignore"):
                action = given.astype(space.dtype)
            is_action = space.contains(action) and (space.dtype.kind == "f" or np.array_equal(action, given))
        except (TypeError, ValueError, OverflowError):
            is_action = False
        if not is_action:
            shown = shorten(json.dumps(answer)[:99], 40)
            raise BotFailure(f"it answered {shown}, which is not among the actions, {space}")
        return action if action.shape else action.item()

    def close(self) -> None:
        """End the bot's process."""
        self._open.close()
