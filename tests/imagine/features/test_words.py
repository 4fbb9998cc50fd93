"""The term tables, and the languages that they read."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from imagine import Book
from imagine.config import Config
from imagine.features.encoders import CoverFeatures, EncodedBooks
from imagine.features.language import count_words, detect_language
from imagine.features.words import TermTable
from imagine.model.targets import Targets
from imagine.training.word_statistics import fit_word_statistics, term_shares

BOOKS = [
    Book(title="Night Train", authors=["Quillon Marsh"], blurb="A story of Zebulon and a journey."),
    *(Book(title=f"Garden {n}", blurb="A story of a journey.") for n in range(5)),
]
TARGETS = Targets(
    torch.eye(2)[[0, 1, 1, 1, 1, 1]], torch.ones(6, 2, dtype=torch.bool), torch.zeros(6, dtype=torch.bool)
)


@pytest.fixture(scope="module")
def statistics():
    """With the first book, and without it."""
    encoded = EncodedBooks(BOOKS, [CoverFeatures()] * 6, torch.zeros(6, 0), torch.zeros(6, 0))
    return fit_word_statistics(encoded, TARGETS, [torch.arange(6) >= n for n in (0, 1)], Config())


def test_a_rare_word_speaks_for_its_books_labels_and_only_where_that_book_was_counted(statistics):
    rare, common, unknown = (
        statistics[0].rare_words.lifts(["A story of Zebulon", "A story", "Unheard"], 2)[:, 0].tolist()
    )
    assert rare > 0.5 and common == pytest.approx(0, abs=0.02) and unknown == pytest.approx(0, abs=1e-6)
    assert not statistics[1].rare_words.lifts(["Zebulon"], 2).any()


@pytest.mark.parametrize("read", ["QUILLONMARSH", "Quillon Narsh", "MARSH QUILLON", "nightTrain"])
def test_misread_lettering_is_still_recognised(statistics, read):
    assert statistics[0].cover_letters.lifts([read], 2)[0, 0] > 0.5


@given(st.lists(st.text("abc Z1é", max_size=20), max_size=6), st.sampled_from([0, 3, 1000]))
def test_a_texts_lifts_are_finite_and_its_own(texts, most):
    table = TermTable(*term_shares(TermTable.count(["aa bb", "bb cc", "cc Z1", "ab", "ba", "ca"]), TARGETS, most, 0.5))
    together = table.lifts(texts, 2)
    assert together.shape == (len(texts), 2) and together.isfinite().all()
    for text, lifts in zip(texts, together, strict=True):
        assert torch.allclose(lifts, table.lifts([text], 2)[0], atol=1e-6)


@given(st.text(st.characters()))
def test_any_text_has_a_two_letter_language_or_none(text):
    assert len(detect_language(text)) in {0, 2}


def test_languages_and_lengths_without_spaces():
    texts = {
        "en": "Emma",
        "pl": "Kuchnia polska",
        "zh": "這是一本關於家常菜的書，裡面有一百道簡單的食譜。",
        "he": "ספר בישול למתחילים",
        "": "123",
    }
    assert [detect_language(text) for text in texts.values()] == list(texts)
    assert count_words(texts["zh"], 0.6) > 10 and count_words(texts["pl"], 0.6) == 2
