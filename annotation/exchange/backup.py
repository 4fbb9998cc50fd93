"""One zip of the whole store, taken while people work: a SQLite copy of the database, the covers and the retrained models."""

import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, func, select, text

from annotation.books.covers import cover_path
from annotation.store import Store, schema
from imagine.errors import InputError
from imagine.files import atomically

_DATABASE = "labels.db"
_NOT_KEPT = {schema.token, schema.failure}  # a backup signs nobody in


def _copy(source: Connection, target: Connection) -> None:
    for table in schema.metadata.sorted_tables:
        if table not in _NOT_KEPT:
            for rows in source.execute(select(table).execution_options(yield_per=5000)).mappings().partitions():
                target.execute(table.insert(), [dict(row) for row in rows])
        if target.dialect.name == "postgresql" and table.autoincrement_column is not None:
            following = (target.scalar(select(func.max(table.c.id))) or 0) + 1
            target.execute(
                text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :following, false)"),
                {"name": table.name, "following": following},
            )


def back_up(store: Store, path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    with atomically(path) as scratch, TemporaryDirectory(dir=path.parent) as folder:
        copy = Store(f"sqlite:///{Path(folder, _DATABASE)}", Path(folder))
        with store.read() as source, copy.write() as target:
            _copy(source, target)
            covers = target.scalars(select(schema.book.c.cover).where(schema.book.c.cover != "").distinct()).all()
        copy.close()
        scratch.touch(0o600)  # it holds password hashes
        with zipfile.ZipFile(scratch, "w") as archive:
            archive.write(Path(folder, _DATABASE), _DATABASE, zipfile.ZIP_DEFLATED)
            models = (file for pattern in ("live", "[!.]*/[!.]*") for file in (store.folder / "models").glob(pattern))
            for file in (*(cover_path(store, name) for name in covers), *models):
                archive.write(file, file.relative_to(store.folder))


def restore(store: Store, path: Path) -> None:
    """Into a store that has no books and no people, of either kind of database."""
    with TemporaryDirectory(dir=store.folder) as folder, store.write() as target:
        if any(target.scalar(select(table.c.id).limit(1)) for table in (schema.book, schema.person)):
            raise InputError("This store is in use. Restore into an empty IMAGINE_HOME and database.")
        try:
            with zipfile.ZipFile(path) as archive:
                archive.getinfo(_DATABASE)
                archive.extractall(folder)
        except (zipfile.BadZipFile, KeyError) as error:
            raise InputError(f"{path.name} is not a whole backup of IMAGINE.") from error
        copy = Store(f"sqlite:///{Path(folder, _DATABASE)}", Path(folder))
        for table in (schema.token, schema.setting, schema.job, schema.taxonomy, schema.guideline):
            target.execute(table.delete())
        with copy.read() as source:
            _copy(source, target)
        copy.close()
        for name in ("covers", "models"):
            if Path(folder, name).is_dir():
                shutil.copytree(Path(folder, name), store.folder / name, dirs_exist_ok=True, copy_function=shutil.move)
