"""The store's copies of imported files, each named by the hash of its content. They hold the books' source records."""

import shutil
from collections.abc import Collection
from pathlib import Path

from sqlalchemy import select

from annotation.projects.project import Project
from annotation.store import Store
from annotation.store.schema import book_import
from imagine.books.formats import known_suffix
from imagine.files import atomically, file_checksum


def original_path(store: Store, name: str) -> Path:
    return store.folder / "originals" / name


def save_original(store: Store, path: Path) -> str:
    name = file_checksum(path)[-32:] + (known_suffix(path.name) or "")
    if not original_path(store, name).exists():
        with atomically(original_path(store, name)) as scratch:
            shutil.copyfile(path, scratch)
    return name


def drop_originals(project: Project, import_ids: Collection[int]) -> None:
    """A copy is deleted once no import, of any project, has it."""
    with project.store.write() as db:
        own = book_import.c.id.in_(import_ids)
        names = set(db.scalars(select(book_import.c.original).where(own)))
        db.execute(book_import.update().where(own).values(original=""))
        names -= {"", *db.scalars(select(book_import.c.original))}
    for name in names:
        original_path(project.store, name).unlink(missing_ok=True)
