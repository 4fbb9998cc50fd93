"""Two models on the same books, with a paired bootstrap interval for the difference."""

from typing import Any

import numpy as np

from imagine.evaluation.metrics import f1, percent, ratio

_RESAMPLES = 2000


def _resampled_f1(true: np.ndarray, *answers: np.ndarray) -> np.ndarray:
    """`[answers, resamples]`: the micro-F1 of each on the same draws of books."""
    counts = np.stack([part for said in answers for part in (2 * (true & said).sum(1), true.sum(1) + said.sum(1))], 1)
    kinds, times = np.unique(counts, axis=0, return_counts=True)  # books with the same counts are interchangeable
    sums = np.random.default_rng(0).multinomial(len(true), times / len(true), _RESAMPLES) @ kinds
    return ratio(sums[:, ::2], sums[:, 1::2]).T


def _bounds(values: np.ndarray) -> list[float]:
    return [percent(bound) for bound in np.percentile(values, [2.5, 97.5])]


def interval(true: np.ndarray, said: np.ndarray) -> list[float]:
    """The 95% interval of one model's micro-F1."""
    return _bounds(_resampled_f1(true, said)[0])


def compare(true: np.ndarray, first: np.ndarray, second: np.ndarray, names: list[tuple[str, str]]) -> dict[str, Any]:
    """From `[books, labels]` matrices. The gain is the second's micro-F1 less the first's, in points."""
    before, after = _resampled_f1(true, first, second)
    each = zip(names, true.sum(0).tolist(), f1(true, first, 0), f1(true, second, 0), strict=True)
    return {
        "books": len(true),
        "first": percent(f1(true, first)),
        "second": percent(f1(true, second)),
        "gain": percent(f1(true, second) - f1(true, first)),
        "interval": _bounds(after - before),
        "per_genre": [
            {"category": category, "genre": genre, "books": books, "first": percent(a), "second": percent(b)}
            for (category, genre), books, a, b in each
            if books
        ],
    }
