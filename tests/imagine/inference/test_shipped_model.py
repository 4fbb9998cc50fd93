"""The shipped weights, through the Python API."""

import inspect
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from imagine import Book, load_model
from imagine.books.samples import example_books, sample_books
from imagine.features.names import author_keys, cover_keys, publisher_keys

SPACE, CRIME, COOKING, ROMANCE, JUNK_BLURB, BLANK_COVER = example_books()
KEYS = {"id", "category", "category_score", "genres", "scores", "branch", "gate", "uncertain", "model"}
KEYS |= {"language", "subjects", "confidence"}


def test_the_examples_get_their_genres(model, taxonomy):
    expected = [("fiction", "fantasy"), ("fiction", "mystery"), ("non-fiction", "food"), ("fiction", "romance")]
    for prediction, (category, genre) in zip(model.predict([SPACE, CRIME, COOKING, ROMANCE]), expected, strict=True):
        assert set(prediction) - {"cover_skipped"} == KEYS and json.dumps(prediction)
        assert (prediction["category"], prediction["uncertain"]) == (category, False)
        assert taxonomy.names([genre])[0] in prediction["genres"]
        assert list(prediction["scores"]) == [genre.name for genre in taxonomy.genres_of(category)]
        assert sum(prediction["gate"].values()) == pytest.approx(1, abs=1e-3)


def test_the_public_functions_can_be_inspected(model):
    assert list(inspect.signature(load_model).parameters) == ["source", "taxonomy"]
    assert list(inspect.signature(model.predict).parameters) == ["books", "branch", "min_score", "read_all"]


def test_the_route_follows_the_inputs(model):
    books = [
        Book(cover=COOKING.cover),
        Book(blurb=CRIME.blurb),
        Book(authors=["Agatha Christie"]),
        JUNK_BLURB,
        BLANK_COVER,
    ]
    predictions = model.predict(books)
    assert [p["branch"] for p in predictions] == ["visual", "textual", "textual", "visual", "textual"]
    assert [p["uncertain"] for p in predictions] == [False, False, True, False, False]
    assert predictions[0]["gate"] == {"multimodal": 0, "visual": 1, "textual": 0}
    assert any(genre.startswith("Mystery") for genre in predictions[2]["genres"])


def test_what_says_too_little_is_uncertain(model):
    books = [
        Book(cover=BLANK_COVER.cover),
        Book(blurb="xkcdq wvvz pltrr"),
        Book(blurb="Softcover, slightly foxed. Posted promptly."),
    ]
    assert [p["uncertain"] for p in model.predict(books)] == [True] * 3


def test_a_forced_branch_answers_even_without_its_input(model):
    mixed = Book(cover=COOKING.cover, blurb=CRIME.blurb, known_category="non-fiction")
    visual, textual = (model.predict([mixed], branch)[0]["genres"][0] for branch in ("visual", "textual"))
    assert visual.startswith("Cookbooks") and textual.startswith("Mystery")
    [by_gate], [forced] = (model.predict([Book(blurb=CRIME.blurb)], branch) for branch in (None, "visual"))
    assert forced["gate"] == by_gate["gate"] and forced["scores"] != pytest.approx(by_gate["scores"], abs=0.1)


def test_a_book_gets_the_same_answer_alone_and_in_a_batch(model):
    books = sample_books()[:3]
    assert model.predict(books)[1]["scores"] == pytest.approx(model.predict(books[1:2])[0]["scores"], abs=2e-3)


def test_html_emoji_and_long_blurbs(model):
    books = [Book(blurb=text) for text in (CRIME.blurb, f"<p><b>{CRIME.blurb}</b></p>", f"🔪 {CRIME.blurb} " * 50)]
    plain, marked_up, long = model.predict(books)
    assert marked_up["scores"] == pytest.approx(plain["scores"], abs=1e-3)
    assert long["genres"][0] == plain["genres"][0]


def test_an_unusable_cover_drops_the_cover_and_not_the_book(model):
    kept, lost, empty = model.predict([replace(CRIME, cover=b"text"), Book(id="x", cover="gone.jpg"), Book(id="y")])
    assert kept["branch"] == "textual" and "not a readable image" in kept["warning"]
    assert (set(lost), set(empty)) == ({"id", "error"},) * 2
    assert model.predict([]) == []


def test_the_cover_is_read_and_its_author_recognised(model):
    found = model.score_one(Book(cover=sample_books()[0].cover)).inputs[0:1]
    assert "PREJUDICE" in found.cover_text[0] and found.author_on_cover[0] and not found.known_author[0]


def test_names_are_normalised_and_unknown_ones_are_zero(model):
    spellings = [
        author_keys(Book(authors=[name]))
        for name in ("J. K. Rowling", "rowling, j.k.", "JK ROWLING (Goodreads Author)")
    ]
    assert spellings[0] == spellings[1] == spellings[2] and spellings[0][0] in cover_keys("BY J.K.ROWLING")
    assert publisher_keys(Book(publisher="Penguin Books Ltd.")) == publisher_keys(Book(publisher="penguin"))
    known, unknown = model.bundle.names.look_up([spellings[0], author_keys(Book(authors=["Qq Zz"]))])[0]
    assert known[:8].any() and not unknown.any()


def test_serving_imports_no_pykeen_and_needs_no_network(model):
    model.predict([CRIME])  # the encoders are now in the cache
    program = """
import socket, sys
socket.socket.connect = lambda *_: sys.exit("it used the network")
import imagine, imagine.books.samples
assert imagine.load_model().predict(imagine.books.samples.example_books()[:1])[0]["genres"] and "pykeen" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
