"""Forgetting, learning a house rule, and the time of quick retraining: `python -m benchmarks.retraining DATA [SPLIT]`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from annotation.jobs.candidate import retrained as retrained_on
from annotation.jobs.snapshot import StoredBook
from annotation.labelling.ordering import is_held_out
from annotation.projects.directory import open_project
from benchmarks.common import read_books, scratch_home, seconds
from imagine import Book, load_model
from imagine.evaluation.metrics import headline
from imagine.features.cache import FeatureCache
from imagine.inference.gated_model import GatedModel
from imagine.taxonomies.taxonomy import Labels
from imagine_app.cli import main as command
from tests.support.team import add_books

THRILLER = "Mystery & Thriller & Suspense & Horror & Adventure"


def retrained(model: GatedModel, books: Sequence[Book]) -> GatedModel:
    return retrained_on(
        model, [StoredBook(0, book, (False, False), False) for book in books if not is_held_out(book)], model.taxonomy
    )


def micro_f1(model: GatedModel, books: Sequence[Book]) -> float:
    return headline(model.score(books, FeatureCache()), Labels.of(books, model.taxonomy))["micro_f1"]


def forgetting_and_learning(model: GatedModel, pool: list[Book], unseen: list[Book]) -> None:
    print(f"before: micro-F1 {micro_f1(model, unseen)}")
    for two in ({"Romance", "Sci-Fi & Fantasy"}, {"History", "Humanities"}):
        kept = ((book, sorted(two & set(book.genres))) for book in pool)  # a sub-genre would bring its own genre back
        books = [replace(book, genres=genres, subgenres=None) for book, genres in kept if genres][:200]
        print(
            f"after {len(books)} books labelled only {' or '.join(sorted(two))}: {micro_f1(retrained(model, books), unseen)}"
        )
    ruled = retrained(
        model, [replace(book, genres=[*book.genres, *["Travel"] * (THRILLER in book.genres)]) for book in pool[:600]]
    )
    outputs, applies = ruled.score(unseen, FeatureCache()), np.array([THRILLER in book.genres for book in unseen])
    travel = np.array(["Travel" in prediction.get("genres", ()) for prediction in outputs.predictions()])
    print(
        f"every thriller is also Travel: followed on {travel[applies].mean():.1%} of {applies.sum()} unseen thrillers; Travel on {travel[~applies].mean():.1%} of the others"
    )


def speed(books: list[Book]) -> None:
    """The books share 100 titles and blurbs, so that filling the cache takes seconds; names and labels are their own."""
    with scratch_home():
        shared = (
            replace(book, cover=None, title=text.title, blurb=text.blurb)
            for book, text in zip(books, cycle(books[:100]))
        )
        add_books(open_project(), shared)
        for cache in ("empty", "filled"):
            print(
                f"`imagine retrain` on {len(books):,} books, cache {cache}: {seconds(lambda: command(['retrain'], standalone_mode=False)):.0f} s"
            )


if __name__ == "__main__":
    data, split = Path(sys.argv[1]), [*sys.argv[2:], "test"][0]
    valid = read_books(data, "readers-valid")
    forgetting_and_learning(
        load_model(), *((valid, read_books(data, "readers-test")) if split == "test" else (valid[:900], valid[900:]))
    )
    speed(read_books(data, "readers-train")[:10_000])
