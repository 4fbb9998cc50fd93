"""Personal tokens for the HTTP API. A token acts as its owner until it is revoked. Only its hash is stored."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import bindparam, func, select

from annotation.accounts.people import checked_name
from annotation.accounts.permissions import Person
from annotation.accounts.tokens import hashed
from annotation.errors import NotFoundError, StoreError
from annotation.store import Store
from annotation.store.schema import api_token, person
from imagine.books.book import storable
from imagine.errors import InputError

MAX_TOKENS = 50  # of one person
_PREFIX = "imagine_"  # so that a leaked token can be recognised
_USE_RECORDED_SECONDS = 60  # so that a reading request seldom writes

_KEY = func.substr(api_token.c.hash, 1, 8).label("key")  # SQLite would give a revoked token's id to the next one
_OWNER = (
    select(api_token.c.id, api_token.c.last_used, api_token.c.person_id, person.c.name)
    .join(person)
    .where(api_token.c.hash == bindparam("hash"), person.c.active)
)


def create_token(store: Store, person_id: int, name: str) -> str:
    """The secret, which cannot be shown again."""
    name, secret = checked_name(name), _PREFIX + secrets.token_urlsafe(32)
    with store.write() as db:
        if not db.scalar(select(person.c.active).filter_by(id=person_id)):
            raise InputError("A deactivated person cannot have a token.")
        if len(db.scalars(select(api_token.c.id).filter_by(person_id=person_id)).all()) >= MAX_TOKENS:
            raise InputError(f"A person can have {MAX_TOKENS} tokens. Revoke one first.")
        db.execute(api_token.insert().values(person_id=person_id, name=name, hash=hashed(secret), created=time.time()))
    return secret


def list_tokens(store: Store, person_id: int) -> Sequence[Any]:
    """Oldest first, each with the `key` that revokes it."""
    query = select(_KEY, api_token.c.name, api_token.c.created, api_token.c.last_used)
    with store.read() as db:
        return db.execute(query.where(api_token.c.person_id == person_id).order_by(api_token.c.id)).all()


def revoke_token(store: Store, person_id: int, key: str) -> None:
    with store.write() as db:
        if not db.execute(api_token.delete().filter_by(person_id=person_id).where(_KEY.in_([storable(key)]))).rowcount:
            raise NotFoundError("There is no such token. It may have been revoked already.")


def token_owner(store: Store, secret: str) -> Person | None:
    """`annotation.projects.directory.enter` gives them their role."""
    with store.read() as db:
        found = db.execute(_OWNER, {"hash": hashed(secret)}).first()
    if found and time.time() - (found.last_used or 0) > _USE_RECORDED_SECONDS:
        with suppress(StoreError), store.write() as db:  # a full disk must not stop an export
            db.execute(api_token.update().filter_by(id=found.id).values(last_used=time.time()))
    return Person(found.person_id, found.name, "") if found else None
