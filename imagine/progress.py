"""Progress of long jobs: a bar with time left on a terminal, or any listener that is installed."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send `(stage, done, total)` to `listener` instead of drawing bars. It may raise to cancel."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def throttled(listener: Listener, seconds: float) -> Listener:
    """`listener`, but called at most once in so many seconds, and at each stage's first two steps."""
    due = 0.0

    def call(stage: str, done: int, total: int) -> None:
        nonlocal due
        if done <= 1 or time.monotonic() >= due:
            due = time.monotonic() + seconds
            listener(stage, done, total)

    return call


def track[T](items: Iterable[T], stage: str, total: int, done: int = 0) -> Iterator[T]:
    """Yield `items`, which are steps `done + 1` to `total` of a stage."""
    listener = _listener.get()
    if listener is None:
        interval = 0.2 if sys.stderr.isatty() else 30
        yield from tqdm(items, stage, total, initial=done, mininterval=interval, delay=1, smoothing=0.02)
        return
    for count, item in enumerate(items, done):
        listener(stage, count, total)
        yield item
