"""Progress with rate and time left: a bar on a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from scenestore.cli.app import complain

LOG_SECONDS = 15


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Gives ``update(done, total, free=0)``. ``free`` of the done ones took no time, and are left out of the rate."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    # While the bar is shown, rich puts whatever else is written to stderr above it.
    messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = TextColumn(label), BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal)
    task, logged = bar.add_task("", total=None), time.monotonic()
    first: tuple[float, int] | None = None

    def update(done: int, total: int, free: int = 0) -> None:
        nonlocal first, logged
        if done == free:
            return
        now, text = time.monotonic(), f"{done:,} of {max(total, done):,}"
        # The clock and the bar start at the first result, after the models' own download bars.
        first = first or (now, done - free)
        if worked := done - free - first[1]:
            rate = worked / max(now - first[0], 1e-3)
            text += f", {rate:.1f} a second, {timedelta(seconds=round(max(total - done, 0) / rate))} left"
        bar.start()
        bar.update(task, completed=done, total=max(total, done), description=text)
        if bar.disable and now - logged >= LOG_SECONDS:
            logged = now
            complain(f"{label} {text}")

    try:
        yield update
    finally:
        if not bar.disable:
            bar.stop()
