"""Signing in and out. Sessions and failures are in the store, so both outlast a restart."""

import time
from functools import cache

from argon2.exceptions import VerificationError
from sqlalchemy import bindparam, select

from annotation.accounts import tokens
from annotation.accounts.people import MAX_NAME, MAX_PASSWORD, hasher, name_key
from annotation.accounts.permissions import Person
from annotation.errors import NotSignedInError, ThrottledError
from annotation.store import Store
from annotation.store.schema import failure, person, token
from imagine.books.book import storable

WINDOW_MINUTES = 15
# Failures in the window. The first limit is low; the others are high enough that a stranger does not easily lock a person out.
MAX_FOR_NAME_AT_ADDRESS, MAX_FOR_NAME, MAX_FOR_ADDRESS = 5, 50, 100

_SIGNED_IN = (
    select(person.c.id, person.c.name)
    .join(token)
    .where(
        token.c.hash == bindparam("hash"),
        token.c.kind == "session",
        token.c.expires > bindparam("now"),
        person.c.active,
    )
)


@cache
def _decoy_hash() -> str:
    """Checked for an unknown name, so that the time taken does not tell which names exist."""
    return hasher.hash("decoy")


def sign_in(store: Store, name: str, password: str, address: str) -> str:
    key, now = name_key(storable(name[:MAX_NAME])), time.time()
    with store.write() as db:  # counted before it is checked, so that parallel guesses gain nothing
        db.execute(failure.delete().where(failure.c.created < now - 60 * WINDOW_MINUTES))
        recent = db.execute(
            select(failure.c.name_key, failure.c.address).where(
                (failure.c.name_key == key) | (failure.c.address == address)
            )
        ).all()
        names, addresses = [row.name_key == key for row in recent], [row.address == address for row in recent]
        if (
            sum(map(min, names, addresses, strict=True)) >= MAX_FOR_NAME_AT_ADDRESS
            or sum(names) >= MAX_FOR_NAME
            or sum(addresses) >= MAX_FOR_ADDRESS
        ):
            raise ThrottledError(f"Too many failed attempts. Try again in {WINDOW_MINUTES} minutes.")
        db.execute(failure.insert().values(name_key=key, address=address, created=now))
        usable = select(person.c.id, person.c.password_hash).where(
            person.c.name_key == key, person.c.active, person.c.password_hash.is_not(None)
        )
        found = db.execute(usable).first()
    wrong = NotSignedInError("The name or the password is wrong.")
    try:
        hasher.verify(found.password_hash if found else _decoy_hash(), password[: MAX_PASSWORD + 1])
    except VerificationError as error:
        raise wrong from error
    if not found:
        raise wrong
    with store.write() as db:
        db.execute(failure.delete().where(failure.c.name_key == key, failure.c.address == address))
        return tokens.issue(db, "session", found.id, tokens.SESSION_DAYS)


def signed_in(store: Store, secret: str | None) -> Person | None:
    """Whose session it is. `annotation.projects.directory.enter` gives them their role."""
    if not secret:
        return None
    with store.read() as db:
        found = db.execute(_SIGNED_IN, {"hash": tokens.hashed(secret), "now": time.time()}).first()
    return Person(found.id, found.name, "") if found else None


def sign_out(store: Store, secret: str) -> None:
    with store.write() as db:
        db.execute(token.delete().where(token.c.hash == tokens.hashed(secret)))
