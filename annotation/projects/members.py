"""Which projects a person is in, and who may start another."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import exists, select

from annotation.accounts.permissions import Permission, Person
from annotation.books.catalogue import progress
from annotation.errors import ForbiddenError
from annotation.projects.project import Project
from annotation.store import Store, schema
from annotation.store.schema import member, person


def memberships(store: Store, person_id: int) -> list[tuple[Project, str]]:
    """The person's projects, oldest first, each with their role in it."""
    query = select(schema.project.c.id, schema.project.c.name, member.c.role).join(member)
    with store.read() as db:
        rows = db.execute(query.where(member.c.person_id == person_id).order_by(schema.project.c.id))
        return [(Project(store, row.id, row.name), row.role) for row in rows]


def visible_progress(project: Project, role: str) -> dict[str, int] | None:
    """The project's progress, for the roles that may read it."""
    with project.store.read() as db:
        return progress(db, project) if role in Permission.READ.value else None


def may_create_projects(store: Store, who: Person) -> bool:
    return any(role in Permission.MANAGE.value for _, role in memberships(store, who.id))


def check_may_create_projects(store: Store, who: Person) -> None:
    if not may_create_projects(store, who):
        raise ForbiddenError("This needs the role admin in one of your projects.")


def other_accounts(project: Project) -> Sequence[Any]:
    """The people with a password or a project who are not in this one, in the shape of `people.list_people`."""
    anywhere, joined = exists().where(member.c.person_id == person.c.id), person.c.password_hash.is_not(None)
    query = select(person.c.id, person.c.name, person.c.active, joined.label("joined")).order_by(person.c.name_key)
    with project.store.read() as db:
        return db.execute(query.where(anywhere | joined, ~anywhere.where(member.c.project_id == project.id))).all()
