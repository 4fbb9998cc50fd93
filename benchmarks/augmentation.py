"""Paraphrases against plain oversampling: `python -m benchmarks.augmentation DATA [BOOKS] [TARGET] [TEXT_MODEL]`.

The `tfidf` recipe is trained on BOOKS of `readers-train`, by genre and without covers: alone, with the rows that
`imagine augment` writes, and with copies of those rows' sources. Thresholds are fitted on `readers-valid`.
"""

import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import read_books, scratch_home
from imagine import Book, load_model
from imagine.books.book_file import BookFile, labelled_books
from imagine.evaluation.metrics import MIN_SUPPORT, f1, interval, label_matrices, percent
from imagine.recipes.catalogue import recipe_config
from imagine.recipes.training import train_recipe
from imagine.taxonomies.reading import load_taxonomy
from imagine.taxonomies.taxonomy import Labels, Taxonomy
from imagine.training.corpus import Split
from imagine.training.generation.augment import GenerationSettings, augment


def main(data: str, count: str = "400", target: str = "10", model: str = "HuggingFaceTB/SmolLM2-360M-Instruct") -> None:
    taxonomy = Taxonomy.model_validate(load_taxonomy().model_dump() | {"subgenres": ()})
    pool, valid, test = (
        [replace(book, cover=None, subgenres=None) for book in read_books(Path(data), f"readers-{name}") if book.blurb]
        for name in ("train", "valid", "test")
    )
    books = random.Random(0).sample(pool, int(count))
    with scratch_home() as home:
        print(augment(books, taxonomy, GenerationSettings(model, target=int(target)), home / "new.jsonl"), flush=True)
        new, by_title = labelled_books(BookFile(home / "new.jsonl"), taxonomy)[0], {book.title: book for book in books}

        def matrices(name: str, extra: Sequence[Book]) -> tuple[np.ndarray, np.ndarray]:
            train_recipe(Split(taxonomy, [*books, *extra], valid), recipe_config("tfidf", {}), home / name)
            return label_matrices(load_model(home / name).score(test), Labels.of(test, taxonomy))

        extras = {"none": [], "copies": [by_title[book.title] for book in new], "paraphrases": new}
        results = {name: matrices(name, extra) for name, extra in extras.items()}
    supported = results["none"][0].sum(0) >= MIN_SUPPORT
    draws = [np.arange(len(test)), *np.random.default_rng(0).integers(len(test), size=(500, len(test)))]
    macro = {
        name: np.array([f1(true[rows], predicted[rows], 0)[supported].mean() for rows in draws])
        for name, (true, predicted) in results.items()
    }
    for name, (true, predicted) in results.items():
        print(f"{name}: macro-F1 {percent(macro[name][0])}, micro-F1 {percent(f1(true, predicted))}")
    for other in ("none", "copies"):
        gain = macro["paraphrases"] - macro[other]
        print(
            f"paraphrases over {other}: {percent(gain[0]):+} macro-F1, 95% interval {interval(gain[1:])}, on {len(test):,} books"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
