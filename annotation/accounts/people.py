"""People: invitations, passwords, roles and deactivation. Nobody ever has a default password.

An account is shared by all projects; a role belongs to one.
"""

import time
import unicodedata
from collections.abc import Sequence
from typing import Any

from argon2 import PasswordHasher
from sqlalchemy import Connection, Row, func, select

from annotation.accounts import tokens
from annotation.accounts.permissions import ROLES
from annotation.errors import ConflictError, NotFoundError
from annotation.projects.project import FIRST_PROJECT_ID, Project
from annotation.store import Store
from annotation.store.database import upsert
from annotation.store.schema import api_token, assignment, failure, member, person
from imagine.books.book import storable
from imagine.errors import InputError

MIN_PASSWORD, MAX_PASSWORD, MAX_NAME = 10, 256, 100
LINK_DAYS = 7

hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # OWASP's setting for Argon2id


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"A name needs 1 to {MAX_NAME} printable characters.")
    return name


def find_or_add(db: Connection, name: str) -> int:
    """The id of the person with this name. One who is added has no password and no project."""
    name = checked_name(name)
    found = db.scalar(select(person.c.id).where(person.c.name_key == name_key(name)))
    insert = person.insert().values(name=name, name_key=name_key(name), created=time.time())
    return found or db.execute(insert.returning(person.c.id)).scalar_one()


def list_people(project: Project) -> Sequence[Any]:
    """The project's members."""
    joined = person.c.password_hash.is_not(None).label("joined")
    query = select(person.c.id, person.c.name, member.c.role, person.c.active, joined).join_from(person, member)
    with project.store.read() as db:
        return db.execute(query.where(member.c.project_id == project.id).order_by(person.c.name_key)).all()


def find_member(project: Project, name: str) -> Row[Any]:
    """Their row of `list_people`."""
    for row in list_people(project):
        if name_key(row.name) == name_key(name):
            return row
    raise NotFoundError(f"{name!r} is not a member of this project.")


def person_id(store: Store, name: str) -> int:
    with store.read() as db:
        return _by_name(db, name).id


def has_admin(store: Store) -> bool:
    with store.read() as db:
        return bool(_count_admins(db))


def setup_link(store: Store) -> str | None:
    """While the first project has no admin, a one-time token that makes one."""
    with store.write() as db:
        return None if _count_admins(db) else tokens.issue(db, "setup", None, LINK_DAYS)


def invite(project: Project, name: str, role: str) -> str | None:
    """Makes the person a member. Returns a one-time token with which they choose a password, unless they have one.

    Only the first project's invitation can claim an account that another project has invited too.
    """
    _check_role(role)
    with project.store.write() as db:
        found = _by_id(db, find_or_add(db, name))
        projects = set(db.scalars(select(member.c.project_id).filter_by(person_id=found.id)))
        if found.password_hash and project.id in projects:
            raise InputError(f"{found.name} has an account already. Make a password-reset link instead.")
        _set_member(db, project.id, found.id, role)
        if found.password_hash or (projects - {project.id} and not project.is_first):
            return None
        db.execute(person.update().where(person.c.id == found.id).values(active=True))
        return _password_link(db, found.id)


def reset_link(store: Store, name: str) -> str:
    with store.write() as db:
        found = _by_name(db, name)
        if not found.active:
            raise InputError(f"{found.name} is deactivated. Reactivate them first.")
        return _password_link(db, found.id)


def link_owner(store: Store, token: str) -> str | None:
    """Whose password a link sets; `None` for the link that makes the first admin."""
    with store.read() as db:
        owner = _valid_link_owner(db, token)
        return _by_id(db, owner).name if owner else None


def redeem(store: Store, token: str, password: str, name: str = "") -> str:
    """Use a link to set a password. Ends the person's other sessions and any lock-out, and returns a session token."""
    link_owner(store, token)
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise InputError(f"A password needs {MIN_PASSWORD} to {MAX_PASSWORD} characters.")
    changes: dict[str, Any] = {"password_hash": hasher.hash(password)}
    with store.write() as db:
        owner = _valid_link_owner(db, token)
        if owner is None:
            owner, changes = find_or_add(db, name), changes | {"active": True}
            _set_member(db, FIRST_PROJECT_ID, owner, "admin")
        if _by_id(db, owner).password_hash:  # whoever knew the old password could have made a token
            db.execute(api_token.delete().filter_by(person_id=owner))
        db.execute(person.update().where(person.c.id == owner).values(changes))
        tokens.revoke(db, owner)
        db.execute(failure.delete().where(failure.c.name_key == _by_id(db, owner).name_key))
        if _count_admins(db):
            tokens.revoke(db, None)
        return tokens.issue(db, "session", owner, tokens.SESSION_DAYS)


def set_role(project: Project, name: str, role: str, replaces: str | None = None) -> None:
    """Refused if `replaces`, the role that was on the screen, is no longer the person's."""
    _check_role(role)
    with project.store.write() as db:
        found, had_admin = _by_name(db, name), _count_admins(db, project.id)
        current = db.scalar(select(member.c.role).filter_by(project_id=project.id, person_id=found.id))
        if replaces and current not in {replaces, role}:
            raise ConflictError(f"{found.name}'s role was changed to {current or 'none'} after this page was loaded.")
        _set_member(db, project.id, found.id, role)
        if had_admin and not _count_admins(db, project.id):
            raise _only_admin(found.name)


def set_active(store: Store, name: str, active: bool) -> None:
    """In every project. A deactivated person is signed out at once. Their answers stay."""
    with store.write() as db:
        found, had_admin = _by_name(db, name), _count_admins(db)
        db.execute(person.update().where(person.c.id == found.id).values(active=active))
        if had_admin and not _count_admins(db):
            raise _only_admin(found.name)
        if not active:
            tokens.revoke(db, found.id)
            db.execute(api_token.delete().filter_by(person_id=found.id))
            _end_leases(db, person_id=found.id)


def remove_member(project: Project, name: str) -> None:
    """Their account and their answers stay."""
    found = find_member(project, name)
    with project.store.write() as db:
        db.execute(member.delete().filter_by(project_id=project.id, person_id=found.id))
        if found.role == "admin" and found.joined and found.active and not _count_admins(db, project.id):
            raise _only_admin(found.name)
        _end_leases(db, person_id=found.id, project_id=project.id)


def _end_leases(db: Connection, **whose: int) -> None:
    db.execute(assignment.update().filter_by(state="leased", **whose).values(expires=0))


def _only_admin(name: str) -> InputError:
    return InputError(f"{name} is the only admin. Make another one first.")


def _set_member(db: Connection, project_id: int, person_id: int, role: str) -> None:
    upsert(db, member, [{"project_id": project_id, "person_id": person_id, "role": role}])


def _password_link(db: Connection, person_id: int) -> str:
    tokens.revoke(db, person_id, "password")
    return tokens.issue(db, "password", person_id, LINK_DAYS)


def _valid_link_owner(db: Connection, token: str) -> int | None:
    found = tokens.look_up(db, token)
    if not found or not (found.kind == "password" or (found.kind == "setup" and not _count_admins(db))):
        raise NotFoundError("This link has been used or has expired. Ask an admin for a new one.")
    return found.person_id


def _count_admins(db: Connection, project_id: int = FIRST_PROJECT_ID) -> int:
    admins = select(func.count()).select_from(person).join(member).filter_by(project_id=project_id, role="admin")
    return db.execute(admins.where(person.c.active, person.c.password_hash.is_not(None))).scalar_one()


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise InputError(f"The role must be one of {', '.join(ROLES)}.")


def _by_id(db: Connection, person_id: int) -> Row[Any]:
    return db.execute(select(person).where(person.c.id == person_id)).one()


def _by_name(db: Connection, name: str) -> Row[Any]:
    found = db.execute(select(person).where(person.c.name_key == name_key(storable(name)))).first()
    if not found:
        raise NotFoundError(f"Nobody is called {name!r}.")
    return found


def account_status(listed: Row[Any]) -> str:
    """The status of a row of `list_people`, in words."""
    return "deactivated" if not listed.active else "active" if listed.joined else "no password yet"
