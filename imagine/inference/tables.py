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
from imagine.taxonomies.tree import PATH_SEPARATOR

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
    "subjects": list,
    "subject_scores": str,
    "confidence": float,
    "thema": list,
    "other_codes": list,
    "language": str,
    "estimated": bool,
}


@dataclass
class Tally:
    report: Callable[[str], Any]  # takes a line for each row that failed or has a warning
    classified: int = 0
    failed: int = 0
    estimated: bool = False

    def __str__(self) -> str:
        return f"{self.classified:,} of {self.classified + self.failed:,} books classified."


def _flattened(answer: Record) -> Record:
    """The cells for a prediction's nested values."""
    subjects = answer.get("subjects", [])
    codes = [(scheme, code) for subject in subjects for scheme, code in subject["codes"].items()]
    return {
        "genre_scores": "; ".join(f"{answer['scores'][genre]:.2f}" for genre in answer.get("genres", ())),
        "subjects": [PATH_SEPARATOR.join(subject["path"]) for subject in subjects],
        "subject_scores": "; ".join(f"{subject['score']:.2f}" for subject in subjects),
        **{wanted: [code for scheme, code in codes if scheme == wanted] for wanted in ("bisac", "thema")},
        "other_codes": [f"{scheme}: {code}" for scheme, code in codes if scheme not in {"bisac", "thema"}],
    }


def classify(answering: Answering, rows: Iterable[Row], total: int, tally: Tally) -> Iterator[tuple[Record, Record]]:
    """For each row, its prediction as a spreadsheet row, and as it is."""
    rows, ahead = tee(rows)
    for row, answer in track(zip(rows, answering(ahead), strict=True), "Classifying", total):
        tally.failed += "error" in answer
        tally.classified += "error" not in answer
        tally.estimated |= "estimated" in answer
        if problem := answer.get("error") or answer.get("warning"):
            tally.report(f"Row {row.number}: {problem}")
        book = {"title": row.book.title, "authors": row.book.authors, "isbn": row.book.isbn}
        yield {**book, **answer, **_flattened(answer)}, answer


def write_predictions(path: Path, answers: Iterable[tuple[Record, Record]]) -> None:
    as_is = path.suffix.lower() == ".jsonl"
    write_table(path, _COLUMNS, (answer if as_is else flat for flat, answer in answers))
