"""Opening the store, and its two kinds of transaction."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Insert, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError, ProgrammingError

from annotation.errors import StoreError
from imagine.environment import environment, home

T = TypeVar("T")

_BATCH = 500
# The lock is any number; PostgreSQL's are per database. Writers go by the indexes, or a plan made for an empty table
# would read all of it as an import fills it. A scan that cannot be avoided then looks costly, and must not start the JIT.
_POSTGRES_TURN = (
    "SELECT pg_advisory_xact_lock(422), set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
)


class Store:
    """Writers take turns, across threads and processes, so that every rule of the queue holds without retries."""

    def __init__(self, url: str | None = None, folder: Path | None = None) -> None:
        self.folder = folder or home()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = _parse(url or environment().database_url, self.folder)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._turn = threading.Lock()
        if self.is_sqlite:
            path = Path(self.url.database or "")
            if not path.exists():
                path.touch(0o600)  # it holds password hashes
            self.engine = create_engine(self.url, connect_args={"timeout": 60}, max_overflow=-1)
            event.listen(self.engine, "connect", _set_up_sqlite)
        else:
            self.engine = create_engine(
                self.url, pool_pre_ping=True, pool_size=10, max_overflow=30, connect_args={"connect_timeout": 5}
            )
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
    def write(self) -> Iterator[Connection]:
        """All or nothing, and on disk when the block ends."""
        with self._turn, self._connect() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else _POSTGRES_TURN)
            yield db
            db.commit()

    def in_batches(self, items: Sequence[T], write: Callable[[Connection, Sequence[T]], object]) -> None:
        """Many rows in short transactions, so that nobody's save waits long."""
        for start in range(0, len(items), _BATCH):
            with self.write() as db:
                write(db, items[start : start + _BATCH])
            time.sleep(0.002)  # lets a waiting writer in

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as db:
                yield db
        except (IntegrityError, ProgrammingError, DataError):
            raise
        except DBAPIError as error:
            raise StoreError(f"The database cannot be used: {str(error.orig).splitlines()[0]}.") from error

    def _migrate(self) -> None:
        config = alembic_config()
        scripts = ScriptDirectory.from_config(config)
        with self.read() as db:
            current = MigrationContext.configure(db).get_current_revision()
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise StoreError(
                f"The database has format {current}, from a newer release. Upgrade IMAGINE; nothing was changed."
            )
        with self.write() as db:
            config.attributes["connection"] = db
            command.upgrade(config, "head")


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "annotation.store:migrations")
    return config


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


def _parse(text: str | None, folder: Path) -> URL:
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


def _set_up_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # transactions are begun by `read` and `write`
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
