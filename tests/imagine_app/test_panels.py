"""Panels whose text comes from a cover or from a comparison's files."""

from imagine.books.samples import example_books
from imagine.recipes import results
from imagine.recipes.attention_weights import weigh_words
from imagine_app.ui.rendering import render

MARKUP = '"><img src=x onerror=alert(1)>${7*7}{{7*7}}`'


def assert_text(html):
    assert "&lt;img src=x" in html and "<img src=x" not in html and '""><' not in html


def test_a_covers_words_stay_text():
    cover = example_books()[1].cover
    words = [weighed._replace(word=weighed.word._replace(text=MARKUP)) for weighed in weigh_words(cover)]
    assert_text(render("typography.html:typography", cover=cover, words=words))


def test_a_comparisons_names_stay_text():
    rows = [results.known_results(own=False)["Recorded"]["rows"][0] | {"recipe": MARKUP, "encoders": MARKUP}]
    found = {"table": MARKUP, "shown": [results.cells(row) for row in rows], "rows": [results.numbers(rows[0])]}
    assert_text(render("inspector.html:recipes", comparisons={"Own": found}))
