"""A table of books in, a table of predictions out, a few rows at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import Any

from imagine.books.rows import Record, Row
from imagine.books.writers import Columns, write_table
from imagine.inference.resuming import Answering
from imagine.progress import track
from imagine.taxonomies.taxonomy import Taxonomy

_COLUMNS: Columns = {
    "id": str,
    "title": str,
    "authors": list,
    "isbn": str,
    "category": str,
    "category_score": float,
    "genres": list,
    "genre_scores": str,
    "bisac": list,
    "branch": str,
    "uncertain": bool,
    "model": str,
    "warning": str,
    "error": str,
}


@dataclass
class Tally:
    report: Callable[[str], Any]  # takes a line for each row that failed or lost its cover
    classified: int = 0
    failed: int = 0

    def __str__(self) -> str:
        return f"{self.classified:,} of {self.classified + self.failed:,} books classified."


def classify(
    answering: Answering, taxonomy: Taxonomy, rows: Iterable[Row], total: int, tally: Tally
) -> Iterator[tuple[Record, Record]]:
    """For each row, its prediction as a spreadsheet row, and as it is."""
    rows, ahead = tee(rows)
    headings = {genre.name: genre.bisac for genre in taxonomy.genres}
    for row, answer in track(zip(rows, answering(ahead), strict=True), "Classifying", total):
        tally.failed += "error" in answer
        tally.classified += "error" not in answer
        if problem := answer.get("error") or answer.get("warning"):
            tally.report(f"Row {row.number}: {problem}")
        genres = answer.get("genres", [])
        shown = {
            "genre_scores": "; ".join(f"{answer['scores'][genre]:.2f}" for genre in genres),
            "bisac": [headings[genre].get(answer["category"], "") for genre in genres],
        }
        yield {"title": row.book.title, "authors": row.book.authors, "isbn": row.book.isbn, **answer, **shown}, answer


def write_predictions(path: Path, answers: Iterable[tuple[Record, Record]]) -> None:
    as_is = path.suffix.lower() == ".jsonl"
    write_table(path, _COLUMNS, (answer if as_is else flat for flat, answer in answers))
