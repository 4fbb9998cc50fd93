import numpy as np
import pytest

from imagine.taxonomies.taxonomy import Labels
from imagine.training.thresholds import best_thresholds
from tests.support.tiny import small_taxonomy

TAXONOMY, BOOKS = small_taxonomy(), 6000


def separated(rng, true, cut):
    """Scores that only a threshold of `cut` sorts without a mistake."""
    return np.where(true, cut + 0.1 * rng.random(true.shape), cut - 0.1 * rng.random(true.shape))


def test_each_level_gets_its_own_best_threshold_from_the_books_that_label_it():
    rng = np.random.default_rng(0)
    true, known = rng.random((BOOKS, 6)) < 0.5, np.ones((BOOKS, 6), bool)
    true[:, :2] = True  # the category, and the genre that has sub-genres
    scores = separated(rng, true, np.array([0, 0.5, 0.5, 0.5, 0.3, 0.3]))
    true[BOOKS // 10 :, 4:] = known[BOOKS // 10 :, 4:] = False
    thresholds = best_thresholds(scores, Labels(true, known), TAXONOMY)
    assert thresholds[1:].tolist() == pytest.approx([0.5, 0.5, 0.5, 0.3, 0.3], abs=0.05)


def test_a_hard_genre_gets_a_lower_threshold_than_an_easy_one():
    rng = np.random.default_rng(0)
    scores = np.column_stack(
        [np.ones(BOOKS), *rng.beta([[0.1], [0.1], [2]], [[0.1], [0.1], [8]], (3, BOOKS)), np.zeros((BOOKS, 2))]
    )
    thresholds = best_thresholds(
        scores, Labels(rng.random(scores.shape) < scores, np.ones(scores.shape, bool)), TAXONOMY
    )
    assert thresholds[3] < thresholds[1] - 0.15 and thresholds[1] == pytest.approx(thresholds[2], abs=0.01)
