"""One zip of the whole store, taken while people work: a SQLite copy of the database, the covers, the imported files and the retrained models."""

import os
import shutil
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from sqlalchemy import JSON, Connection, Text, cast, select

from annotation.books.covers import cover_path
from annotation.store import Store, schema
from annotation.store.database import bulk_insert, continue_sequence
from annotation.store.schema import book
from annotation.store.scratch import scratch_folder
from imagine.errors import InputError
from imagine.files import atomically
from imagine.model.registry import POINTERS

_DATABASE = "labels.db"
_NOT_KEPT = {schema.token, schema.failure, schema.tally}  # sessions, links, failed sign-ins, and what triggers count


def _store_in(folder: Path) -> Store:
    return Store(f"sqlite:///{folder / _DATABASE}", folder)


def _copy(source: Connection, target: Connection) -> None:
    for table in schema.metadata.sorted_tables:
        if table not in _NOT_KEPT:
            # A book may refer to a later one that it was merged into, so those that refer to none come first.
            query = (
                select(table).order_by(book.c.merged_into.is_not(None), book.c.id) if table is book else select(table)
            )
            as_text = query.with_only_columns(*(cast(c, Text) if isinstance(c.type, JSON) else c for c in table.c))
            for rows in source.execute(as_text.execution_options(yield_per=5000)).partitions():
                bulk_insert(target, table.name, table.c.keys(), rows)
        if table.autoincrement_column is not None:
            continue_sequence(target, table.name)


def back_up(store: Store, path: Path) -> list[str]:
    """Returns a warning for each file that could not be read. Everything else is saved."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    warnings = []
    with scratch_folder(path.parent) as folder:
        with closing(_store_in(folder)) as copy, store.read() as source, copy.write() as target:
            _copy(source, target)
            covers = dict(target.execute(select(book.c.cover, book.c.record_id).where(book.c.cover != "")).all())
        files = {cover_path(store, name): f"The cover of book {record_id}" for name, record_id in covers.items()}
        for pattern in (*POINTERS, "[!.]*/[!.]*"):
            for models in ("models", "projects/*/models"):
                files |= dict.fromkeys(store.folder.glob(f"{models}/{pattern}"), "A model's file")
        files |= dict.fromkeys(store.folder.glob("originals/[!.]*"), "An imported file")
        with atomically(folder / "backup.zip") as scratch:
            scratch.touch(0o600)  # it holds password hashes
            with zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive:
                archive.write(folder / _DATABASE, _DATABASE, zipfile.ZIP_DEFLATED)
                for file, what in files.items():
                    try:
                        archive.write(file, file.relative_to(store.folder))
                    except (FileNotFoundError, PermissionError) as error:
                        warnings.append(f"{what} is left out. {error.strerror}: {file}")
        os.replace(folder / "backup.zip", path)
    return warnings


def restore(store: Store, path: Path) -> None:
    """Into a store that has no books and no people, of either kind of database."""
    with store.write() as target, scratch_folder(store.folder) as folder:
        if any(target.scalar(select(table.c.id).limit(1)) for table in (schema.book, schema.person)):
            raise InputError("This store is in use. Restore into an empty IMAGINE_HOME and database.")
        try:
            with zipfile.ZipFile(path) as archive:
                archive.getinfo(_DATABASE)
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, KeyError) as error:
            raise InputError(f"{path.name} is not a whole backup of IMAGINE.") from error
        for table in reversed(schema.metadata.sorted_tables):
            target.execute(table.delete())
        with closing(_store_in(folder)) as copy, copy.read() as source:
            _copy(source, target)
        for name in ("covers", "originals", "models", "projects"):
            if Path(folder, name).is_dir():
                shutil.copytree(Path(folder, name), store.folder / name, dirs_exist_ok=True, copy_function=shutil.move)
    store.update_statistics()
