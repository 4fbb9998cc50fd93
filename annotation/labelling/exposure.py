"""Who has seen others' labels for which book. Their later answers on it are not blind."""

from collections.abc import Iterable

from sqlalchemy import exists, literal, select

from annotation.accounts.permissions import Permission, Person
from annotation.projects.project import Project
from annotation.store import schema
from annotation.store.database import upsert


def record(project: Project, person: Person | None, book_ids: Iterable[int]) -> None:
    rows = [
        {"book_id": book_id, "person_id": person.id}
        for book_id in book_ids
        if person and Permission.LABEL.allows(person)
    ]
    if rows:
        with project.store.write() as db:
            upsert(db, schema.exposure, rows, replace=False)


def record_all(project: Project, person: Person) -> None:
    """Record every book that has labels now, as after an export."""
    if Permission.LABEL.allows(person):
        labelled = select(schema.final.c.book_id, literal(person.id)).where(
            schema.final.c.project_id == project.id,
            ~exists().where(
                schema.exposure.c.book_id == schema.final.c.book_id, schema.exposure.c.person_id == person.id
            ),
        )
        with project.store.write() as db:
            db.execute(schema.exposure.insert().from_select(["book_id", "person_id"], labelled))
