"""Books into a project. A known book is updated, importing a file twice changes nothing, and every import can be undone."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection, func, select

from annotation.accounts.permissions import Person
from annotation.books.covers import cover_name, save_cover
from annotation.books.editing import revise
from annotation.books.identity import derived_columns
from annotation.books.originals import save_original
from annotation.consensus import final
from annotation.exchange.columns import choose_columns, remember_columns
from annotation.exchange.incoming_labels import CORRECTOR, IncomingLabels
from annotation.exchange.matching import Incoming, Matcher, StoredBook
from annotation.exchange.report import Report
from annotation.exchange.writing import BatchWriter
from annotation.labelling.ordering import first_rank, is_held_out
from annotation.projects.project import Project
from annotation.projects.settings import read_settings
from annotation.scheme import current_taxonomy
from annotation.store.database import bulk_insert
from annotation.store.schema import book, book_import, source_record
from imagine.books.book import NOTHING_TO_READ, storable
from imagine.books.book_file import UNMATCHED_COVERS, BookFile
from imagine.books.rows import Row
from imagine.books.samples import SAMPLE_SOURCE, sample_books
from imagine.books.text import listed
from imagine.errors import InputError
from imagine.progress import track

_BATCH = 1000  # rows in one transaction, so that annotators' saves do not wait long
_NEW_BOOK = {column.name: column.default and column.default.arg for column in book.c}  # type: ignore[attr-defined]


def import_file(
    project: Project, source: BookFile, person: Person | None = None, preview: bool = False, progress: bool = False
) -> Report:
    """Keeps a copy of the file, and remembers its chosen columns. A `preview` gives the same report and writes nothing.

    To report `progress`, the file is first read to its end.
    """
    notes = choose_columns(project, source)
    total = sum(1 for _ in source) if progress else 0
    with ExitStack() as stack:
        table, found = source.open(stack)
        rows: Iterable[Row] = (row for row, _ in found)
        run = _Import(project, source.path.name, person, preview)
        report = run.read(track(rows, "Reading" if preview else "Importing", total) if total or preview else rows)
        if report.import_id and table:
            kept = {"original": save_original(project.store, table), "columns": dict(source.columns)}
            with project.store.write() as db:
                db.execute(book_import.update().filter_by(id=report.import_id).values(kept))
    if not preview:
        remember_columns(project, source)
    report.file_warnings.update(line for line in source.notes() if line.startswith(UNMATCHED_COVERS))
    report.notes = [line for line in notes + source.notes() if line not in report.file_warnings]
    return report


def import_books(
    project: Project, rows: Iterable[Row], source: str, first_in_queue: bool = False, person: Person | None = None
) -> Report:
    """Rows that come from no file. `source` names the import."""
    return _Import(project, source, person, first_in_queue=first_in_queue).read(rows)


def import_samples(project: Project) -> Report:
    """The sample books, without their labels."""
    books = (replace(entry, category="", genres=(), subgenres=None) for entry in sample_books())
    return import_books(project, (Row(*numbered) for numbered in enumerate(books, 1)), SAMPLE_SOURCE)


def has_samples(project: Project) -> bool:
    with project.store.read() as db:
        samples = select(book_import.c.id).filter_by(project_id=project.id, file=SAMPLE_SOURCE, undone=None)
        return db.execute(samples).first() is not None


class _Import:
    """Each batch is planned in memory, then written. A preview only plans, and keeps its plans in place of the writes."""

    def __init__(
        self, project: Project, source: str, person: Person | None, preview: bool = False, first_in_queue: bool = False
    ) -> None:
        self.project, self.source, self.person, self.preview = project, storable(source), person, preview
        self.first_in_queue, self.report, self.matcher = first_in_queue, Report(), Matcher(project)
        self.labels: IncomingLabels | None = None
        self.person_id = person.id if person else None
        self.import_id: int | None = None
        self.met: set[int] = set()  # the known books that earlier rows were
        self.next_id = 0
        self.new: list[StoredBook] = []
        self.edits: dict[int, tuple[StoredBook, dict[str, Any]]] = {}  # each book as it was, and its new values

    def read(self, rows: Iterable[Row]) -> Report:
        """Each batch is saved as it is read. After an interruption, importing the file again adds the rest."""
        store, usable = self.project.store, self._usable(rows)
        final.refresh_changed(self.project)  # rows' labels are compared with the final ones
        for number, batch in enumerate(iter(lambda: list(islice(usable, _BATCH)), []), 1):
            with store.read() if self.preview else store.write() as db:
                self._take_batch(db, batch)
            if not self.preview and len(batch) == _BATCH and number.bit_count() == 1:  # each time that the rows double
                store.update_statistics()
        if self.import_id and not self.report.has_effect:
            with store.write() as db:
                db.execute(source_record.delete().filter_by(import_id=self.import_id))
                db.execute(book_import.delete().filter_by(id=self.import_id))
        else:
            self.report.import_id = self.import_id
        if self.report.import_id and sum(self.report.counts().values()) >= _BATCH:
            store.update_statistics()
        return self.report

    def _usable(self, rows: Iterable[Row]) -> Iterator[Incoming]:
        for position, row in enumerate(rows, 1):
            image, cover, warning = row.book.cover, "", row.warning
            try:
                if image:
                    cover = cover_name(image) if self.preview else save_cover(self.project.store, image)
            except InputError as error:
                warning = str(error)
            if row.error or (warning and not cover and _is_empty(row)):
                self.report.rejected.append((row.number, row.error or warning))
                continue
            self.report.covers += bool(cover)
            if warning:
                self.report.warnings.append((row.number, warning))
            yield Incoming.of(row, position, cover)

    def _take_batch(self, db: Connection, batch: Sequence[Incoming]) -> None:
        taxonomy, settings = current_taxonomy(db, self.project), read_settings(db, self.project)
        if not self.labels or self.labels.taxonomy is not taxonomy:
            self.labels = IncomingLabels(
                taxonomy, self.source, self.person.name if self.person else CORRECTOR, self.report
            )
        if not (self.preview or self.import_id):
            started = {"project_id": self.project.id, "file": self.source, "created": time.time()}
            insert = book_import.insert().values(started | {"person_id": self.person_id})
            self.import_id = db.execute(insert.returning(book_import.c.id)).scalar_one()
        # A preview's books get numbers that no import beside it reaches.
        self.next_id = max(self.next_id, (db.scalar(select(func.max(book.c.id))) or 0) + 1, self.preview * 2**40)
        self.labels.load(db, [stored["id"] for stored in self.matcher.load(db, batch, self.import_id)])
        records = []
        for incoming in batch:
            try:
                stored = self._attach_cover(incoming) or self._update(incoming) or self._add(incoming)
            except InputError as error:
                self.report.rejected.append((incoming.row.number, str(error)))
                continue
            self.labels.add(incoming.row, stored["id"])
            describes = bool(incoming.fields["title"]) and not incoming.is_exported
            records.append((self.import_id, incoming.position, stored["id"], describes))
            self.report.last_book = stored["id"]
        if self.import_id:
            for stored in self.new:
                stored["rank"] = -1.0 if self.first_in_queue else first_rank(settings)
            revise(db, self.project, list(self.edits.values()), self.person_id, self.import_id)
            BatchWriter(db, self.project, self.import_id).write(self.new, self.labels.additions)
            bulk_insert(db, source_record.name, source_record.c.keys(), records)
            db.execute(book_import.update().filter_by(id=self.import_id).values(counts=self.report.counts()))
            self.matcher.forget()
            self.labels.forget()
        self.new, self.edits = [], {}
        for planned in self.labels.additions.values():
            planned.clear()

    def _attach_cover(self, incoming: Incoming) -> StoredBook | None:
        """An image that came without a table is the cover of the books that it is named after, if they have none."""
        if not (incoming.image_name and (books := self.matcher.named_by_image(incoming))):
            return None
        if without_cover := [stored for stored in books if not stored["cover"]]:
            self.report.attached += 1
        else:
            self.report.known += 1
            if books[0]["cover"] != incoming.fields["cover"]:
                self._warn(incoming, f"Book {incoming.image_name} has another cover, which is kept.")
        for stored in without_cover:
            self._change(stored, {"cover": incoming.fields["cover"]})
        return books[0]

    def _update(self, incoming: Incoming) -> StoredBook | None:
        if not (matched := self.matcher.find(incoming)):
            return None
        stored = self.matcher.survivor(matched)
        # A row that is as it was says nothing new of a book that was merged, or of one that it gave its made-up id.
        as_it_was = incoming.row.numbered and matched["record_id"] == incoming.record_id
        changes = {} if as_it_was else incoming.differences(matched)
        changes = {name: value for name, value in changes.items() if value != stored[name]}
        restored = stored["removed"] and not incoming.is_exported
        if incoming.is_exported:  # the export may be older than an edit or a removal
            if outdated := [name for name, value in changes.items() if self.matcher.had(stored, name, value)]:
                self._warn(incoming, f"The book was edited since this export, so it keeps its own: {listed(outdated)}.")
                changes = {name: value for name, value in changes.items() if name not in outdated}
            if stored["removed"]:
                self._warn(incoming, "The book was removed since this export, and stays so.")
        repeated = stored["id"] in self.met or stored["import_id"] == self.import_id
        if repeated and (conflicts := [name for name in changes if stored[name]]):
            self._warn(
                incoming,
                f"An earlier row is the same book, with other values for: {listed(conflicts)}. Those are kept.",
            )
            changes = {name: value for name, value in changes.items() if name not in conflicts}
        count = "restored" if restored else "changed" if changes and not repeated else "known"
        setattr(self.report, count, getattr(self.report, count) + 1)
        self._change(stored, changes | ({"removed": False} if restored else {}))
        self.met.add(stored["id"])
        return stored

    def _change(self, stored: StoredBook, changes: dict[str, Any]) -> None:
        if not changes:
            return
        if not (self.new and stored["id"] >= self.new[0]["id"]):  # a book that is not written yet needs no revision
            self.edits.setdefault(stored["id"], (dict(stored), {}))[1].update(changes)
        self.matcher.change(stored, changes)

    def _add(self, incoming: Incoming) -> StoredBook:
        row, record_id, fields = incoming.row, incoming.record_id, incoming.fields
        if not fields["cover"] and _is_empty(row):
            raise InputError(NOTHING_TO_READ if row.numbered else f"No book has the id {record_id}. {NOTHING_TO_READ}")
        if others := [other for other in self.matcher.having("record_id", record_id) if not other["removed"]]:
            title = min(others, key=lambda other: other["id"])["title"]
            self._warn(incoming, f"The id {record_id} belongs to another book, “{title[:80]}”. Both are kept.")
        own: dict[str, Any] = {
            "id": self.next_id,
            "project_id": self.project.id,
            "import_id": self.import_id,
            "record_id": record_id,
        }
        own["held_out"] = is_held_out(replace(row.book, id=record_id) if not row.book.title else row.book)
        own["created"] = time.time()
        self.new.append(stored := {**_NEW_BOOK, **fields, **derived_columns(record_id, fields), **own})
        self.next_id += 1
        self.report.added += 1
        self.report.unattached += [record_id] * bool(incoming.image_name)
        return self.matcher.add(stored)

    def _warn(self, incoming: Incoming, warning: str) -> None:
        self.report.warnings.append((incoming.row.number, warning))


def _is_empty(row: Row) -> bool:
    """But for a cover."""
    return not (row.book.authors or row.book.publisher or row.book.text)
