import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from imagine.model.decisions import choose_nodes, scores_given_category
from imagine.taxonomies.reading import load_taxonomy
from tests.support.tiny import small_taxonomy

SMALL, BOOKS = small_taxonomy().tree, load_taxonomy().tree


def test_a_score_is_the_product_along_its_path():
    scores = scores_given_category(logit(np.array([0.3, 0.8, 0.5, 0.1, 0.5, 0.25])), SMALL)
    assert scores.round(3).tolist() == [1, 0.8, 0.5, 0.1, 0.4, 0.2]


def test_at_least_one_genre_is_chosen_and_at_most_the_limit():
    scores = np.array([[1, 0.1, 0.2, 0.1, 0.1, 0.1], [1, 0.6, 0.9, 0.7, 0.6, 0.6], [1, 0.9, 0.1, 0.1, 0.6, 0.7]])
    two, one = (choose_nodes(scores, 0.5, np.zeros(3), SMALL, most).astype(int)[:, 1:].tolist() for most in (2, 1))
    assert two == [[0, 1, 0, 0, 0], [0, 1, 1, 0, 0], [1, 0, 0, 1, 1]]
    assert one == [[0, 1, 0, 0, 0], [0, 1, 0, 0, 0], [1, 0, 0, 0, 1]]


@given(st.integers(0, 999), st.integers(1, 6))
def test_the_chosen_nodes_are_a_subtree_of_one_category(seed, most):
    rng = np.random.default_rng(seed)
    scores, category = scores_given_category(rng.normal(0, 3, (4, 3, len(BOOKS))), BOOKS), rng.integers(2, size=(4, 1))
    chosen = choose_nodes(scores, rng.random(len(BOOKS)), category, BOOKS, most)
    assert (chosen <= chosen[..., BOOKS.parent])[..., 2:].all() and (
        chosen <= (BOOKS.category == category[..., None])
    ).all()
    assert set(chosen[..., BOOKS.genres].sum(2).flat) <= set(range(1, most + 1))
