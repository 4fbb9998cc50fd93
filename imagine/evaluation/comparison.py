"""Two models on the same books, with a paired bootstrap interval for the difference."""

from typing import Any

import numpy as np

from imagine.evaluation.metrics import f1, percent, ratio

_RESAMPLES = 2000


def compare(true: np.ndarray, first: np.ndarray, second: np.ndarray, names: list[tuple[str, str]]) -> dict[str, Any]:
    """From `[books, labels]` matrices. The gain is the second's micro-F1 less the first's, in points."""
    counts = np.stack(
        [part for said in (first, second) for part in (2 * (true & said).sum(1), true.sum(1) + said.sum(1))], 1
    )
    kinds, times = np.unique(counts, axis=0, return_counts=True)  # books with the same counts are interchangeable
    sums = np.random.default_rng(0).multinomial(len(true), times / len(true), _RESAMPLES) @ kinds
    gains = ratio(sums[:, 2], sums[:, 3]) - ratio(sums[:, 0], sums[:, 1])
    each = zip(names, true.sum(0).tolist(), f1(true, first, 0), f1(true, second, 0), strict=True)
    return {
        "books": len(true),
        "first": percent(f1(true, first)),
        "second": percent(f1(true, second)),
        "gain": percent(f1(true, second) - f1(true, first)),
        "interval": [percent(bound) for bound in np.percentile(gains, [2.5, 97.5])],
        "per_genre": [
            {"category": category, "genre": genre, "books": books, "first": percent(a), "second": percent(b)}
            for (category, genre), books, a, b in each
            if books
        ],
    }
