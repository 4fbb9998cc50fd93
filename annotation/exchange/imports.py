"""A project's imports: listing them, and undoing one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from annotation.books.assignments import rebuild
from annotation.books.editing import set_fields, set_removed
from annotation.books.erasing import wipe
from annotation.books.originals import drop_originals
from annotation.errors import ConflictError, NotFoundError
from annotation.exchange.report import summary
from annotation.projects.project import Project
from annotation.store.schema import (
    answer,
    book,
    book_import,
    imported,
    person,
    revision,
    ruling,
    settlement,
    source_record,
    suggestion,
)

_CHUNK = 5000


class AnsweredError(ConflictError):
    """People have answered books that would go, and nobody has said yet that they may."""


@dataclass
class Undone:
    removed: int = 0
    reverted: int = 0
    staying: int = 0  # books that it added, and that a later import has too

    def __str__(self) -> str:
        staying = f"; {self.staying:,} kept for a later import" * bool(self.staying)
        return f"{self.removed:,} book{'s' * (self.removed != 1)} removed; {self.reverted:,} changed back{staying}."


def list_imports(project: Project) -> list[dict[str, Any]]:
    """Oldest first. An import that changed nothing, or that was undone, is not among them."""
    query = select(book_import, person.c.name).outerjoin(person).order_by(book_import.c.id)
    with project.store.read() as db:
        rows = db.execute(query.where(book_import.c.project_id == project.id, book_import.c.undone.is_(None))).all()
    return [
        {
            "id": row.id,
            "file": row.file,
            "created": datetime.fromtimestamp(row.created, UTC).isoformat(timespec="seconds"),
            "person": row.name,
            "counts": row.counts,
            "summary": summary(row.counts),
            "has_original": bool(row.original),
        }
        for row in rows
    ]


def find_import(db: Connection, project: Project, import_id: int) -> Row[Any]:
    own = select(book_import).filter_by(project_id=project.id, id=import_id, undone=None)
    if not (0 < import_id < 2**31 and (found := db.execute(own).first())):
        raise NotFoundError(f"There is no import {import_id}. It may have been undone.")
    return found


def undo_import(project: Project, import_id: int, with_answers: bool = False) -> Undone:
    """Takes back the books, changes, labels and answers that it brought. A value that was changed again since stays.

    Raises `AnsweredError` if people have answered any of its books, unless `with_answers`. Those books are only
    removed, and can be restored; the others are erased. If it is interrupted, undoing it again does the rest.
    """
    with project.store.read() as db:
        name = find_import(db, project, import_id).file
        touched, added, heirs = _books_of_import(db, project, import_id)
        going = sorted(added - heirs.keys())
        answered = {key for at in range(0, len(going), _CHUNK) for key in _answered(db, going[at : at + _CHUNK])}
    if answered and not with_answers:
        raise AnsweredError(f"People have answered {len(answered):,} of the {len(going):,} books that {name} added.")
    undone, going_ids = Undone(staying=len(heirs)), set(going)

    def take_back(db: Connection, batch: Sequence[int]) -> None:
        settled = settlement.delete().where(settlement.c.book_id.in_(batch), settlement.c.import_id == import_id)
        unsettled = db.scalars(settled.returning(settlement.c.book_id)).all()
        db.execute(book.update().where(book.c.id.in_(unsettled)).values(settled=False))
        for table in (answer, ruling, imported, suggestion):
            own = [key for key in batch if key not in heirs]  # the later import found their labels there already
            db.execute(table.delete().where(table.c.book_id.in_(own), table.c.import_id == import_id))
        for key in heirs.keys() & batch:
            db.execute(book.update().filter_by(id=key).values(import_id=heirs[key]))
        undone.reverted += _revert(db, project, import_id, batch)
        rebuild(db, project, batch)
        undone.removed += set_removed(db, project, going_ids.intersection(batch), True)
        answered.update(_answered(db, list(going_ids.intersection(batch))))

    project.store.in_batches(sorted(touched), take_back)
    wipe(project, [key for key in going if key not in answered])
    drop_originals(project, [import_id])
    with project.store.write() as db:
        db.execute(source_record.delete().filter_by(import_id=import_id))
        db.execute(book_import.update().filter_by(id=import_id).values(undone=time.time()))
    return undone


def _books_of_import(db: Connection, project: Project, import_id: int) -> tuple[set[int], set[int], dict[int, int]]:
    """All books that it may have changed; those that it added; and for some of these, another import that describes them."""
    records = select(book.c.id, book.c.import_id, book.c.merged_into, source_record.c.import_id.label("record_of"))
    records = records.join_from(source_record, book, book.c.id == source_record.c.book_id)
    rows = db.execute(records.where(source_record.c.import_id == import_id)).all()
    added = {row.id for row in rows if row.import_id == import_id and not row.merged_into}
    touched = {key for row in rows for key in (row.id, row.merged_into) if key}
    touched.update(db.scalars(select(revision.c.book_id).filter_by(import_id=import_id)))
    others = select(book_import.c.id).filter_by(project_id=project.id, undone=None).where(book_import.c.id != import_id)
    shared = records.where(
        source_record.c.describes,
        source_record.c.import_id.in_(others),
        (book.c.import_id == import_id) | book.c.merged_into.is_not(None),
    )
    heirs = {key: row.record_of for row in db.execute(shared) if (key := row.merged_into or row.id) in added}
    return touched, added, heirs


def _answered(db: Connection, book_ids: Sequence[int]) -> set[int]:
    """Those with an answer or a ruling that was given here, and came in no file."""
    given = select(answer.c.book_id).where(answer.c.book_id.in_(book_ids), answer.c.kind != "skip")
    ruled = select(ruling.c.book_id).where(ruling.c.book_id.in_(book_ids))
    return {key for query in (given, ruled) for key in db.scalars(query.filter_by(import_id=None))}


def _revert(db: Connection, project: Project, import_id: int, book_ids: Sequence[int]) -> int:
    """Returns the number of books that changed."""
    rows = db.execute(select(revision).where(revision.c.book_id.in_(book_ids)).order_by(revision.c.id.desc())).all()
    books = db.execute(select(book).where(book.c.id.in_({row.book_id for row in rows}))).mappings()
    stored = {row["id"]: dict(row) for row in books}
    old: dict[int, dict[str, Any]] = {}
    next_change: dict[tuple[int, str], Row[Any]] = {}  # of each book's field, after the revision at hand
    for row in rows:
        for name, value in row.before.items():
            later = next_change.get((row.book_id, name))
            if row.import_id != import_id:
                next_change[row.book_id, name] = row
            elif later:  # undoing that one too must lead back to the first value
                later.before[name] = value
                db.execute(revision.update().filter_by(id=later.id).values(before=later.before))
            else:
                old.setdefault(row.book_id, {})[name] = value
    set_fields(db, project, [(stored[key], values) for key, values in old.items()])
    db.execute(revision.delete().where(revision.c.book_id.in_(book_ids), revision.c.import_id == import_id))
    return len(old)
