"""Books, raw answers and final labels out of the store, in the format that the file's name says."""

import json
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from sqlalchemy import Connection, Row

from annotation.books.catalogue import BOOKS_WITH_FINAL_LABELS, book_from_row, books_of
from annotation.books.covers import cover_path
from annotation.consensus import final
from annotation.exchange.history import ENTRY_FIELDS, read_histories
from annotation.exchange.label_check import label_check
from annotation.exchange.subjects import Subjects
from annotation.projects.labels import StoredLabels
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy
from annotation.store import schema
from imagine.books.label_studio import task_of
from imagine.books.marc_writing import marc_record
from imagine.books.writers import BOOK_FIELDS, TABLE_SUFFIXES, book_record, write_table
from imagine.errors import InputError
from imagine.files import atomically

What = Literal["books", "answers", "labels"]

SUFFIXES: dict[What, tuple[str, ...]] = {
    "books": (".zip", *TABLE_SUFFIXES, ".json", ".mrc"),
    "answers": TABLE_SUFFIXES,
    "labels": TABLE_SUFFIXES,
}
_FACTS = dict.fromkeys(("language", "audience", "known_category"), str)
_KEY_FIELDS = {"id": str, "title": str, "isbn": str}
_CHUNK = 2000


def export(
    project: Project, what: What, path: Path, covers: bool = True, report: Callable[[str], object] = lambda _: None
) -> int:
    """Returns the number of rows. The covers of a books export go into the zip, or into a folder beside the table.

    A book whose cover file is missing is exported without it, and `report` takes a line for it.
    """
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES[what]:
        raise InputError(f"An export of {what} must end in one of: {' '.join(SUFFIXES[what])}")
    final.refresh(project)
    if suffix == ".zip":
        return _export_zip(project, path, report)
    with project.store.read() as db:
        source = _Snapshot(project, db, report)
        if what == "answers":
            write_table(path, _KEY_FIELDS | dict(ENTRY_FIELDS), source.answers())
        elif what == "labels":
            write_table(path, _KEY_FIELDS | source.label_fields, source.labels())
        elif suffix == ".mrc":
            with atomically(path) as scratch, scratch.open("wb") as file:
                file.writelines(source.marc_records())
        else:
            _write_books(path, source, source.books(path.with_name(f"{path.stem}-covers") if covers else None))
            if covers:
                for name, target in source.cover_files:
                    target.parent.mkdir(exist_ok=True)
                    shutil.copyfile(cover_path(project.store, name), target)
    return source.count


def final_rows(project: Project) -> list[dict[str, Any]]:
    """The final labels, in the shape of a consensus on a votes file."""
    final.refresh(project)
    with project.store.read() as db:
        return [
            {
                "item": row["id"],
                "labels": "|".join([*row["genres"], *(row.get("subgenres") or ())]),
                "category": row["category"],
                "confidence": row["confidence"],
                "source": row["label_source"],
            }
            for row in _Snapshot(project, db).labels()
        ]


def _write_books(path: Path, source: _Snapshot, books: Iterator[dict[str, Any]]) -> None:
    if path.suffix.lower() == ".json":
        with atomically(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.write("[")
            for number, record in enumerate(books, 1):
                history = record.pop("answers")
                file.write("," * (number > 1) + "\n" + json.dumps(task_of(number, record, history), ensure_ascii=False))
            file.write("\n]\n")
        return
    if path.suffix.lower() != ".jsonl":
        books = (
            record | {"answers": json.dumps(record["answers"], ensure_ascii=False) if record["answers"] else ""}
            for record in books
        )
    write_table(path, {**BOOK_FIELDS, **_FACTS, **source.label_fields, "answers": str}, books)


def _export_zip(project: Project, path: Path, report: Callable[[str], object]) -> int:
    with (
        project.store.read() as db,
        atomically(path) as scratch,
        TemporaryDirectory(dir=path.parent, prefix=".") as folder,  # the disk of the home may be full
        zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive,
    ):
        source, table = _Snapshot(project, db, report), Path(folder, "books.jsonl")
        _write_books(table, source, source.books(Path("covers")))
        archive.write(table, table.name, zipfile.ZIP_DEFLATED)
        for name, target in source.cover_files:
            archive.write(cover_path(project.store, name), target)
    return source.count


class _Snapshot:
    """The books of one read transaction, read in chunks."""

    def __init__(self, project: Project, db: Connection, report: Callable[[str], object] = lambda _: None) -> None:
        self.project, self.db, self.report, self.taxonomy = project, db, report, current_taxonomy(db, project)
        self.count = 0
        self.cover_files: set[tuple[str, Path]] = set()
        self._subjects = Subjects(self.taxonomy)
        taken = {*BOOK_FIELDS, *_FACTS, "subgenres", "label_source", "confidence", "label_check", "answers"}
        self._schemes = ["bisac", *(scheme for scheme in self._subjects.schemes if scheme not in {"bisac", *taken})]
        self.label_fields: dict[str, type] = {
            "category": str,
            **dict.fromkeys(["genres", *["subgenres"] * bool(self.taxonomy.subgenres), *self._schemes], list),
            "label_source": str,
            "confidence": float,
            "label_check": str,
        }

    def rows(self, with_history: bool) -> Iterator[tuple[Row[Any], list[dict[str, Any]]]]:
        last = 0
        while rows := self.db.execute(
            BOOKS_WITH_FINAL_LABELS.where(books_of(self.project), schema.book.c.id > last)
            .order_by(schema.book.c.id)
            .limit(_CHUNK)
        ).all():
            histories = read_histories(self.db, self.taxonomy, [row.id for row in rows]) if with_history else {}
            yield from ((row, histories.get(row.id, [])) for row in rows)
            last = rows[-1].id

    def counted[T](self, records: Iterator[T]) -> Iterator[T]:
        for record in records:
            self.count += 1
            yield record

    def _codes(self, row: Row[Any]) -> list[tuple[str, str]]:
        """Each with its scheme, the main subject's first."""
        subjects = self._subjects.of(StoredLabels(row.category, row.genres), row.audience) if row.genres else []
        return list(dict.fromkeys(pair for subject in subjects for pair in subject["codes"].items()))

    def _record(self, row: Row[Any], cover: str = "") -> dict[str, Any]:
        book, codes = book_from_row(self.project.store, row, self.taxonomy), self._codes(row)
        return book_record(book, cover) | {
            **({"subgenres": book.subgenres} if self.taxonomy.subgenres else {}),
            **{name: getattr(book, name) for name in _FACTS},
            **{wanted: [code for scheme, code in codes if scheme == wanted] for wanted in self._schemes},
            "label_source": row.label_source if row.genres else "",
            "confidence": row.confidence if row.genres else None,
            "label_check": label_check(book),
        }

    def marc_records(self) -> Iterator[bytes]:
        for row, _ in self.counted(self.rows(False)):
            book = book_from_row(self.project.store, row, self.taxonomy)
            yield marc_record(book, self._codes(row), row.confidence if row.label_source == "model" else None)

    def books(self, covers: Path | None) -> Iterator[dict[str, Any]]:
        for row, history in self.counted(self.rows(True)):
            cover = ""
            if covers and row.cover and os.access(cover_path(self.project.store, row.cover), os.R_OK):
                self.cover_files.add((row.cover, covers / row.cover))
                cover = f"{covers.name}/{row.cover}"
            elif covers and row.cover:
                self.report(f"The cover file of book {row.record_id} is missing; the book is exported without it.")
            yield self._record(row, cover) | {"answers": history}

    def labels(self) -> Iterator[dict[str, Any]]:
        records = (self._record(row) for row, _ in self.rows(False) if row.genres)
        return self.counted({name: record[name] for name in _KEY_FIELDS | self.label_fields} for record in records)

    def answers(self) -> Iterator[dict[str, Any]]:
        return self.counted(
            {"id": row.record_id, "title": row.title, "isbn": row.isbn} | entry
            for row, history in self.rows(True)
            for entry in history
        )
