"""Changing a book on purpose: to watch its route change, and to find what moved its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import numpy as np
from PIL import Image, ImageFilter, ImageStat

from imagine.books.book import Book, plain_text
from imagine.books.images import encode_image, open_cover
from imagine.evaluation.metrics import f1, label_matrices, percent
from imagine.features.encoders import EncodedBooks
from imagine.inference.batch_output import BatchOutput
from imagine.inference.gated_model import GatedModel
from imagine.model.branches import BRANCHES
from imagine.progress import track
from imagine.taxonomies.taxonomy import Labels, Taxonomy

DEGREES = (0, 0.25, 0.5, 0.75, 1)
COVER_GRID = (3, 4)  # columns, rows
_SPANS = 24


@dataclass(frozen=True)
class Change:
    blur: float = 0  # of the cover; 1 leaves it blank
    cut: float = 0  # the share of the blurb's words taken off its end; 1 takes the title too
    blurb: str = ""  # stands in for the title and the blurb
    drop_names: bool = False

    def apply(self, book: Book) -> Book:
        if self.blur and book.cover:
            image = open_cover(book.cover)
            blurred = image.filter(ImageFilter.GaussianBlur(self.blur**2 * image.height / 16))
            book = replace(
                book, cover=encode_image(blurred if self.blur < 1 else Image.new("RGB", image.size, "white"))
            )
        if self.blurb:
            book = replace(book, title="", blurb=self.blurb)
        if self.cut:
            words = plain_text(book.blurb).split()
            book = replace(
                book,
                title=book.title if self.cut < 1 else "",
                blurb=" ".join(words[: round(len(words) * (1 - self.cut))]),
            )
        return replace(book, authors=(), publisher="") if self.drop_names else book


def damage_curves(model: GatedModel, books: Sequence[Book], taxonomy: Taxonomy) -> list[dict[str, Any]]:
    """Micro-F1 and the routes as covers blur and blurbs are cut. Every book needs a cover and a blurb."""
    labels, whole, rows = Labels.of(books, taxonomy), model.encode(books), []
    steps = list(product(("cover", "blurb"), DEGREES))
    for damaged, degree in track(steps, "Damaging books", len(steps)):
        if damaged == "cover":
            encoded = model.encode([Change(blur=degree).apply(book) for book in books]) if degree else whole
        else:
            encoded = _with_text(model, whole, [Change(cut=degree).apply(book) for book in books])
        output = model.score_encoded(encoded).in_taxonomy(taxonomy)
        scores = {
            name or "gate": percent(f1(*label_matrices(output.forced(name), labels))) for name in (None, *BRANCHES)
        }
        routes = {
            f"to_{name}": round(100 * float((output.route == index).mean()), 1) for index, name in enumerate(BRANCHES)
        }
        rows.append({"damaged": damaged, "degree": degree, "books": len(books), **scores, **routes})
    return rows


def _with_text(model: GatedModel, encoded: EncodedBooks, books: Sequence[Book]) -> EncodedBooks:
    """Other texts beside the same covers, which are not encoded again."""
    return replace(encoded, books=books, text=model.encode([replace(book, cover=None) for book in books]).text)


def influences(model: GatedModel, book: Book) -> tuple[list[tuple[str, float]], list[float]]:
    """How far the answer's mean score falls without each run of the blurb's words, and each cell of the cover."""
    whole = model.encode([book])
    base = model.score_encoded(whole)
    whole = whole.without_covers() if base.inputs.cover_skipped[0] else whole
    route, named = base.route[0], base.routed(base.chosen)[0] & (base.tree.level > 0)

    def mean_score(output: BatchOutput) -> np.ndarray:
        return output.scores[:, route][:, named].mean(1) * output.category_scores[:, base.category[0]]

    words = plain_text(book.blurb).split()
    read = min(len(words), model.manifest.config.text.max_tokens)
    spans = list(pairwise(np.linspace(0, read, min(read, _SPANS) + 1).astype(int)))
    shortened = [replace(book, blurb=" ".join(words[:start] + words[end:])) for start, end in spans]
    falls = mean_score(base) - mean_score(model.score_as_given(_with_text(model, whole[[0] * len(spans)], shortened)))
    runs = [(" ".join(words[start:end]), float(fall)) for (start, end), fall in zip(spans, falls, strict=True)] + [
        (" ".join(words[read:]), 0.0)
    ]
    if not book.cover or whole.covers[0].vector is None:
        return runs, []
    image, (columns, rows), covered = open_cover(book.cover), COVER_GRID, []
    for row, column in product(range(rows), range(columns)):
        patched = image.copy()
        box = (
            image.width * column // columns,
            image.height * row // rows,
            image.width * (column + 1) // columns,
            image.height * (row + 1) // rows,
        )
        patched.paste(tuple(map(round, ImageStat.Stat(image).mean)), box)
        covered.append(Book(cover=encode_image(patched, "PNG")))
    hidden = replace(model.encode(covered), books=[book] * len(covered), text=whole.text.expand(len(covered), -1))
    return runs, (mean_score(base) - mean_score(model.score_as_given(hidden))).tolist()
