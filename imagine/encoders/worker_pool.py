"""One worker thread for each core. Encoders are faster side by side, on a core each, than in turn on all cores."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

import torch

_CORES = torch.get_num_threads()
_NICENESS = 5


def _lower_priority() -> None:
    """So that the threads that save annotators' answers go first. Only Linux has priorities for single threads."""
    if sys.platform == "linux":
        os.nice(_NICENESS)


@cache
def _pool(bulk: bool) -> ThreadPoolExecutor:
    """There are two pools, so that one book does not wait behind a table."""
    return ThreadPoolExecutor(_CORES, "bulk" if bulk else "quick", _lower_priority)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not outlive a fork


def submit[T](tasks: Sequence[Callable[[], T]], other_tasks: int = 0) -> list[Future[T]]:
    """The cores are divided among `tasks` and the `other_tasks` that the caller is about to submit."""

    def run(task: Callable[[], T]) -> T:
        threads = max(_CORES // (len(tasks) + other_tasks), 1)
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)  # affects this worker only
        return task()

    pool = _pool(bulk=max(len(tasks), other_tasks) > max(_CORES, 2))
    return [pool.submit(run, task) for task in tasks]
