"""Opening the store, and its two kinds of transaction."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Insert, Table, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

from annotation.errors import StoreError
from annotation.store import engines
from annotation.store.schema import metadata
from imagine.environment import environment, home

_BATCH = 500
# The lock's number is arbitrary; advisory locks are per database. Sequential scans are off, or a plan made for an empty
# table would read all of it as an import fills it. An unavoidable scan then looks costly, and must not start the JIT.
_POSTGRES_WRITE_LOCK = (
    "SELECT pg_advisory_xact_lock(422), set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
)


class Store:
    """One writer at a time, across threads and processes, so that the queue's rules hold without retries.

    A SQLite file on a full or read-only disk is read into memory, so that it can still be exported and backed up.
    """

    def __init__(self, url: str | None = None, folder: Path | None = None) -> None:
        self.folder = folder or home()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = engines.parse_url(url or environment().database_url, self.folder)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._write_lock = threading.Lock()
        self._write_problem: str | None = None
        if self.is_sqlite:
            path = Path(self.url.database or "")
            if not path.exists():
                path.touch(0o600)  # it holds password hashes
            self._write_problem = engines.write_problem(path)
            self.engine = engines.copy_in_memory(path) if self._write_problem else engines.sqlite_engine(self.url)
        else:
            self.engine = engines.postgres_engine(self.url)
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A consistent snapshot, which blocks nobody."""
        with self._connect() as db:
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def write(self, derived: bool = False) -> Iterator[Connection]:
        """All or nothing, and on disk when the block ends. Only `derived` data, which can be computed again,
        may be written to a copy in memory."""
        if self._write_problem and not derived:
            raise StoreError(self._write_problem)
        with self._write_lock, self._connect() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else _POSTGRES_WRITE_LOCK)
            yield db
            db.commit()

    def in_batches[T](
        self, items: Sequence[T], write: Callable[[Connection, Sequence[T]], object], derived: bool = False
    ) -> None:
        """Many rows in short transactions, so that nobody's save waits long."""
        for start in range(0, len(items), _BATCH):
            with self.write(derived) as db:
                write(db, items[start : start + _BATCH])
            time.sleep(0.002)  # lets a waiting writer in

    def update_statistics(self) -> None:
        """After many new rows. PostgreSQL would plan its queries for the earlier sizes until it gets to that by itself."""
        if not self.is_sqlite:
            with self._connect() as db:
                db.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")
                db.commit()

    def forget_deleted(self) -> None:
        """SQLite has overwritten what was deleted, but its write-ahead log may still hold it."""
        if self.is_sqlite:
            with self._connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as db:
                yield db
        except DBAPIError as error:
            if explained := engines.explain(error):
                raise explained from error
            raise

    def _migrate(self) -> None:
        config = alembic_config()
        scripts = ScriptDirectory.from_config(config)
        with self.read() as db:
            current = MigrationContext.configure(db).get_current_revision()
            if not (current or self.is_sqlite or db.exec_driver_sql("SHOW server_encoding").scalar() == "UTF8"):
                raise StoreError(engines.NOT_UTF8)
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise StoreError(
                f"The database has format {current}, from a newer release. Upgrade IMAGINE; nothing was changed."
            )
        with self.write(derived=True) as db:
            config.attributes["connection"] = db
            command.upgrade(config, "head")
        if current:
            self.update_statistics()


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "annotation.store:migrations")
    return config


def bulk_insert(db: Connection, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Many rows, straight through the driver: a JSON value must be text already, and no column has a default."""
    into = "{} ({})".format(table, ", ".join(f'"{name}"' for name in columns))
    driver: Any = db.connection.driver_connection
    try:
        if db.dialect.name == "sqlite":
            driver.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(columns))})", rows)
            return
        with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except db.dialect.loaded_dbapi.Error as error:
        raise DBAPIError.instance(into, None, error, db.dialect.loaded_dbapi.Error) from error


def continue_sequence(db: Connection, table: str) -> None:
    """After rows were inserted with their ids, PostgreSQL must be told which id comes next."""
    if db.dialect.name == "postgresql":
        following = f"(SELECT coalesce(max(id), 0) + 1 FROM {table})"
        db.execute(text(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {following}, false)"))


def upsert(db: Connection, table: Table, rows: Sequence[dict[str, Any]], replace: bool = True) -> None:
    """Insert rows. One that is there already is replaced, or else left as it is."""
    if rows:
        db.execute(_upsert(db.dialect.name, table, tuple(rows[0]), replace), rows)


@cache  # building the statement takes longer than running it
def _upsert(dialect: str, table: Table, columns: tuple[str, ...], replace: bool) -> Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    if not replace:
        return insert.on_conflict_do_nothing()
    changes = {name: insert.excluded[name] for name in columns if name not in table.primary_key.columns}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
