import numpy as np

from imagine.training.cover_skipping import lowest_confidence

CONFIDENCE = np.linspace(1, 0.01, 100)


def test_covers_are_skipped_down_to_where_they_start_to_matter():
    assert lowest_confidence(CONFIDENCE, 0.3 * (np.arange(100) >= 60)) == CONFIDENCE[60]
    assert lowest_confidence(CONFIDENCE, np.full(100, 0.3)) == 1
    assert lowest_confidence(CONFIDENCE * (np.arange(100) < 90), np.zeros(100)) == 0
