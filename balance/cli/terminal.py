"""Progress and warnings on stderr, while a command works."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from balance import progress

_SECONDS_BETWEEN_LINES = 5.0  # where there is no terminal to draw a bar in


class _Terminal(progress.Listener):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        title = TextColumn("{task.description}", markup=False)
        columns = title, BarColumn(), TextColumn("{task.fields[status]}")
        self.bars = Progress(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._tasks: dict[str, TaskID] = {}
        self._printed: dict[str, float] = {}
        self._phase: TaskID | None = None
        self._phase_due = math.inf  # when a phase is next worth a line, where there is no terminal

    def say(self, text: str) -> None:
        self._console.print(text)

    def warn(self, text: str) -> None:
        self._console.print(f"Warning: {text}", style="yellow")

    def update(self, task: str, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        status = f"{done}%" if note == progress.PERCENT else f"{done:,} of {total:,} {note}"
        if seconds_left is not None and done < total:
            status += ", {}:{:02} left".format(*divmod(math.ceil(seconds_left), 60))
        if self._console.is_terminal:
            if task not in self._tasks:
                self._tasks[task] = self.bars.add_task(task, status=status)
                self.bars.start()
            self.bars.update(self._tasks[task], completed=done, total=total, status=status)
        elif seconds_left and time.monotonic() - self._printed.get(task, -math.inf) > _SECONDS_BETWEEN_LINES:
            self._printed[task] = time.monotonic()
            self.say(f"{task}: {status}")

    def phase(self, text: str) -> None:
        if not self._console.is_terminal:
            if is_due := bool(text) and time.monotonic() > self._phase_due:
                self.say(f"{text}...")
            if is_due or not text or self._phase_due == math.inf:
                self._phase_due = time.monotonic() + _SECONDS_BETWEEN_LINES if text else math.inf
            return
        if self._phase is not None:
            self.bars.remove_task(self._phase)
        self._phase = self.bars.add_task(text, total=None, status="") if text else None
        if text:
            self.bars.start()
        elif not self._tasks:
            self.bars.stop()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show progress on stderr during a `with` block: as bars in a terminal, and as lines elsewhere."""
    terminal = _Terminal()
    try:
        with progress.heard_by(terminal):
            yield
    finally:
        if terminal.bars.live.is_started:
            terminal.bars.stop()
