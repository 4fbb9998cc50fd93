"""Connecting to SQLite or PostgreSQL, and explaining their errors."""

import os
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from sqlalchemy import URL, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError, ProgrammingError

from annotation.errors import StoreError

NOT_UTF8 = "The PostgreSQL database must have the encoding UTF8. Make one with `createdb -E UTF8 -T template0 NAME`."
_NO_RIGHTS = (
    "The PostgreSQL user lacks rights ({}). Make it the database's owner, or run `GRANT ALL ON SCHEMA public TO name`."
)
_BY_SQLSTATE = {"42501": _NO_RIGHTS, "3F000": _NO_RIGHTS, "22P05": NOT_UTF8}
_MIN_FREE_BYTES = 2**20
_SQLITE_PRAGMAS = (
    *("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"),
    # 16 MB of pages in memory, and 32 MB in the log, hold the parts of the indexes that each batch of an import changes.
    *("cache_size=-16000", "wal_autocheckpoint=8000", f"journal_size_limit={2**26}"),
)

sqlite3.register_adapter(bool, int)  # without one, the driver searches for an adapter at every value


def parse_url(text: str | None, folder: Path) -> URL:
    if not text:
        return URL.create("sqlite", database=str(folder / "labels.db"))
    refusal = StoreError(
        "IMAGINE_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///file.db."
    )
    try:
        url = make_url(text)
    except (ArgumentError, ValueError) as error:
        raise refusal from error
    if url.get_backend_name() in {"postgres", "postgresql"}:
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in {None, "", ":memory:"}:
        raise refusal
    return url


def explain(error: DBAPIError) -> StoreError | None:
    """None for an error that points to a bug in the program, not to the state of the database."""
    message = _BY_SQLSTATE.get(getattr(error.orig, "sqlstate", ""))
    if not message and isinstance(error, IntegrityError | ProgrammingError | DataError):
        return None
    return StoreError((message or "The database cannot be used: {}.").format(str(error.orig).partition("\n")[0]))


def postgres_engine(url: URL) -> Engine:
    options = {"connect_timeout": 5, "client_encoding": "utf8"}
    return create_engine(url, pool_pre_ping=True, pool_size=10, max_overflow=30, connect_args=options)


def sqlite_engine(url: URL, **options: Any) -> Engine:
    def set_up(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # transactions are begun by `Store.read` and `Store.write`
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1, **options)
    event.listen(engine, "connect", set_up)
    return engine


def write_problem(path: Path) -> str | None:
    """Why a SQLite file cannot be written to, such as a full or read-only disk."""
    try:
        with TemporaryFile(dir=path.parent) as probe:
            probe.write(bytes(_MIN_FREE_BYTES))
    except OSError as error:
        return f"{path} cannot be written to: {error.strerror}."
    return None if os.access(path, os.W_OK) else f"{path} is read-only."


def copy_in_memory(path: Path) -> Engine:
    """A copy of a SQLite file, with its write-ahead log, made without writing to its folder."""
    name = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    engine = sqlite_engine(
        make_url("sqlite://"),
        poolclass=QueuePool,
        creator=lambda: sqlite3.connect(name, uri=True, check_same_thread=False),
    )

    def copy(options: str, locking: str) -> None:
        source = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&{options}", uri=True)
        with closing(source), engine.connect() as target:
            source.execute(f"PRAGMA locking_mode={locking}")
            source.backup(target.connection.driver_connection)  # type: ignore[arg-type]

    try:
        try:
            copy("", "NORMAL")
        except sqlite3.OperationalError:
            # The log's index file cannot be made, so no other process has the database open, and locks are needless.
            # In exclusive mode SQLite keeps that index in memory (https://sqlite.org/wal.html#noshm).
            no_locks = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
            copy(no_locks if Path(f"{path}-wal").exists() else "immutable=1", "EXCLUSIVE")
    except sqlite3.Error as error:
        raise StoreError(f"The database cannot be used: {error}.") from error
    return engine
