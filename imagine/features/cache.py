"""Features by content and encoder, on disk, so that an interrupted extraction goes on where it stopped."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from imagine.environment import home
from imagine.errors import ModelError
from imagine.files import digest
from imagine.progress import track

_CHUNK = 256


class FeatureCache:
    """One SQLite file an encoder, so that deleting a file frees that encoder's space."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home() / "cache"

    def get(self, encoder: str, keys: Iterable[str]) -> dict[str, bytes]:
        with self._opened(encoder) as db:
            return dict(row for key in keys for row in db.execute("SELECT * FROM feature WHERE key = ?", (key,)))

    def put(self, encoder: str, features: Mapping[str, bytes]) -> None:
        with self._opened(encoder) as db, db:
            db.executemany("INSERT OR REPLACE INTO feature VALUES (?, ?)", features.items())

    def map(
        self, stage: str, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], list[bytes]]
    ) -> list[bytes]:
        """`compute(texts)`, run only on those that this `encoder` has not met."""
        keys = {text: digest(text) for text in texts}
        found = self.get(encoder, keys.values())
        missing = [text for text, key in keys.items() if key not in found]
        starts = range(0, len(missing), _CHUNK)
        for start in track(starts, stage, len(starts)):
            batch = missing[start : start + _CHUNK]
            self.put(encoder, fresh := dict(zip(map(keys.__getitem__, batch), compute(batch), strict=True)))
            found.update(fresh)
        return [found[keys[text]] for text in texts]

    @contextmanager
    def _opened(self, encoder: str) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{digest(encoder)}.db"
        try:
            with closing(sqlite3.connect(path, timeout=60)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS feature (key TEXT PRIMARY KEY, value BLOB)")
                yield db
        except sqlite3.DatabaseError as error:
            raise ModelError(f"The feature cache {path} cannot be used ({error}). It is safe to delete.") from error
