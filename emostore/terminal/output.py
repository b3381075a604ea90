"""Results go to standard output; notes and progress go to standard error."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console

from emostore.progress import Progress
from emostore.terminal.streams import Format, save_and_print
from emostore.terminal.tables import draw
from emostore.text_safety import printable

if TYPE_CHECKING:
    import pandas as pd

_LOG_SECONDS = 30


def console(*, stderr: bool = False) -> Console:
    """Return a console that takes text literally. Output to a file or a pipe is never wrapped."""
    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if terminal else 10_000)


def say(text: str) -> None:
    """Print a result."""
    console().print(printable(text), soft_wrap=True)


def note(text: str, style: str = "") -> None:
    """Print a remark."""
    console(stderr=True).print(printable(text), style=style, soft_wrap=True)


def show(table: "pd.DataFrame", format: Format = "table", out: str | None = None) -> None:
    """Print a table, and save it as `out`."""
    save_and_print(table, format, out)
    if format == "table":
        draw(console(), table)


class _Bar(Progress):
    """A live bar in a terminal; in a log, a line every half minute."""

    def __init__(self) -> None:
        from rich import progress as bars

        self.bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            console=console(stderr=True),
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=120,
            disable=not sys.stderr.isatty(),
        )
        self._lock = threading.Lock()
        self._logged = time.monotonic()

    def start(self, task: str, total: float | None = None) -> None:
        for earlier in self.bar.task_ids:
            self.bar.remove_task(earlier)
        self.bar.add_task(printable(task), total=total)

    def advance(self, amount: float = 1) -> None:
        with self._lock:
            for task in self.bar.tasks:
                self.bar.advance(task.id, amount)
                if self.bar.disable and task.time_remaining and time.monotonic() - self._logged > _LOG_SECONDS:
                    self._logged = time.monotonic()
                    minutes, seconds = divmod(int(task.time_remaining), 60)
                    self.note(f"{task.description}: {task.percentage:.0f}%, {minutes}:{seconds:02} left")

    def note(self, message: str) -> None:
        self.bar.console.print(printable(message), soft_wrap=True)

    status = note


@contextmanager
def progress() -> Iterator[Progress]:
    """Show a job's progress and notes on standard error, in place of the libraries' own chatter."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    shown = _Bar()
    if shown.bar.disable:
        yield shown
    else:
        with shown.bar:
            yield shown
