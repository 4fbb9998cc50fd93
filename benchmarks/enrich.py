"""`enrich` beside `predict --out`, in each format: `python -m benchmarks.enrich DATA [RECORDS] [MODEL_BOOKS]`.

Both give the model the same rows, so it is timed once, on MODEL_BOOKS of them. Each command's other work is timed on
all RECORDS, with those predictions repeated. The books have no covers, which is the worst case. Times are CPU time.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import read_books, scratch_home
from imagine import Book, load_model
from imagine.books.book_file import BookFile
from imagine.books.enrich import enrich
from imagine.books.marc_writing import marc_record
from imagine.books.rows import Record, Row
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from imagine.inference.resuming import Answering, journal_for
from imagine.inference.tables import Tally, classify, write_predictions
from imagine.progress import listening
from tests.support.catalogues import composite, element, onix, product3, xlsx


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def write_catalogues(folder: Path, books: Sequence[Book]) -> list[Path]:
    def product(book: Book) -> str:
        text = element("CollateralDetail", composite("TextContent", TextType="03", Text=escape(book.blurb)))
        return product3(title=escape(book.title), blocks=text, reference=book.id)

    write_table(folder / "books.csv", BOOK_FIELDS, map(book_record, books))
    (folder / "books.xlsx").write_bytes(
        xlsx(Books=[("title", "blurb"), *((f" {b.title}", f" {b.blurb}") for b in books)])
    )
    (folder / "books.xml").write_text(onix(*map(product, books)), "utf-8")
    (folder / "books.mrc").write_bytes(b"".join(map(marc_record, books)))
    return sorted(folder.glob("books.*"))


def run_predict(path: Path, answering: Answering) -> None:
    source, out = BookFile(path), path.with_name("predictions.csv")
    with journal_for(out, "") as journal:
        write_predictions(out, classify(journal.around(answering), source, sum(1 for _ in source), Tally(str)))


def run_enrich(path: Path, answering: Answering) -> None:
    with journal_for(out := path.with_stem("enriched"), "") as journal:
        summary = enrich(BookFile(path), out, journal.around(answering), str)
    assert summary.enriched > 0.9 * summary.books, summary


def main(data: str, records: str = "10000", model_books: str = "200") -> None:
    found = cycle(book for book in read_books(Path(data), "readers-train") if book.blurb)
    books = [
        Book(id=str(number), title=book.title, authors=book.authors, blurb=book.blurb)
        for number, book in enumerate(islice(found, int(records)))
    ]
    model, sample, answers = load_model(), books[:: len(books) // int(model_books)], list[Record]()
    model.predict(sample[:2])
    in_model = cpu_seconds(lambda: answers.extend(model.predict(sample))) * len(books) / len(sample)
    print(f"The model on {len(books):,} records, from {len(sample):,}: {in_model:.0f} s")

    def repeated(rows: Iterable[Row]) -> Iterator[Record]:
        return (answer for _, answer in zip(rows, cycle(answers)))

    with scratch_home() as home, listening(lambda *_: None):
        for path in write_catalogues(home, books):
            plain, enriched = (cpu_seconds(run, path, repeated) for run in (run_predict, run_enrich))
            ratio = (in_model + enriched) / (in_model + plain)
            print(f"{path.suffix}: besides the model, predict {plain:.1f} s and enrich {enriched:.1f} s; {ratio:.3f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
