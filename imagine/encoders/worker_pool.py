"""One worker for each core. Encoders that run side by side, a core each, beat encoders that take turns on all cores."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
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


@cache
def _workers(bulk: bool) -> ThreadPoolExecutor:
    """Two sets, so that one book does not queue behind a table."""
    return ThreadPoolExecutor(_CORES, "bulk" if bulk else "quick", _give_way)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_workers.cache_clear)  # threads do not outlive a fork


def start(tasks: Sequence[Callable[[], T]], beside: int = 0) -> list[Future[T]]:
    """Fewer tasks than cores share the spare ones, with the `beside` tasks that the caller is about to start."""

    def run(task: Callable[[], T]) -> T:
        threads = max(_CORES // (len(tasks) + beside), 1)
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)  # for this worker, not for threads that are already running
        return task()

    workers = _workers(max(len(tasks), beside) > _FEW)
    return [workers.submit(run, task) for task in tasks]
