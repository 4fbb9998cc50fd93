"""Deleting a project.

The rows of the project, and of its books, imports, label sets and jobs, are emptied and stay. So nothing later gets
their numbers, and the database need not search other projects' answers for references to them.
"""

import shutil
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Table, select

from annotation.books.editing import remove_books
from annotation.books.erasing import wipe
from annotation.books.originals import drop_originals
from annotation.jobs import runner
from annotation.projects.project import Project
from annotation.store import schema
from imagine.errors import InputError

_DELETED_BY_BOOK = (
    *(schema.answer, schema.ruling, schema.imported, schema.suggestion, schema.settlement),
    *(schema.assignment, schema.exposure),
)
_DELETED_BY_PROJECT = (
    *(schema.member, schema.setting, schema.taxonomy, schema.guideline),
    *(schema.node_mapping, schema.column_mapping, schema.labelling_round, schema.stale),
)
_EMPTIED: dict[Table, dict[str, Any]] = {
    schema.book_import: {"file": "", "columns": {}},
    schema.label_set: {"category": "", "genres": "", "digest": None, "original": None},
    schema.job: {"result": {}},
}


def delete_project(project: Project) -> None:
    """Erases its books with their covers and files, its labels, guidelines, taxonomy and models.

    If it is interrupted, deleting it again does the rest.
    """
    if project.is_first:
        raise InputError("The first project cannot be deleted.")
    runner.cancel(project)
    with project.store.read() as db:
        books = db.execute(select(schema.book.c.id, schema.book.c.erased).filter_by(project_id=project.id)).all()
        imports = db.scalars(select(schema.book_import.c.id).filter_by(project_id=project.id)).all()
    remove_books(project, unerased := [book.id for book in books if not book.erased])
    wipe(project, unerased)
    project.store.in_batches([book.id for book in books], _delete_labels)
    drop_originals(project, imports)
    shutil.rmtree(project.models_folder.parent, ignore_errors=True)
    with project.store.write() as db:
        rounds = select(schema.labelling_round.c.id).filter_by(project_id=project.id)
        for table in (schema.round_member, schema.round_book):
            db.execute(table.delete().where(table.c.round_id.in_(rounds)))
        for table in _DELETED_BY_PROJECT:
            db.execute(table.delete().filter_by(project_id=project.id))
        for table, empty in _EMPTIED.items():
            db.execute(table.update().filter_by(project_id=project.id).values(empty))
        db.execute(schema.project.update().filter_by(id=project.id).values(name="", name_key=f"/{project.id}"))
    project.store.forget_deleted()


def _delete_labels(db: Connection, book_ids: Sequence[int]) -> None:
    for table in _DELETED_BY_BOOK:
        db.execute(table.delete().where(table.c.book_id.in_(book_ids)))
    db.execute(schema.book.update().where(schema.book.c.id.in_(book_ids)).values(record_id=""))
