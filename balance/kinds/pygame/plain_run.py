"""Running a failed script as plain `python game.py`, to learn whether the game or balance is at fault."""

import importlib.util
import os
import re
import subprocess
import sys

from balance import usercode
from balance.isolation import child
from balance.kinds.pygame.runtime.source import source_of
from balance.kinds.pygame.runtime.zero import idioms
from balance.kinds.pygame.spec import Script
from balance.workspace import current
from balance.workspace.watching import unwatched

_SECONDS = 4
_ASKS = re.compile(r"(?<![\w.])(?<!def )input\(")


def advice(script: Script, folder: str, error: BaseException | None) -> str:
    """Return advice on a script's error, after checking whether it also fails when run without balance."""
    if not (isinstance(error, SyntaxError) or script.spec.answers) and _ASKS.search(
        source_of(script.path, script.entry).text
    ):
        return 'It asks in the terminal, and was answered "1". In a spec, say what to type: answers = ["3"].'
    module = ["-m", f"{script.package}.{script.path.stem}"] if script.package else [str(script.path)]
    if not isinstance(error, SyntaxError) and _needs_zero(script):
        if importlib.util.find_spec("pgzero") is None:
            return (
                "Pygame Zero is not installed here, so the game could not be run plainly. Play it. If it "
                "fails so, fix the game; if not, play it through an Adapter."
            )
        module = (
            module if idioms.imports_zero(source_of(script.path, script.entry)) else ["-m", "pgzero", *module]
        )
    if error is not None and _fails_alike(script, module, folder, error):
        return "Fix the game."
    return (
        f"It did not fail so when run plainly for {_SECONDS} s with no key pressed. If it does not when you "
        "play it, balance cannot follow something that it does: play it through an Adapter."
    )


def _needs_zero(script: Script) -> bool:
    source = source_of(script.path, script.entry)
    return idioms.imports_zero(source) or idioms.is_script(source)


def _fails_alike(script: Script, module: list[str], folder: str, error: BaseException) -> bool:
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(script.root), *sys.path]), "NO_COLOR": "1"}
    try:
        with child.allowing(3 * _SECONDS), unwatched:
            said = subprocess.run(
                [sys.executable, "-B", *module, *script.spec.args],
                cwd=script.path.parent / folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            ).stderr.decode(errors="replace")
    except subprocess.TimeoutExpired:
        return False
    finally:
        current.reset()
    lines = re.findall(r", (line \d+)\)$", usercode.explain(error))
    is_same_place = isinstance(error, SyntaxError) or all(re.search(rf"{line}\b", said) for line in lines)
    return is_same_place and bool(re.search(rf"^[\w.]*{type(error).__name__}\b", said, re.MULTILINE))
