"""Books into the store. Importing a file twice adds nothing, and two different books are never merged."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection, func, select

from annotation.books.catalogue import books_of
from annotation.books.covers import save_cover
from annotation.books.search import GENERATED_ID_PREFIX, index_words
from annotation.exchange.history import HistoryEntry, add_imported, parse_history, write_entry
from annotation.labelling.ordering import first_rank, is_held_out
from annotation.projects.changes import mark_changed
from annotation.projects.labels import StoredLabels, labels_id, validate_labels
from annotation.projects.project import Project
from annotation.projects.settings import read_settings
from annotation.scheme import current_scheme
from annotation.store.schema import book, book_import, imported, word
from imagine.books.book import NOTHING_TO_READ, storable
from imagine.books.rows import Row, cell_text, clean_isbn
from imagine.books.samples import SAMPLE_SOURCE, sample_books
from imagine.books.text import listed
from imagine.errors import InputError
from imagine.features.cache import digest

_BATCH = 100  # rows in one transaction, so that annotators' saves do not wait long
_DERIVED = {"consensus", "ruling"}  # labels that an export worked out from the answers that it also carries


@dataclass
class Report:
    added: int = 0
    known: int = 0  # were in the store already
    labels: int = 0
    answers: int = 0
    last_book: int = 0  # its number in the store
    rejected: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[tuple[int, str]] = field(default_factory=list)
    attached: int = 0  # images without a table that became the covers of books in the store
    unattached: list[str] = field(default_factory=list)  # the other such images, by name

    def problems(self) -> list[str]:
        found = [(row, f"rejected. {reason}") for row, reason in self.rejected] + self.warnings
        lines = [f"Row {row}: {problem}" for row, problem in sorted(found)]
        if self.attached and self.unattached:
            lines.append(f"These covers match no book, and were added as new books: {listed(self.unattached, 10)}.")
        return lines

    def __str__(self) -> str:
        counts = {
            "already in the store": self.known,
            "covers attached": self.attached,
            "imported labels": self.labels,
            "answers": self.answers,
            "rows rejected": len(self.rejected),
        }
        return (
            "; ".join(
                [
                    f"{self.added:,} book{'s' * (self.added != 1)} added",
                    *(f"{count:,} {what}" for what, count in counts.items() if count),
                ]
            )
            + "."
        )


@dataclass
class _Incoming:
    row: Row
    cover: str  # its name among the store's cover files
    content: str  # a digest of the text fields
    words: list[str]  # for the search index
    book_id: int = 0
    is_new: bool = False


def import_books(project: Project, rows: Iterable[Row], source: str, first_in_queue: bool = False) -> Report:
    """Each batch is saved as it is read. After an interruption, importing the file again adds the rest."""
    report = Report()
    with project.store.write() as db:
        started = book_import.insert().values(project_id=project.id, file=storable(source), created=time.time())
        import_id = db.execute(started.returning(book_import.c.id)).scalar_one()
    usable = _usable_rows(project, rows, report)
    while batch := list(islice(usable, _BATCH)):
        with project.store.write() as db:
            if not (batch := _attach_covers(db, project, batch, report)):
                continue
            _match_or_insert(db, project, import_id, batch, source, first_in_queue)
            _save_labels(db, project, import_id, batch, source, report)
        report.added += sum(incoming.is_new for incoming in batch)
        report.unattached += [new.row.book.id for new in batch if new.is_new and "image_name" in new.row.extras]
        report.last_book = batch[-1].book_id
        report.known += sum(not incoming.is_new for incoming in batch)
    return report


def import_samples(project: Project) -> Report:
    """The sample books, without their labels."""
    return import_books(
        project,
        (Row(n, replace(entry, category="", genres=())) for n, entry in enumerate(sample_books(), 1)),
        SAMPLE_SOURCE,
    )


def has_samples(project: Project) -> bool:
    with project.store.read() as db:
        samples = select(book_import.c.id).filter_by(project_id=project.id, file=SAMPLE_SOURCE, undone=None)
        return db.execute(samples).first() is not None


def _usable_rows(project: Project, rows: Iterable[Row], report: Report) -> Iterator[_Incoming]:
    for row in rows:
        entry, cover, warning = row.book, "", row.warning
        try:
            cover = save_cover(project.store, entry.cover) if entry.cover else ""
        except InputError as error:
            warning = str(error)
        if row.error or not (cover or entry.text or entry.authors or entry.publisher):
            report.rejected.append((row.number, row.error or warning or NOTHING_TO_READ))
            continue
        if warning:
            report.warnings.append((row.number, warning))
        texts = (entry.title, *entry.authors, entry.publisher, entry.isbn)
        words = index_words("" if row.numbered else entry.id, entry.title, entry.authors, entry.publisher, entry.isbn)
        yield _Incoming(row, cover, digest(*texts, entry.blurb, "" if entry.text else cover), words)


def _attach_covers(db: Connection, project: Project, batch: list[_Incoming], report: Report) -> list[_Incoming]:
    """An image that came without a table is the cover of the book whose id or ISBN it is named as. Returns the rest."""
    stems = [str(incoming.row.extras.get("image_name", "")) for incoming in batch]
    if not any(stems):
        return batch
    isbns = [clean_isbn(stem) if re.fullmatch(r"[\dXx-]{10,17}", stem) else "" for stem in stems]
    named = book.c.record_id.in_([storable(stem) for stem in stems]) | book.c.isbn.in_(set(isbns) - {""})
    books = db.execute(select(book.c.id, book.c.record_id, book.c.isbn).where(named, books_of(project))).all()
    rest = []
    for incoming, stem, isbn in zip(batch, stems, isbns, strict=True):
        by_isbn = [found.id for found in books if isbn and found.isbn == isbn]
        ids = by_isbn or [found.id for found in books if found.record_id == stem]
        if not ids:
            rest.append(incoming)
        elif len(ids) > 1 and not by_isbn:
            report.rejected.append(
                (incoming.row.number, f"{len(ids)} books have the id {stem}. Name the cover as its ISBN.")
            )
        elif db.execute(
            book.update().where(book.c.id.in_(ids), book.c.cover == "").values(cover=incoming.cover)
        ).rowcount:
            report.attached += 1
        else:
            report.known += 1
            if db.scalar(select(book.c.cover).where(book.c.id == ids[0])) != incoming.cover:
                report.warnings.append((incoming.row.number, f"Book {stem} has another cover, which is kept."))
    return rest


def _match_or_insert(
    db: Connection, project: Project, import_id: int, batch: list[_Incoming], source: str, first_in_queue: bool
) -> None:
    """A row is a book of the store when every text field is equal, and neither their covers nor their own ids differ."""
    same_content: dict[str, list[dict[str, Any]]] = defaultdict(list)
    same_text = select(book.c.id, book.c.content, book.c.record_id, book.c.cover).where(
        book.c.project_id == project.id, book.c.content.in_([incoming.content for incoming in batch])
    )
    for found in db.execute(same_text.order_by(book.c.id)):
        same_content[found.content].append(found._asdict())
    last, settings = db.scalar(select(func.max(book.c.id))) or 0, read_settings(db, project)
    new: list[dict[str, Any]] = []
    for incoming in batch:
        entry, cover = incoming.row.book, incoming.cover
        record_id = GENERATED_ID_PREFIX + digest(incoming.content, cover)[:12] if incoming.row.numbered else entry.id
        alike = [
            other
            for other in same_content[incoming.content]
            if incoming.row.numbered or other["record_id"] == record_id
        ]
        match = next((other for other in alike if other["cover"] == cover), None) or next(
            (other for other in alike if not (other["cover"] and cover)), None
        )
        if match is None:
            match = {
                name: getattr(entry, name)
                for name in ("title", "authors", "publisher", "isbn", "blurb", "language", "audience", "known_category")
            }
            match |= {
                "id": last + len(new) + 1,
                "record_id": record_id,
                "content": incoming.content,
                "cover": cover,
                "project_id": project.id,
                "import_id": import_id,
                "words": "".join(f" {text}" for text in incoming.words),
                "held_out": is_held_out(replace(entry, id=record_id)),
                "created": time.time(),
            }
            match["rank"] = -1.0 if first_in_queue else first_rank(settings)
            same_content[incoming.content].append(match)
            new.append(match)
            incoming.is_new = True
        elif cover and not match["cover"]:
            match["cover"] = cover
            db.execute(book.update().where(book.c.id == match["id"]).values(cover=cover))
        incoming.book_id = match["id"]
    if new:
        db.execute(book.insert(), new)
    if words := [
        {"project_id": project.id, "word": text, "book_id": incoming.book_id}
        for incoming in batch
        if incoming.is_new
        for text in incoming.words
    ]:
        db.execute(word.insert(), words)


def _save_labels(
    db: Connection, project: Project, import_id: int, batch: list[_Incoming], source: str, report: Report
) -> None:
    scheme = current_scheme(db, project)
    first_labels: dict[int, dict[str, Any]] = {}  # of new books, which need no look-up and go in together
    for incoming in batch:
        row, history = incoming.row, list[HistoryEntry]()
        try:
            history = parse_history(row.extras.get("answers", []))
            own_source = storable(cell_text(row.extras.get("label_source")))
            in_history = history and (own_source in _DERIVED or any(entry.kind == "imported" for entry in history))
            if (row.book.genres or row.book.category) and not in_history:
                labels: StoredLabels = validate_labels(
                    scheme.taxonomy, row.book.category, row.book.genres, row.book.subgenres, any_number=True
                )
                origin = own_source if own_source not in {"", "imported", *_DERIVED} else source
                if incoming.is_new:
                    first_labels[incoming.book_id] = {
                        "book_id": incoming.book_id,
                        "source": origin,
                        "created": time.time(),
                        "labels_id": labels_id(db, project, labels),
                        "import_id": import_id,
                    }
                elif incoming.book_id not in first_labels:
                    report.labels += add_imported(db, project, import_id, incoming.book_id, labels, origin, time.time())
        except InputError as error:
            report.warnings.append((row.number, f"The book is kept without its labels. {error}"))
        for entry in history:
            try:
                if write_entry(db, project, import_id, incoming.book_id, entry, scheme):
                    report.labels += entry.kind == "imported"
                    report.answers += entry.kind != "imported"
            except InputError as error:
                report.warnings.append((row.number, f"An answer by {entry.annotator[:100]} is left out. {error}"))
    if first_labels:
        db.execute(imported.insert(), list(first_labels.values()))
        mark_changed(db, project, first_labels)
        report.labels += len(first_labels)
