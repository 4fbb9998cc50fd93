"""Returning books that the model has settled to people."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, select

from annotation.projects.changes import mark_changed
from annotation.projects.project import Project
from annotation.store.schema import book, settlement, suggestion


def release(db: Connection, project: Project, which: ColumnElement[bool]) -> int:
    """Deletes the settlements that meet the condition. Returns how many books are back in the queue."""
    chosen = which, settlement.c.project_id == project.id
    released = book.update().where(book.c.id.in_(select(settlement.c.book_id).where(*chosen, ~settlement.c.audit)))
    book_ids = db.scalars(released.values(settled=False).returning(book.c.id)).all()
    db.execute(settlement.delete().where(*chosen))
    if book_ids:
        mark_changed(db, project, book_ids)
    return len(book_ids)


def release_corrected(db: Connection, project: Project, book_ids: Collection[int]) -> None:
    """The model judged these books by values that were wrong. None is settled again until it has read the book anew."""
    release(db, project, settlement.c.book_id.in_(book_ids) & ~settlement.c.audit)
    db.execute(suggestion.update().where(suggestion.c.book_id.in_(book_ids)).values(estimated=None))
