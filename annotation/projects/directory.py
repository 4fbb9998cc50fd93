"""Creating, renaming, listing and finding projects."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from annotation.accounts.people import checked_name, name_key
from annotation.accounts.permissions import Person
from annotation.errors import NotFoundError
from annotation.projects.node_mappings import own_scheme
from annotation.projects.project import FIRST_PROJECT_ID, Project
from annotation.projects.settings import change_settings
from annotation.scheme import start_scheme
from annotation.store import Store, schema
from annotation.store.scratch import remove_abandoned
from imagine.books.book import storable
from imagine.environment import SHIPPED
from imagine.errors import InputError
from imagine.model.manifest import read_manifest

FIRST_PROJECT_NAME = "main"
_LEARNING_SETTINGS: dict[str, Any] = {
    "queue_order": "model",
    "retrain_every": 25,
}  # a project with its own scheme starts with these
_PROJECTS = (
    select(schema.project.c.id, schema.project.c.name).where(schema.project.c.name != "").order_by(schema.project.c.id)
)  # a deleted one has no name
_MEMBERSHIPS = _PROJECTS.add_columns(schema.member.c.role).join(schema.member).filter_by(person_id=bindparam("person"))


def open_store(url: str | None = None, folder: Path | None = None) -> Store:
    """The store. On first use it is made, with one project that has the included taxonomy."""
    store = Store(url, folder)
    for parent in (store.folder, store.folder / "backups"):
        remove_abandoned(parent)
    with store.write(derived=True) as db:
        if not db.execute(_PROJECTS).first():
            _insert(db, store, FIRST_PROJECT_NAME, None)
    return store


def open_project(name: str | None = None, url: str | None = None, folder: Path | None = None) -> Project:
    return find_project(open_store(url, folder), name)


def find_project(store: Store, name: str | None = None) -> Project:
    """Without a name, the first project."""
    named = [] if name is None else [schema.project.c.name_key == name_key(storable(name))]
    with store.read() as db:
        found = db.execute(_PROJECTS.where(*named).limit(1)).first()
    if not found:
        raise NotFoundError(f"There is no project {name!r}.")
    return Project(store, *found)


def list_projects(store: Store, person_id: int | None = None) -> list[Project]:
    """Oldest first. With a person, only those that they are a member of."""
    query = _PROJECTS if person_id is None else _PROJECTS.join(schema.member).filter_by(person_id=person_id)
    with store.read() as db:
        return [Project(store, *row) for row in db.execute(query)]


def project_name_of_book(store: Store, book_id: int) -> str | None:
    with store.read() as db:
        return db.scalar(select(schema.project.c.name).join(schema.book).where(schema.book.c.id == book_id))


def enter(store: Store, person: Person | None, name: str | None = None) -> tuple[Project, Person | None]:
    """The project that a person asks for, by default their oldest, and the person with their role in it.

    Anyone else gets the first project and no role, whether or not a project has that name.
    """
    if person:
        with store.read() as db:
            for row in db.execute(_MEMBERSHIPS, {"person": person.id}).all():
                if not name or name_key(name) == name_key(row.name):
                    return Project(store, row.id, row.name), replace(person, role=row.role)
    return Project(store, FIRST_PROJECT_ID, FIRST_PROJECT_NAME), person and replace(person, role="")


def create_project(store: Store, name: str, taxonomy: str | None = None, admin_id: int | None = None) -> Project:
    """`taxonomy` is TOML, by default the included one. The person `admin_id` becomes the only member."""
    with store.write() as db:
        project = _insert(db, store, _free_name(db, name), taxonomy)
        if admin_id:
            db.execute(schema.member.insert().values(project_id=project.id, person_id=admin_id, role="admin"))
    return project


def rename_project(project: Project, name: str) -> Project:
    if project.is_first:
        raise InputError("The first project keeps its name, which addresses and commands use by default.")
    with project.store.write() as db:
        name = _free_name(db, name, project.id)
        db.execute(schema.project.update().filter_by(id=project.id).values(name=name, name_key=name_key(name)))
    return replace(project, name=name)


def _free_name(db: Connection, name: str, own_id: int | None = None) -> str:
    name = checked_name(name)
    if "/" in name or not name.strip("."):
        raise InputError("A project's name is part of web addresses, so it cannot have a / or be only dots.")
    if db.scalar(_PROJECTS.where(schema.project.c.name_key == name_key(name))) not in {None, own_id}:
        raise InputError(f"There is a project {name!r} already.")
    return name


def _insert(db: Connection, store: Store, name: str, taxonomy: str | None) -> Project:
    project = Project(store, (db.scalar(select(func.max(schema.project.c.id))) or 0) + 1, name)
    db.execute(schema.project.insert().values(id=project.id, name=name, name_key=name_key(name), created=time.time()))
    start_scheme(db, project, taxonomy)
    if taxonomy and own_scheme(db, project, read_manifest(SHIPPED)):
        change_settings(db, project, **_LEARNING_SETTINGS)
    return project
