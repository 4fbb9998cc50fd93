"""Own schemes with no books, few and many: `python -m benchmarks.own_schemes DATA [SPLIT] [PART...]`.

DATA holds the folders bookcover30-titles, movies, germeval and subjects. The parts are accuracy, fine-tuning and speed.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import complete, imagine, read_books, seconds
from imagine import Book, load_model
from imagine.books.book_file import BookFile, labelled_books
from imagine.evaluation.metrics import f1, label_matrices, percent
from imagine.features.cache import FeatureCache
from imagine.inference.batch_output import BatchOutput
from imagine.inference.classifier import Classifier
from imagine.inference.cover_skipping import ReadCover
from imagine.inference.prediction import subject_nodes
from imagine.own_scheme.bundle import model_for_taxonomy
from imagine.own_scheme.training import train_on_books
from imagine.taxonomies.reading import load_taxonomy
from imagine.taxonomies.taxonomy import Labels, Taxonomy
from tests.support.tiny import table

SETS = {"bookcover30-titles": "bookcover30", "movies": "movies", "germeval": None}


def read_set(data: Path, name: str, split: str) -> tuple[Taxonomy, list[Book], list[Book]]:
    """GermEval has no validation table, so the first 500 of its training books serve as one."""
    taxonomy = load_taxonomy(SETS[name] or data / name / "taxonomy.csv")
    train = labelled_books(BookFile(data / name / "train.jsonl.gz"), taxonomy)[0]
    if not (judged := data / name / f"{split}.jsonl.gz").exists():
        return taxonomy, train[500:], train[:500]
    return taxonomy, train, labelled_books(BookFile(judged), taxonomy)[0]


def first_of_each_class(books: Sequence[Book], count: int = 8) -> list[Book]:
    seen, kept = Counter(), set()
    for row, book in enumerate(books):
        seen.update(book.genres)
        if any(seen[genre] <= count for genre in book.genres):
            kept.add(row)
    return [books[row] for row in sorted(kept)]


def figures(output: BatchOutput, labels: Labels) -> dict[str, float]:
    """Whether the first subject is a true label, and micro-F1 over all levels."""
    first = np.where(subject_nodes(output), output.path_scores, -1).argmax(1)
    top1 = labels.true[np.arange(len(first)), first].mean()
    return {"top-1": percent(top1), "micro-F1": percent(f1(*label_matrices(output, labels)))}


def accuracy(data: Path, split: str, fine_tune: bool = False) -> None:
    shipped = load_model()
    for name in list(SETS)[-1:] if fine_tune else SETS:
        taxonomy, train, judged = read_set(data, name, split)
        start, labels = model_for_taxonomy(taxonomy, shipped), Labels.of(judged, taxonomy)
        for books in [train] if fine_tune else ([], train if name == "germeval" else first_of_each_class(train)):
            model = train_on_books(start, books, fine_tune=fine_tune) if books else start
            found = figures(model.score(judged, FeatureCache(), ReadCover.IF_NEEDED), labels)
            print(f"{name}, {len(books):,} books{', fine-tuned' * fine_tune}: {found}", flush=True)


def seconds_a_book(model: Classifier, books: Sequence[Book]) -> float:
    model.predict(books[:8], read_all=True)
    return seconds(partial(model.predict, books)) / len(books)


def speed(data: Path, split: str) -> None:
    _, train, _ = read_set(data, "bookcover30-titles", split)
    with TemporaryDirectory() as scratch:
        few = table(Path(scratch, "few.csv"), train[:250])
        for run in ("first", "cached"):
            took = seconds(
                partial(imagine, "train", few, "--taxonomy", "bookcover30", "--quick", "--out", Path(scratch, run))
            )
            print(f"imagine train --quick on 250 books, {run}: {took:.1f} s")
    books, shipped = read_books(data / "books", "readers-valid"), load_model()
    thema = model_for_taxonomy(load_taxonomy(data / "subjects" / "thema.csv"), shipped)
    for kind, some in (("complete books", complete(books)[:128]), ("texts", [b for b in books if not b.cover][:128])):
        usual, under_thema = (seconds_a_book(model, some) for model in (shipped, thema))
        print(
            f"{kind}: {usual * 1000:.0f} ms a book; under Thema {under_thema * 1000:.0f} ms; {under_thema / usual:.2f}x"
        )


def main(data: str, split: str = "test", *parts: str) -> None:
    known = {"accuracy": accuracy, "fine-tuning": partial(accuracy, fine_tune=True), "speed": speed}
    for part in parts or known:
        known[part](Path(data), split)


if __name__ == "__main__":
    main(*sys.argv[1:])
