"""Tables and progress bars. Text is never read as markup, since it may hold users' file names."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table

console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are text, and the rest numbers."""
    shown = Table(box=box.SIMPLE_HEAD)
    for i, title in enumerate(header):
        shown.add_column(title, justify="left" if i < left else "right", overflow="fold")
    for row in rows:
        shown.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    console.print(shown)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on standard error, where that is a terminal."""
    errors = Console(stderr=True)
    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def stages() -> Iterator[Callable[[str, int, int | None], None]]:
    """A line on standard error as each stage begins, so that a log shows them too, above one bar."""
    begun: set[str] = set()
    with progress("Training") as bar:

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in begun:
                begun.add(stage)
                print(stage, file=sys.stderr, flush=True)
            bar(done, total)

        yield show
