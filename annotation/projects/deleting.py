"""Deleting a project. Its row stays without a name, so that no later project gets its number."""

import shutil

from sqlalchemy import select

from annotation.books.editing import remove_books
from annotation.books.erasing import wipe
from annotation.books.originals import drop_originals
from annotation.jobs import runner
from annotation.projects.project import Project
from annotation.store import schema
from imagine.errors import InputError


def delete_project(project: Project) -> None:
    """Erases its books, their covers and files, and its models. If it is interrupted, deleting it again does the rest."""
    if project.is_first:
        raise InputError("The first project cannot be deleted.")
    runner.cancel(project)
    with project.store.read() as db:
        books = db.scalars(select(schema.book.c.id).filter_by(project_id=project.id, erased=False)).all()
        imports = db.scalars(select(schema.book_import.c.id).filter_by(project_id=project.id)).all()
    remove_books(project, books)
    wipe(project, books)
    drop_originals(project, imports)
    shutil.rmtree(project.models_folder.parent, ignore_errors=True)
    with project.store.write() as db:
        db.execute(schema.member.delete().filter_by(project_id=project.id))
        db.execute(schema.project.update().filter_by(id=project.id).values(name="", name_key=f"/{project.id}"))
