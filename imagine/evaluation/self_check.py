"""Checking this machine's device and precision against the CPU in fp32, on the example books."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from statistics import median

import numpy as np

from imagine.books.samples import example_books
from imagine.inference.classifier import Classifier

TOLERANCE = 0.2  # of a score. Rounding to int8 moves one by a few hundredths; a faulty device gives noise
_BOOKS = 4


@dataclass(frozen=True)
class Trial:
    scores: np.ndarray  # of every branch
    load_seconds: float  # to the first answer
    book_seconds: float

    def difference(self, other: Trial) -> float:
        """The largest between two scores; infinite if one is not a number."""
        return float(np.nan_to_num(np.abs(self.scores - other.scores), nan=np.inf).max())


def trial(load: Callable[[], Classifier], settings: dict[str, str] | None = None) -> Trial:
    """Classify some complete books one by one. `settings` are environment variables, for a new process only."""
    os.environ.update(settings or {})
    books, times = example_books()[:_BOOKS], [time.perf_counter()]
    model, scores = load(), []
    for book in books:
        output = model.score_one(book, read_all=True)
        scores.append(output.scores * output.category_scores[:, None, output.tree.category])
        times.append(time.perf_counter())
    first, *others = np.diff(times).tolist()
    return Trial(np.concatenate(scores), first, median(others))


def reference_trial(load: Callable[[], Classifier]) -> Trial:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(trial, load, {"IMAGINE_DEVICE": "cpu", "IMAGINE_PRECISION": "fp32"}).result()
