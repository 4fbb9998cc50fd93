"""Books into the store. Importing a file twice adds nothing, and two different books are never merged."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection, func, select

from annotation.books.catalogue import search_words
from annotation.books.covers import save_cover
from annotation.exchange.history import HistoryEntry, add_imported, parse_history, write_entry
from annotation.labelling.ordering import first_rank
from annotation.projects.labels import StoredLabels, validate_labels
from annotation.projects.settings import read_settings
from annotation.scheme import current_scheme
from annotation.store import Store
from annotation.store.schema import book, imported, word
from imagine.books.book import NOTHING_TO_READ, storable
from imagine.books.rows import Row, cell_text
from imagine.books.samples import SAMPLE_SOURCE, sample_books
from imagine.errors import InputError
from imagine.features.cache import digest

_BATCH = 100  # rows a transaction; people's saves go in between
_DERIVED = {"consensus", "ruling"}  # labels that an export worked out from the answers that it also carries
_MADE_ID = "imagine-"


@dataclass
class Report:
    added: int = 0
    known: int = 0  # were in the store already
    labels: int = 0
    answers: int = 0
    last_book: int = 0  # its number in the store
    rejected: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[tuple[int, str]] = field(default_factory=list)

    def problems(self) -> list[str]:
        found = [(row, f"rejected. {reason}") for row, reason in self.rejected] + self.warnings
        return [f"Row {row}: {problem}" for row, problem in sorted(found)]

    def __str__(self) -> str:
        counts = {
            "already in the store": self.known,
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
class _Arrival:
    row: Row
    cover: str
    content: str
    words: list[str]
    book_id: int = 0
    is_new: bool = False


def import_books(store: Store, rows: Iterable[Row], source: str, first_in_queue: bool = False) -> Report:
    """Each batch is saved as it is read. After an interruption, importing the file again adds the rest."""
    report = Report()
    arrivals = _checked(store, rows, report)
    while batch := list(islice(arrivals, _BATCH)):
        with store.write() as db:
            _place(db, batch, source, first_in_queue)
            _label(db, batch, source, report)
        report.added += sum(arrival.is_new for arrival in batch)
        report.last_book = batch[-1].book_id
        report.known += sum(not arrival.is_new for arrival in batch)
    return report


def import_samples(store: Store) -> Report:
    """The sample books, without their labels."""
    return import_books(
        store,
        (Row(n, replace(entry, category="", genres=())) for n, entry in enumerate(sample_books(), 1)),
        SAMPLE_SOURCE,
    )


def has_samples(store: Store) -> bool:
    with store.read() as db:
        return (
            db.scalar(
                select(book.c.id).join(word).where(word.c.word == "sample", book.c.source == SAMPLE_SOURCE).limit(1)
            )
            is not None
        )


def _checked(store: Store, rows: Iterable[Row], report: Report) -> Iterator[_Arrival]:
    for row in rows:
        entry, cover, warning = row.book, "", row.warning
        try:
            cover = save_cover(store, entry.cover) if entry.cover else ""
        except InputError as error:
            warning = str(error)
        if row.error or not (cover or entry.text or entry.authors or entry.publisher):
            report.rejected.append((row.number, row.error or warning or NOTHING_TO_READ))
            continue
        if warning:
            report.warnings.append((row.number, warning))
        texts = (entry.title, *entry.authors, entry.publisher, entry.isbn)
        words = search_words(" ".join((*texts, "" if row.numbered else entry.id)))[:200]
        yield _Arrival(row, cover, digest(*texts, entry.blurb, "" if entry.text else cover), words)


def _place(db: Connection, batch: list[_Arrival], source: str, first_in_queue: bool) -> None:
    """A row is a book of the store when every text field is equal, and neither their covers nor their own ids differ."""
    held: dict[str, list[dict[str, Any]]] = defaultdict(list)
    same_text = select(book.c.id, book.c.content, book.c.record_id, book.c.cover).where(
        book.c.content.in_([arrival.content for arrival in batch])
    )
    for found in db.execute(same_text.order_by(book.c.id)):
        held[found.content].append(found._asdict())
    last, settings = db.scalar(select(func.max(book.c.id))) or 0, read_settings(db)
    new: list[dict[str, Any]] = []
    for arrival in batch:
        entry, cover = arrival.row.book, arrival.cover
        record_id = _MADE_ID + digest(arrival.content, cover)[:12] if arrival.row.numbered else entry.id
        alike = [other for other in held[arrival.content] if arrival.row.numbered or other["record_id"] == record_id]
        match = next((other for other in alike if other["cover"] == cover), None) or next(
            (other for other in alike if not (other["cover"] and cover)), None
        )
        if match is None:
            match = {name: getattr(entry, name) for name in ("title", "authors", "publisher", "isbn", "blurb")}
            match |= {
                "id": last + len(new) + 1,
                "record_id": record_id,
                "content": arrival.content,
                "cover": cover,
                "source": source,
                "created": time.time(),
            }
            match["rank"] = -1.0 if first_in_queue else first_rank(settings)
            held[arrival.content].append(match)
            new.append(match)
            arrival.is_new = True
        elif cover and not match["cover"]:
            match["cover"] = cover
            db.execute(book.update().where(book.c.id == match["id"]).values(cover=cover))
        arrival.book_id = match["id"]
    if new:
        db.execute(book.insert(), new)
    if words := [
        {"word": text, "book_id": arrival.book_id} for arrival in batch if arrival.is_new for text in arrival.words
    ]:
        db.execute(word.insert(), words)


def _label(db: Connection, batch: list[_Arrival], source: str, report: Report) -> None:
    scheme = current_scheme(db)
    first_labels: dict[int, dict[str, Any]] = {}  # of new books, which need no look-up and go in together
    for arrival in batch:
        row, history = arrival.row, list[HistoryEntry]()
        try:
            history = parse_history(row.extras.get("answers", []))
            own_source = storable(cell_text(row.extras.get("label_source")))
            in_history = history and (own_source in _DERIVED or any(entry.kind == "imported" for entry in history))
            if (row.book.genres or row.book.category) and not in_history:
                labels: StoredLabels = validate_labels(
                    scheme.taxonomy, row.book.category, row.book.genres, any_number=True
                )
                origin = own_source if own_source not in {"", "imported", *_DERIVED} else source
                if arrival.is_new:
                    first_labels[arrival.book_id] = {
                        "book_id": arrival.book_id,
                        "source": origin,
                        "created": time.time(),
                        **labels._asdict(),
                    }
                elif arrival.book_id not in first_labels:
                    report.labels += add_imported(db, arrival.book_id, labels, origin, time.time())
        except InputError as error:
            report.warnings.append((row.number, f"The book is kept without its labels. {error}"))
        for entry in history:
            try:
                if write_entry(db, arrival.book_id, entry, scheme):
                    report.labels += entry.kind == "imported"
                    report.answers += entry.kind != "imported"
            except InputError as error:
                report.warnings.append((row.number, f"An answer by {entry.annotator[:100]} is left out. {error}"))
    if first_labels:
        db.execute(imported.insert(), list(first_labels.values()))
        report.labels += len(first_labels)
