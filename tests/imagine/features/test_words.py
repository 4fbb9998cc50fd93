"""The opinions that are counted from the training books: term tables, and covers that look alike."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from imagine import Book
from imagine.config import Config
from imagine.features.encoders import CoverFeatures
from imagine.features.inputs import Encoded
from imagine.features.words import RUNS, WORDS, count_terms
from imagine.model.lookalikes import Lookalikes
from imagine.training.words import fit_lexicons, fit_terms

BOOKS = [
    Book(title="Night Train", authors=["Quillon Marsh"], blurb="A story of Zebulon and a journey."),
    *(Book(title=f"Garden {n}", blurb="A story of a journey.") for n in range(5)),
]
TARGETS = torch.eye(2)[[0, 1, 1, 1, 1, 1]]


@pytest.fixture(scope="module")
def lexicons():
    """With the first book, and without it."""
    encoded = Encoded(BOOKS, [CoverFeatures()] * 6, torch.zeros(6, 0), torch.zeros(6, 0))
    return fit_lexicons(encoded, TARGETS, torch.ones(6, 2), [torch.arange(6) >= n for n in (0, 1)], Config())


def test_a_rare_word_speaks_for_its_books_labels_and_only_where_that_book_was_counted(lexicons):
    counts = count_terms(["A story of Zebulon", "A story", "Unheard"], WORDS)
    rare, common, unknown = lexicons[0].rare_words.lifts(counts)[:, 0].tolist()
    assert rare > 0.5 and common == pytest.approx(0, abs=0.02) and unknown == pytest.approx(0, abs=1e-6)
    assert not lexicons[1].rare_words.lifts(count_terms(["Zebulon"], WORDS)).any()


@pytest.mark.parametrize("read", ["QUILLONMARSH", "Quillon Narsh", "MARSH QUILLON", "nightTrain"])
def test_misread_lettering_is_still_recognised(lexicons, read):
    assert lexicons[0].lettering.lifts(count_terms([read], RUNS))[0, 0] > 0.5


@given(st.lists(st.text("abc Z1é", max_size=20), max_size=6), st.sampled_from([0, 3, 1000]))
def test_a_texts_lifts_are_finite_and_its_own(texts, most):
    table = fit_terms(count_terms(["aa bb", "bb cc", "cc Z1", "ab", "ba", "ca"], WORDS), TARGETS, most, 0.5)
    together = table.lifts(count_terms(texts, WORDS))
    assert together.shape == (len(texts), 2) and together.isfinite().all()
    for text, lifts in zip(texts, together, strict=True):
        assert torch.allclose(lifts, table.lifts(count_terms([text], WORDS))[0], atol=1e-6)


def test_a_cover_takes_after_the_group_that_it_looks_like():
    lookalikes = Lookalikes(2, 3, 2)
    lookalikes.load_state_dict({"centres": torch.eye(3)[:2], "sizes": torch.tensor([2.0, 6.0]), "shares": torch.eye(2)})
    first, second, neither = lookalikes(5 * torch.eye(3))[:, 0].tolist()
    assert first > 2 and second < -2 and neither == pytest.approx(0, abs=1e-5)
    assert not Lookalikes(0, 3, 2)(torch.eye(3)).any()
