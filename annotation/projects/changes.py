"""Noting the writes that final labels depend on, so that only those books need computing again."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, literal, select

from annotation.projects.project import Project
from annotation.store import schema
from annotation.store.database import bulk_insert, upsert
from annotation.store.schema import book, final, stale

_COUNT = (
    schema.project.update()
    .where(schema.project.c.id == bindparam("project"))
    .values(changes=schema.project.c.changes + 1)
    .returning(schema.project.c.changes)
)


def change_count(db: Connection, project: Project) -> int:
    """Grows with each such write, so it serves as a cache's key."""
    return db.execute(select(schema.project.c.changes).filter_by(id=project.id)).scalar_one()


def mark_changed(db: Connection, project: Project, book_ids: Iterable[int]) -> None:
    """Call it in every transaction that changes these books' answers, rulings, imported labels or settlements."""
    change = db.execute(_COUNT, {"project": project.id}).scalar_one()
    upsert(db, stale, [{"project_id": project.id, "book_id": key, "change": change} for key in set(book_ids)])


def mark_new(db: Connection, project: Project, book_ids: Iterable[int]) -> None:
    """A quicker `mark_changed`, for distinct books that this transaction has added."""
    change = db.execute(_COUNT, {"project": project.id}).scalar_one()
    bulk_insert(db, stale.name, stale.c.keys(), [(project.id, key, change) for key in book_ids])


def mark_all_changed(db: Connection, project: Project) -> None:
    """After a change to the taxonomy or the settings."""
    change = db.execute(_COUNT, {"project": project.id}).scalar_one()
    db.execute(stale.update().filter_by(project_id=project.id).values(change=change))
    others = (
        select(book.c.project_id, book.c.id, literal(change))
        .join(final)
        .where(book.c.project_id == project.id)
        .where(~select(stale).where(stale.c.project_id == project.id, stale.c.book_id == book.c.id).exists())
    )
    db.execute(stale.insert().from_select(stale.c.keys(), others))
