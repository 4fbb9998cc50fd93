"""Writing what a batch of a file's rows adds: books with their search words, answers, rulings and other labels."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from operator import itemgetter

from sqlalchemy import Connection, Table, func, select

from annotation.accounts.people import find_or_add
from annotation.books.assignments import Assignment, Given, assignments_of, rebuild
from annotation.exchange.incoming_labels import Addition
from annotation.exchange.matching import StoredBook
from annotation.labelling.settled_books import release
from annotation.projects.changes import mark_changed, mark_new
from annotation.projects.labels import labels_id
from annotation.projects.project import Project
from annotation.scheme import current_scheme
from annotation.store.database import bulk_insert, continue_sequence, upsert
from annotation.store.schema import answer, assignment, book, imported, ruling, settlement, suggestion, word
from imagine.books.book import storable

_BOOK_COLUMNS = [name for name in book.c.keys() if name != "authors"]  # noqa: SIM118
_ANSWER_COLUMNS = (
    *Given._fields,
    *"key labels_id note bad_cover bad_text suggestion_shown seconds created import_id taxonomy_id guideline_id".split(),
)
_to_json = json.JSONEncoder().encode


class BatchWriter:
    """For one transaction of an import."""

    def __init__(self, db: Connection, project: Project, import_id: int) -> None:
        self.db, self.project, self.import_id = db, project, import_id
        self._labels_id, self._person_id = cache(partial(labels_id, db, project)), cache(partial(find_or_add, db))

    def write(self, new_books: Sequence[StoredBook], additions: Mapping[Table, Sequence[Addition]]) -> None:
        db, new = self.db, {stored["id"]: stored for stored in new_books}
        answers = self._answer_rows(additions[answer])
        assigned = assignments_of(self.project, (row[: len(Given._fields)] for row in answers if row[1] in new))  # type: ignore[misc]
        for book_id, count in Counter(entry.book_id for entry in assigned.values() if entry.counts).items():
            new[book_id]["answers"] = new[book_id]["taken"] = count
        self._insert_books(new_books)
        bulk_insert(db, answer.name, _ANSWER_COLUMNS, answers)
        continue_sequence(db, answer.name)
        bulk_insert(db, assignment.name, Assignment._fields, assigned.values())
        self._insert_other_labels(additions)
        if labelled := {added.book_id for added in additions[imported]} - new.keys():
            release(db, self.project, settlement.c.book_id.in_(labelled) & ~settlement.c.audit)
        answered = {added.book_id for added in additions[answer]} - new.keys()
        if changed := {added.book_id for table in (answer, imported, settlement) for added in additions[table]}:
            mark_new(db, self.project, sorted(changed & new.keys()))
            mark_changed(db, self.project, changed - new.keys())
        rebuild(db, self.project, answered | {added.book_id for added in additions[ruling]})

    def _insert_books(self, books: Sequence[StoredBook]) -> None:
        values, project_id = itemgetter(*_BOOK_COLUMNS), self.project.id
        rows = [(*values(stored), _to_json(stored["authors"])) for stored in books]
        bulk_insert(self.db, book.name, [*_BOOK_COLUMNS, "authors"], rows)
        words = [(project_id, text, stored["id"]) for stored in books for text in stored["words"].split()]
        bulk_insert(self.db, word.name, word.c.keys(), sorted(words, key=itemgetter(1)))

    def _answer_rows(self, additions: Sequence[Addition]) -> list[tuple]:
        first = (self.db.scalar(select(func.max(answer.c.id))) or 0) + 1
        shared = self.import_id, *current_scheme(self.db, self.project).versions
        return [
            (
                *(number, book_id, self._person_id(name), round_id, entry.kind, entry.blind, entry.gold),
                *(key, self._labels_id(labels), entry.note and storable(entry.note), entry.bad_cover, entry.bad_text),
                *(entry.suggestion_shown, entry.seconds, created, *shared),
            )
            for number, (book_id, labels, name, created, entry, key, _, round_id) in enumerate(additions, first)
            if entry
        ]

    def _insert_other_labels(self, additions: Mapping[Table, Sequence[Addition]]) -> None:
        def shared(added: Addition) -> dict:
            return {"book_id": added.book_id, "labels_id": self._labels_id(added.labels), "import_id": self.import_id}

        def by_model(added: Addition) -> dict:
            return shared(added) | {"project_id": self.project.id, "model": added.by, "confidence": added.confidence}

        rows = {
            imported: [shared(added) | {"source": added.by, "created": added.created} for added in additions[imported]],
            ruling: [
                shared(added)
                | {"person_id": self._person_id(added.by), "created": added.created}
                | {"note": storable(added.entry.note), "gold": added.entry.gold}
                for added in additions[ruling]
                if added.entry
            ],
            settlement: [by_model(added) | {"created": added.created} for added in additions[settlement]],
            suggestion: [by_model(added) | {"usefulness": 0.0} for added in additions[suggestion]],
        }
        for table, own in rows.items():
            upsert(self.db, table, own, replace=False)
        if rows[settlement]:
            own_books = select(settlement.c.book_id).filter_by(import_id=self.import_id, project_id=self.project.id)
            own_books = own_books.where(settlement.c.book_id.in_([row["book_id"] for row in rows[settlement]]))
            self.db.execute(book.update().where(book.c.id.in_(own_books)).values(settled=True))
