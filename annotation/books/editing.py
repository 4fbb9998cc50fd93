"""Correcting, removing and restoring books. A book keeps its answers, and whether it is held out, through every change."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from annotation.books.covers import save_cover
from annotation.books.identity import FIELDS, Fields, derived_columns, fields_of
from annotation.errors import ConflictError, NotFoundError
from annotation.labelling.settled_books import release_corrected
from annotation.projects.changes import mark_changed
from annotation.projects.project import Project
from annotation.scheme import current_taxonomy
from annotation.store.database import bulk_insert
from annotation.store.schema import book, doubt, final, revision, word
from imagine.books.authors import split_authors
from imagine.books.book import NOTHING_TO_READ, Book, storable
from imagine.books.rows import clean_isbn
from imagine.books.text import listed
from imagine.errors import InputError

RESTORABLE = (book.c.erased == False) & book.c.merged_into.is_(None)
_DELETE_WORD = word.delete().filter_by(project_id=bindparam("p"), word=bindparam("w"), book_id=bindparam("b"))
_UPDATE = book.update().where(book.c.id == bindparam("book"))


def stored_book(db: Connection, project: Project, book_id: int) -> Row[Any]:
    found = db.execute(select(book).filter_by(id=book_id, project_id=project.id, removed=False)).first()
    if not found:
        raise NotFoundError(f"There is no book {book_id}. It may have been removed.")
    return found


def edit_book(
    project: Project,
    book_id: int,
    changes: Mapping[str, Any],
    person_id: int | None = None,
    replaces: int | None = None,
) -> int:
    """Sets the fields in `changes`; an empty value clears one. `cover` is an image's bytes or path. Returns the revision.

    Refused if `replaces`, the revision that was edited, is no longer the latest.
    """
    if unknown := changes.keys() - set(FIELDS):
        raise InputError(f"A book has no field {min(unknown)!r}. Its fields are: {', '.join(FIELDS)}.")
    typed_isbn = (changes.get("isbn") or "").strip()
    if typed_isbn and not clean_isbn(typed_isbn):
        raise InputError(f"The ISBN “{typed_isbn[:40]}” is not valid.")
    given = Book(**{**changes, "isbn": clean_isbn(typed_isbn), "authors": split_authors(changes.get("authors"))})
    cleaned = fields_of(given, save_cover(project.store, given.cover) if given.cover else "")
    with project.store.write() as db:
        stored = stored_book(db, project, book_id)._asdict()
        new = {name: cleaned[name] for name in changes if cleaned[name] != stored[name]}
        if new and replaces not in {None, stored["revision"]}:
            raise ConflictError("Someone changed this book while you were editing it. Open it again to see how.")
        if new.get("known_category") and (taxonomy := current_taxonomy(db, project)).has_categories:
            taxonomy.tree.find_category(new["known_category"])
        if not any((stored | new)[name] for name in ("title", "authors", "publisher", "blurb", "cover")):
            raise InputError(NOTHING_TO_READ)
        revise(db, project, [(stored, new)] if new else [], person_id=person_id)
    return stored["revision"] + bool(new)


def revise(
    db: Connection,
    project: Project,
    edits: Sequence[tuple[Fields, Fields]],
    person_id: int | None = None,
    import_id: int | None = None,
) -> None:
    """Each edit is a row of `book` and its new values. They are set, and recorded as a revision."""
    made_by = {"person_id": person_id, "import_id": import_id, "created": time.time()}
    rows = [made_by | {"book_id": old["id"], "before": {k: old[k] for k in new}, "after": new} for old, new in edits]
    if rows:
        db.execute(revision.insert(), rows)
    set_fields(db, project, edits)


def set_fields(db: Connection, project: Project, edits: Sequence[tuple[Fields, Fields]]) -> None:
    """As `revise`, without the record. Besides `FIELDS`, the new values may hold `removed`."""
    rows, gone, added = [], list[dict[str, Any]](), list[tuple[int, str, int]]()
    for old, new in edits:
        fields = {name: new.get(name, old[name]) for name in FIELDS}
        derived = {"title_key": "", "words": ""} if new.get("erased") else derived_columns(old["record_id"], fields)
        before, after = set(old["words"].split()), set(derived["words"].split())
        gone += ({"p": project.id, "w": text, "b": old["id"]} for text in before - after)
        added += ((project.id, text, old["id"]) for text in after - before)
        rows.append(fields | derived | {"book": old["id"], "revision": old["revision"] + 1})
    for statement, parameters in ((_UPDATE, rows), (_DELETE_WORD, gone)):
        if parameters:
            db.execute(statement, parameters)
    bulk_insert(db, word.name, word.c.keys(), added)
    if corrected := [old["id"] for old, new in edits if _is_correction(old, new)]:
        release_corrected(db, project, corrected)
    for removed in (True, False):
        set_removed(db, project, [old["id"] for old, new in edits if new.get("removed") is removed], removed)


def _is_correction(old: Fields, new: Fields) -> bool:
    """It replaces something that the model reads, or states a fact that the model's answer must respect."""
    changed = (name for name in FIELDS if name != "isbn" and new.get(name, old[name]) != old[name])
    return any(old[name] or name in {"known_category", "audience"} for name in changed)


def set_removed(db: Connection, project: Project, book_ids: Collection[int], removed: bool) -> int:
    """Returns the number of books that changed. Others' books, and erased and merged ones, are left alone."""
    if not book_ids:
        return 0
    own = book.c.id.in_(book_ids), book.c.project_id + 0 == project.id, book.c.removed != removed, RESTORABLE
    changed = db.scalars(book.update().where(*own).values(removed=removed).returning(book.c.id)).all()
    for table in (final, doubt):
        db.execute(table.delete().where(table.c.book_id.in_(changed)))
    mark_changed(db, project, changed)
    return len(changed)


def remove_books(project: Project, book_ids: Iterable[int], undo: bool = False) -> int:
    """Takes books out of the queues, lists, figures and exports, or with `undo` puts them back. Returns how many."""
    counts: list[int] = []
    project.store.in_batches(list(book_ids), lambda db, batch: counts.append(set_removed(db, project, batch, not undo)))
    return sum(counts)


def ids_named(project: Project, names: Iterable[str]) -> list[int]:
    """The books, removed or not, that have these ids of their own. "#12" names the store's book number 12."""
    found = []
    with project.store.read() as db:
        for name in map(storable, names):
            books = select(book.c.id, book.c.title).filter_by(project_id=project.id).where(RESTORABLE)
            rows = db.execute(books.filter_by(record_id=name)).all()
            if not rows and name.startswith("#") and name[1:].isdecimal() and len(name) < 11:
                rows = db.execute(books.filter_by(id=int(name[1:]))).all()
            if not rows:
                raise NotFoundError(f"There is no book with the id {name!r}.")
            if len(rows) > 1:
                choices = listed([f"#{row.id} ({row.title})" for row in rows], 10)
                raise InputError(f"{len(rows)} books have the id {name!r}. Name one of them as {choices}.")
            found.append(rows[0].id)
    return found
