"""Printing: results to stdout, progress and warnings to stderr. Users' text is never read as markup."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn
from rich.table import Table

from balance import progress

_SECONDS_BETWEEN_LINES = 5.0  # where there is no terminal to draw a bar in


def print_table(columns: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, column in enumerate(columns):
        table.add_column(column, justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def print_warnings(warnings: Sequence[str]) -> None:
    """With the result, for whoever keeps only stdout."""
    for warning in warnings:
        click.echo(f"Warning: {warning}\n")


def print_json(value: Any) -> None:
    click.echo(json.dumps(_plain(value), indent=1, allow_nan=False, default=str))


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class _Terminal(progress.Listener):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[status]}"),
        )
        self.bars = Progress(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._tasks: dict[str, TaskID] = {}
        self._printed: dict[str, float] = {}

    def say(self, text: str) -> None:
        self._console.print(text)

    def warn(self, text: str) -> None:
        self._console.print(f"Warning: {text}", style="yellow")

    def update(self, task: str, done: int, total: int, seconds_left: float | None, note: str = "") -> None:
        status = f"{done:,} of {total:,} {note}"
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


@contextmanager
def showing_progress() -> Iterator[None]:
    terminal = _Terminal()
    try:
        with progress.heard_by(terminal):
            yield
    finally:
        if terminal.bars.live.is_started:
            terminal.bars.stop()
