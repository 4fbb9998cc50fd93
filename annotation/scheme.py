"""The annotation scheme: the taxonomy and the guidelines that people label by. Each edit is a new version."""

import time
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, select, union

from annotation.errors import ConflictError
from annotation.projects.labels import genre_ids
from annotation.store import Store, schema
from annotation.store.scratch import remove_abandoned
from imagine.books.book import storable
from imagine.errors import InputError, TooLargeError
from imagine.files import read_text
from imagine.taxonomies.reading import INCLUDED, parse_taxonomy
from imagine.taxonomies.taxonomy import Taxonomy

MAX_TEXT_CHARS = 200_000
FIRST_GUIDELINES = """\
1. Judge the book, not its marketing. Use the cover, the title and the blurb together.
2. Choose the category first, then every genre under which a reader would look for this book. Two or three is usual.
3. Audience (children, teens) and form (comics) count as genres. Add them to the subject.
4. If the cover or the blurb tells nothing about the book, flag it, and label from the rest.
5. Skip a book that you cannot judge. If you can judge it but no genre fits, refer it to a reviewer."""

_parsed = lru_cache(maxsize=8)(partial(parse_taxonomy, check=False))
_LATEST = {
    table: select(table.c.id, table.c.text).order_by(table.c.id.desc()).limit(1)
    for table in (schema.taxonomy, schema.guideline)
}


class AnnotationScheme(NamedTuple):
    taxonomy_id: int
    taxonomy_text: str
    guideline_id: int
    guidelines: str

    @property
    def taxonomy(self) -> Taxonomy:
        return _parsed(self.taxonomy_text)

    @property
    def versions(self) -> list[int]:
        return [self.taxonomy_id, self.guideline_id]


def open_store(url: str | None = None, folder: Path | None = None) -> Store:
    """The store, made on first use with the paper's taxonomy."""
    store = Store(url, folder)
    for parent in (store.folder, store.folder / "backups"):
        remove_abandoned(parent)
    with store.write(derived=True) as db:
        if not db.execute(_LATEST[schema.taxonomy]).first():
            _add(db, schema.taxonomy, read_text(INCLUDED / "books.toml"))
            _add(db, schema.guideline, FIRST_GUIDELINES)
    return store


def current_scheme(db: Connection) -> AnnotationScheme:
    return AnnotationScheme(*db.execute(_LATEST[schema.taxonomy]).one(), *db.execute(_LATEST[schema.guideline]).one())


def current_taxonomy(db: Connection) -> Taxonomy:
    return _parsed(db.execute(_LATEST[schema.taxonomy]).one().text)


def history(db: Connection, table: Table) -> Sequence[Row[Any, Any]]:
    """The id and time of each version of the taxonomy or the guidelines, newest first."""
    return db.execute(select(table.c.id, table.c.created).order_by(table.c.id.desc())).all()


def text_of(db: Connection, table: Table, version: int) -> str:
    return db.scalar(select(table.c.text).where(table.c.id == version)) or ""


def set_guidelines(store: Store, text: str, replaces: int | None = None) -> int:
    """Returns the new version. Refused if `replaces`, the version that was edited, is no longer the latest."""
    with store.write() as db:
        return _add(db, schema.guideline, text, replaces)


def set_taxonomy(store: Store, text: str, replaces: int | None = None) -> int:
    """Like `set_guidelines`. Also refuses an edit that would leave a stored label without its genre or category."""
    taxonomy = parse_taxonomy(text)
    has = {(category, genre.id) for category in taxonomy.category_ids for genre in taxonomy.genres_of(category)}
    with store.write() as db:
        version = _add(db, schema.taxonomy, text, replaces)
        tables = (schema.answer, schema.ruling, schema.imported)
        used = db.execute(union(*(select(table.c.category, table.c.genres) for table in tables)))
        orphans = sorted({(category, genre) for category, genres in used for genre in genre_ids(genres)} - has)
        if orphans:
            listed = ", ".join(f"{category}/{genre}".lstrip("/") for category, genre in orphans[:8])
            raise InputError(
                f"Books are labelled with {listed}, which this taxonomy lacks. Keep those ids; a genre's name is free to change."
            )
    return version


def _add(db: Connection, table: Table, text: str, replaces: int | None = None) -> int:
    if len(text) > MAX_TEXT_CHARS:
        raise TooLargeError(f"The {table.name} has {len(text):,} characters; the limit is {MAX_TEXT_CHARS:,}.")
    latest = db.execute(_LATEST[table]).first()
    if latest and latest.text == storable(text):
        return latest.id
    if latest and replaces not in {None, latest.id}:
        raise ConflictError(f"Version {latest.id} was saved while you were editing.")
    return db.execute(
        table.insert().values(text=storable(text), created=time.time()).returning(table.c.id)
    ).scalar_one()
