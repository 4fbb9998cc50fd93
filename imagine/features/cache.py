"""Features by content and encoder, on disk, so that an interrupted extraction goes on where it stopped."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from imagine.errors import ModelError
from imagine.home import home
from imagine.progress import track

T = TypeVar("T")


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()[:32]


class FeatureCache:
    """One SQLite file an encoder, so that deleting a file frees that encoder's space."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home() / "cache"

    def map(
        self,
        stage: str,
        encoder: str,
        items: Sequence[T],
        key: Callable[[T], str | bytes],
        compute: Callable[[list[T]], list[bytes]],
        chunk: int,
    ) -> list[bytes]:
        """`compute(items)`, run only on the items whose `key` this `encoder` has not met."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{digest(encoder)}.db"
        keys = [digest(key(item)) for item in items]
        try:
            with closing(sqlite3.connect(path, timeout=60)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS feature (key TEXT PRIMARY KEY, value BLOB)")
                query = "SELECT key, value FROM feature WHERE key = ?"
                found = dict(row for k in set(keys) for row in db.execute(query, (k,)))
                missing = list({k: item for k, item in zip(keys, items, strict=True) if k not in found}.items())
                starts = range(0, len(missing), chunk)
                for start in track(starts, stage, len(starts)):
                    batch = dict(missing[start : start + chunk])
                    fresh = dict(zip(batch, compute(list(batch.values())), strict=True))
                    with db:
                        db.executemany("INSERT OR REPLACE INTO feature VALUES (?, ?)", fresh.items())
                    found.update(fresh)
        except sqlite3.DatabaseError as error:
            raise ModelError(f"The feature cache {path} cannot be used ({error}). It is safe to delete.") from error
        return [found[k] for k in keys]
