"""Secrets for sessions and one-time links. Only their hashes are stored."""

import hashlib
import secrets
import time
from typing import Any

from sqlalchemy import Connection, Row, select

from annotation.store.schema import token

SESSION_DAYS = 30


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(db: Connection, kind: str, person_id: int | None, days: float) -> str:
    secret = secrets.token_urlsafe(32)
    db.execute(token.delete().where(token.c.expires < time.time()))
    db.execute(
        token.insert().values(hash=hashed(secret), kind=kind, person_id=person_id, expires=time.time() + days * 86400)
    )
    return secret


def look_up(db: Connection, secret: str) -> Row[Any] | None:
    return db.execute(select(token).where(token.c.hash == hashed(secret), token.c.expires > time.time())).first()


def revoke(db: Connection, person_id: int | None, kind: str | None = None) -> None:
    db.execute(token.delete().where(token.c.person_id == person_id, *([token.c.kind == kind] if kind else [])))
