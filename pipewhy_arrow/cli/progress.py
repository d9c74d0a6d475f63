"""A scan's progress bar, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pipewhy_arrow.report.text import for_terminal
from pipewhy_arrow.scan.read import ScanProgress


@contextmanager
def progress_bar() -> Iterator[Callable[[ScanProgress], None] | None]:
    """Yields what updates the bar, or None where there is no terminal to draw on."""
    if not sys.stderr.isatty():
        yield None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("reading the lineage", total=None)

        def update(now: ScanProgress) -> None:
            part = min(now.rows / now.row_hint, 1) if now.row_hint else 0
            text = f"{now.position + 1}/{now.dataset_count} {for_terminal(now.dataset)}, {now.rows:,} rows"
            bar.update(task, description=text, completed=now.position + part, total=now.dataset_count)

        yield update
