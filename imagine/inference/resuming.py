"""A journal of the answers given so far, so that an interrupted table goes on where it stopped."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, tee
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from imagine.books.images import cover_bytes
from imagine.books.rows import Record, Row
from imagine.errors import InputError
from imagine.files import digest, remove_scratch_files

Answering = Callable[[Iterable[Row]], Iterator[Record]]


class Journal:
    """An answer is reused only for the same row, cover and `identity`, so a table may be edited between two runs."""

    def __init__(self, file: IO[bytes], identity: str) -> None:
        self._file, self._identity, self.reused = file, digest(identity), 0

    def around(self, answering: Answering) -> Answering:
        def resumed(rows: Iterable[Row]) -> Iterator[Record]:
            rows = iter(rows)
            self._file.seek(0)
            for row in rows:
                place, line, key = self._file.tell(), self._file.readline(), self._row_digest(row)
                if not (line.startswith(key) and line.endswith(b"}\n")):
                    self._file.truncate(place)
                    yield from self._recorded(chain([row], rows), answering)
                    return
                self.reused += 1
                yield json.loads(line[len(key) :])

        return resumed

    def _recorded(self, rows: Iterator[Row], answering: Answering) -> Iterator[Record]:
        own, ahead = tee(rows)
        for row, answer in zip(own, answering(ahead), strict=True):
            self._file.write(self._row_digest(row) + json.dumps(answer).encode() + b"\n")
            self._file.flush()
            yield answer

    def _row_digest(self, row: Row) -> bytes:
        cover = b""
        with suppress(InputError):
            cover = cover_bytes(row.book.cover or b"")
        return digest(self._identity, repr(row.book), row.error, row.warning, cover).encode()


@contextmanager
def journal_for(out: Path, identity: str) -> Iterator[Journal]:
    """Kept beside `out` until the block succeeds."""
    out.parent.mkdir(parents=True, exist_ok=True)
    path, lock = (out.with_name(f"{out.name}.{ending}") for ending in ("unfinished", "lock"))
    try:
        held = FileLock(lock, timeout=0).acquire()
    except Timeout as error:
        raise InputError(f"Another command is writing {out.name}.") from error
    try:
        with held, path.open("a+b") as file:
            remove_scratch_files(out)
            yield Journal(file, identity)
        path.unlink()
    finally:
        lock.unlink(missing_ok=True)
        if path.exists() and not path.stat().st_size:
            path.unlink()
