"""One worker for each core. Encoders that run side by side, a core each, beat encoders that take turns on all cores."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

T = TypeVar("T")

_CORES = torch.get_num_threads()
_FEW = max(_CORES, 2)
_NICENESS = 5


def _give_way() -> None:
    """To the threads that save annotators' answers. Only on Linux has a thread a priority of its own."""
    if sys.platform == "linux":
        os.nice(_NICENESS)


# Two sets, so that one book does not queue behind a table.
_quick, _bulk = (ThreadPoolExecutor(_CORES, initializer=_give_way) for _ in range(2))


def start(tasks: Sequence[Callable[[], T]], beside: int = 0) -> list[Future[T]]:
    """Fewer tasks than cores share the spare ones, with the `beside` tasks that the caller is about to start."""

    def run(task: Callable[[], T]) -> T:
        threads = max(_CORES // (len(tasks) + beside), 1)
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)  # for this worker, not for threads that are already running
        return task()

    workers = _quick if max(len(tasks), beside) <= _FEW else _bulk
    return [workers.submit(run, task) for task in tasks]
